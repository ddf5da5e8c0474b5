"""The instructions of each `npu.Form`. `lowering/requantization.py` finds their constants."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.npu import Form
from .builder import Builder, Pointer
from .fixed_point import high_multiply, on_magnitude
from .kernel import packed

Requantizer: TypeAlias = Callable[[SSAValue], SSAValue]

TWO_TOPS = packed(3, 7, 1, 0)
"""A shuffle that gathers two top bytes. The depthwise kernel has another use for it."""


def cycles(form: Form) -> int:
    """For each result, without its store."""
    return 21 if not form.is_line else 5 + 4 * form.is_wide + 2 * form.is_signed


def load_general(b: Builder, record: Pointer, offset: int) -> Requantizer:
    """Loads a general record. The function that it gives leaves the result in the low byte."""
    multiplier = b.load(xpulp.LoadWordOp, record, offset)
    low, high = (b.load(xpulp.LoadHalfOp, record, offset + at) for at in (4, 6))
    zero_point, left, right = (b.load(xpulp.LoadByteOp, record, offset + at) for at in (8, 9, 10))
    half = b.emit(rv32.SrliOp(b.emit(riscv.SllOp(b.constant(1), right)), 1))

    def requantize(x: SSAValue) -> SSAValue:
        x = high_multiply(b, b.emit(riscv.SllOp(x, left)), multiplier)
        x = on_magnitude(b, x, lambda x: b.emit(xpulp.AddShiftByOp(x, half, right)))
        x = b.emit(xpulp.MinOp(b.emit(xpulp.MaxOp(x, low)), high))
        return b.emit(riscv.AddOp(x, zero_point))

    return requantize


class Epilogue:
    """Requantises a block of `block` channels, whose constants are at `offset` from `pointer`."""

    def __init__(self, b: Builder, form: Form, block: int, pointer: Pointer, offset: int):
        self.b, self.form, self.block, self.pointer, self.offset = b, form, block, pointer, offset
        self._uniform: Requantizer | None = None

    def load_channel(self, lane: int) -> Requantizer:
        """The function that it gives leaves the result in the top byte, for `load_packer`."""
        b, form = self.b, self.form
        offset = self.offset + lane * form.record_bytes
        if not form.is_line:
            general = self._uniform or load_general(b, self.pointer, offset)
            self._uniform = general if form is Form.UNIFORM else None
            return lambda x: b.emit(rv32.SlliOp(general(x), 24))

        words = range(offset, offset + form.record_bytes, 4)
        limit, fraction, intercept, slope, *jump = (
            b.load(xpulp.LoadWordOp, self.pointer, at) for at in words
        )

        def requantize(x: SSAValue) -> SSAValue:
            x = b.emit(xpulp.ClipUnsignedOp(x, limit))
            if form.is_wide:
                y = b.emit(riscv.AddOp(b.emit(riscv.MulhuOp(x, fraction)), intercept))
            else:
                # The intercept's low five bits double as the shift.
                y = b.emit(
                    xpulp.AddShiftByOp(b.emit(riscv.MulOp(x, fraction)), intercept, intercept)
                )
            y = b.emit(xpulp.MacOp(y, x, slope))
            if jump:
                y = b.emit(xpulp.MacOp(y, b.emit(riscv.SltOp(jump[0], x)), jump[1]))
            return y

        return requantize

    def load_packer(self) -> Callable[[Sequence[SSAValue]], SSAValue]:
        """The function that it gives makes a word of the results of adjacent channels."""
        b = self.b
        if not self.form.is_line:
            return lambda tops: _gather(b, tops)
        offset = self.offset + self.block * self.form.record_bytes
        lowest = b.load(xpulp.LoadWordOp, self.pointer, offset)
        return lambda tops: b.emit(xpulp.AddBytesOp(_gather(b, tops), lowest))


def _gather(b: Builder, tops: Sequence[SSAValue]) -> SSAValue:
    if len(tops) == 1:
        return b.emit(rv32.SrliOp(tops[0], 24))
    if len(tops) == 2:
        return b.emit(xpulp.ShuffleOp(tops[0], tops[1], b.constant(TWO_TOPS)))
    odd_bytes = b.constant(packed(1, 3, 5, 7))
    low = b.emit(xpulp.ShuffleOp(tops[0], tops[1], odd_bytes))
    high = b.emit(xpulp.ShuffleOp(tops[2], tops[-1], odd_bytes))
    return b.emit(xpulp.ShuffleOp(low, high, odd_bytes))
