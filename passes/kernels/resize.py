"""Bilinear resizing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import starmap
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import with_sign
from .kernel import Body
from .soft_float import Float, floor, magnitude_of, plus, times, times_byte


@dataclass(frozen=True)
class Bilinear(Body):
    """All channels of one pixel."""

    NAME: ClassVar = "bilinear"

    channels: int
    strides: Shape
    """Of the input's rows and columns."""
    unsigned: int = 0
    floats: int = 0

    @property
    def cycles(self) -> int:
        return 17 + (330 if self.floats else 12 - 2 * self.unsigned) * self.channels

    @property
    def instructions(self) -> int:
        return 28 + (330 if self.floats else 12)

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        return 9

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, rows, columns, output = pointers

        def neighbours(table: Pointer, stride: int) -> list[tuple[SSAValue, SSAValue]]:
            words = [b.load(xpulp.LoadWordOp, table, 4 * i) for i in range(3 + self.floats)]
            offsets = [b.emit(riscv.MulOp(index, b.constant(stride))) for index in words[:2]]
            first = words[2] if self.floats else b.emit(riscv.SubOp(b.constant(1024), words[2]))
            return list(zip(offsets, (first, words[-1]), strict=True))

        both_rows = neighbours(rows, self.strides[0])

        def emit() -> None:
            corner, corners = b.address(input), dict[Pointer, list[SSAValue]]()
            for column, width in neighbours(columns, self.strides[1]):
                start = b.emit(riscv.AddOp(corner, column))
                for row, height in both_rows:
                    shares = (
                        [height, width] if self.floats else [b.emit(riscv.MulOp(height, width))]
                    )
                    corners[b.pointer(b.emit(riscv.AddOp(start, row)))] = shares
            for _ in b.loop(self.channels, dict.fromkeys([*corners, output], 1)):
                terms = [(b.load(xpulp.LoadByteOp, p), *shares) for p, shares in corners.items()]
                blend = _in_floats if self.floats else self._in_integers
                b.store(xpulp.StoreByteOp, blend(b, terms), output)

        return emit

    def _in_integers(self, b: Builder, terms: Sequence[tuple[SSAValue, ...]]) -> SSAValue:
        total = b.emit(riscv.MulOp(*terms[0]))
        for term in terms[1:]:
            total = b.emit(xpulp.MacOp(total, *term))
        if not self.unsigned:  # Ties go away from zero.
            total = b.emit(riscv.AddOp(total, b.emit(rv32.SraiOp(total, 31))))
        return b.emit(xpulp.AddShiftOp(total, b.constant(2**19), 20))


def _in_floats(b: Builder, terms: Sequence[tuple[SSAValue, ...]]) -> SSAValue:
    def product(stored: SSAValue, height: SSAValue, width: SSAValue) -> Float:
        x = times_byte(b, magnitude_of(b, height), b.emit(riscv.AddiOp(stored, 128)))
        x = times(b, x, magnitude_of(b, width))
        return Float(with_sign(b, x.mantissa, b.emit(riscv.XorOp(height, width))), x.exponent)

    total = reduce(partial(plus, b), starmap(product, terms))
    half = Float(b.constant(2**23), b.constant(-24))
    return b.emit(riscv.AddiOp(floor(b, plus(b, total, half)), -128))
