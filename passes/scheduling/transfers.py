"""The pass that makes transfers legal for the chip's DMA."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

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


def _pieces(
    l1: int, l2: int, sizes: Shape, strides: Shape
) -> Iterator[tuple[int, int, Shape, Shape]]:
    limit, slab = GAP8.dma_max_bytes, prod(sizes[1:])
    rank = len(sizes)
    if rank > 2 or max(slab, strides[0]) > limit:
        for index in range(sizes[0]):
            yield from _pieces(l1 + index * slab, l2 + index * strides[0], sizes[1:], strides[1:])
        return
    most = limit // slab if rank == 2 else limit - limit % GAP8.dma_bytes_per_cycle
    for start in range(0, sizes[0], most):
        shape = min(most, sizes[0] - start), *sizes[1:]
        yield l1 + start * slab, l2 + start * strides[0], shape, strides


def _split(function: FuncOp) -> None:
    running: dict[SSAValue, SSAValue] = {}
    """Each piece that nothing has waited for, with the transfer that it is a part of."""
    old = [op for op in function.body.ops if isinstance(op, npu.TransferOp | npu.WaitOp)]
    for op in old:
        here = InsertPoint.before(op)
        if isinstance(op, npu.WaitOp):
            for piece in [piece for piece, whole in running.items() if whole is op.transfer]:
                Rewriter.insert_op(npu.WaitOp(piece), here)
                del running[piece]
            continue
        offsets = op.l1_offset.value.data, op.l2_offset.value.data
        for l1, l2, sizes, strides in _pieces(
            *offsets, op.sizes.get_values(), op.strides.get_values()
        ):
            if len(running) == GAP8.dma_in_flight - 1:
                Rewriter.insert_op(npu.WaitOp(oldest := next(iter(running))), here)
                del running[oldest]
            Rewriter.insert_op(piece := type(op)(op.l1, l1, op.l2, l2, sizes, strides), here)
            running[piece.transfer] = op.transfer
    for op in reversed(old):
        Rewriter.erase_op(op)
