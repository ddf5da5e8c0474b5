"""The pass that makes transfers legal for the chip's DMA."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import Shape
from ...dialects.network import functions


@dataclass(frozen=True)
class SplitTransfersPass(ModulePass):
    """
    Splits transfers until each has two axes at most and fits the DMA's fields. It brings waits
    forward so that one of the DMA's ids is always free, for the commands themselves.
    """

    name = "npu-split-transfers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            _split(function)


class Piece(NamedTuple):
    """The numbers of an `npu.TransferOp`."""

    l1: int
    l2: int
    sizes: Shape
    strides: Shape

    @staticmethod
    def of(op: npu.TransferOp) -> "Piece":
        offsets = op.l1_offset.value.data, op.l2_offset.value.data
        return Piece(*offsets, op.sizes.get_values(), op.strides.get_values())

    @property
    def reach(self) -> int:
        """From its first byte in L2 to its last."""
        return sum((n - 1) * stride for n, stride in zip(self.sizes, self.strides, strict=True)) + 1

    @property
    def slab(self) -> "Piece":
        """The first index of the first axis."""
        return Piece(self.l1, self.l2, self.sizes[1:], self.strides[1:])

    def cut(self, count: int) -> Iterator["Piece"]:
        """Into so many indices of the first axis."""
        size, *rest = self.sizes
        for start in range(0, size, count):
            l1, l2 = self.l1 + start * prod(rest), self.l2 + start * self.strides[0]
            piece = Piece(l1, l2, (min(count, size - start), *rest), self.strides)
            yield piece.slab if rest and piece.sizes[0] == 1 else piece


def _legal(piece: Piece) -> Iterator[Piece]:
    limit, slab, rank = GAP8.dma_max_bytes, prod(piece.sizes[1:]), len(piece.sizes)
    if rank > 2 or max(slab, piece.strides[0]) > limit:
        for part in piece.cut(1):
            yield from _legal(part)
    else:
        yield from piece.cut(
            limit // slab if rank == 2 else limit - limit % GAP8.dma_bytes_per_cycle
        )


def _split(function: FuncOp) -> None:
    running: dict[SSAValue, SSAValue] = {}
    """Each piece that nothing has waited for, with the transfer that it is a part of."""
    replaced: list[npu.TransferOp] = []
    for op in list(function.body.ops):
        here = InsertPoint.before(op)
        if isinstance(op, npu.WaitOp) and isinstance(op.transfer.owner, npu.TransferOp):
            for piece in [piece for piece, whole in running.items() if whole is op.transfer]:
                Rewriter.insert_op(npu.WaitOp(piece), here)
                del running[piece]
            Rewriter.erase_op(op)
        elif isinstance(op, npu.TransferOp):
            pieces = list(_legal(Piece.of(op)))
            replaced += [op] * (is_cut := pieces != [Piece.of(op)])
            for l1, l2, sizes, strides in pieces:
                if len(running) == GAP8.dma_in_flight - 1:
                    Rewriter.insert_op(npu.WaitOp(oldest := next(iter(running))), here)
                    del running[oldest]
                if is_cut:
                    Rewriter.insert_op(new := type(op)(op.l1, l1, op.l2, l2, sizes, strides), here)
                    running[new.transfer] = op.transfer
                else:
                    running[op.transfer] = op.transfer
    for op in replaced:
        Rewriter.erase_op(op)
