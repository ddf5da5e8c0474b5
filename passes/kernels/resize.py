"""Bilinear resizing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .kernel import Body


@dataclass(frozen=True)
class Bilinear(Body):
    """All channels of one pixel."""

    NAME: ClassVar = "bilinear"

    channels: int
    strides: Shape
    """Of the input's rows and columns."""
    unsigned: int = 0

    @property
    def cycles(self) -> int:
        return 17 + (12 - 2 * self.unsigned) * self.channels

    @property
    def instructions(self) -> int:
        return 40

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        return 9

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, rows, columns, output = pointers

        def neighbours(table: Pointer, stride: int) -> list[tuple[SSAValue, SSAValue]]:
            *indices, share = (b.load(xpulp.LoadWordOp, table, at) for at in (0, 4, 8))
            offsets = [b.emit(riscv.MulOp(index, b.constant(stride))) for index in indices]
            return list(
                zip(offsets, (b.emit(riscv.SubOp(b.constant(1024), share)), share), strict=True)
            )

        both_rows = neighbours(rows, self.strides[0])

        def emit() -> None:
            both_columns, corner = neighbours(columns, self.strides[1]), b.address(input)
            corners: dict[Pointer, SSAValue] = {}
            for row, height in both_rows:
                start = b.emit(riscv.AddOp(corner, row))
                for column, width in both_columns:
                    pointer = b.pointer(b.emit(riscv.AddOp(start, column)))
                    corners[pointer] = b.emit(riscv.MulOp(height, width))
            for _ in b.loop(self.channels, dict.fromkeys([*corners, output], 1)):
                first, *terms = (
                    (b.load(xpulp.LoadByteOp, p), share) for p, share in corners.items()
                )
                total = b.emit(riscv.MulOp(*first))
                for term in terms:
                    total = b.emit(xpulp.MacOp(total, *term))
                if not self.unsigned:  # Ties go away from zero.
                    total = b.emit(riscv.AddOp(total, b.emit(rv32.SraiOp(total, 31))))
                rounded = b.emit(xpulp.AddShiftOp(total, b.constant(2**19), 20))
                b.store(xpulp.StoreByteOp, rounded, output)

        return emit
