"""The instructions of each `npu.Form`. `lowering/requantization.py` finds their constants."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.npu import Form
from .builder import Builder, Pointer
from .fixed_point import high_multiply, on_magnitude
from .kernel import packed, store_bytes

Requantizer: TypeAlias = Callable[[SSAValue], SSAValue]

TWO_TOPS = packed(3, 7, 1, 0)
"""A shuffle that gathers two top bytes. The depthwise kernel has another use for it."""


def cycles(form: Form) -> int:
    """For each result, without its store."""
    if form.is_line:
        return 5 - form.is_narrow + 4 * form.is_wide + 2 * (form.is_signed + form.is_steep)
    return 66 if form.is_search else 21


def instructions(form: Form) -> int:
    """For each result. A high product takes several cycles, and a search is a loop."""
    return 16 if not form.is_line else cycles(form) - 4 * form.is_wide


def loads(form: Form, lanes: int) -> int:
    """The cycles to fetch the constants of so many channels."""
    record = form.record_bytes // 4 if form.is_line else 9
    return (1 if form.is_shared else lanes) * record + form.has_lowest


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


def _load_search(b: Builder, record: Pointer, offset: int) -> Requantizer:
    """The function that it gives leaves the result in the low byte."""
    table = b.address(record, offset)

    def requantize(x: SSAValue) -> SSAValue:
        place, step = b.variable(b.constant(0)), b.variable(b.constant(512))
        for _ in b.loop(8, {}):
            below = b.emit(xpulp.LookUpWordOp(table, b.emit(riscv.AddOp(place.value, step.value))))
            place.value = b.emit(
                xpulp.MacOp(place.value, b.emit(riscv.SltOp(below, x)), step.value)
            )
            step.value = b.emit(rv32.SrliOp(step.value, 1))
        level = b.emit(xpulp.AddShiftOp(place.value, b.constant(-512), 2))
        return b.emit(xpulp.MaxOp(level, b.emit(xpulp.LookUpWordOp(table, b.constant(0)))))

    return requantize


def _load_line(b: Builder, form: Form, record: Pointer, offset: int) -> Requantizer:
    """The function that it gives leaves the result in the top byte."""
    places = range(offset, offset + form.record_bytes, 4)
    limit, *words = (b.load(xpulp.LoadWordOp, record, at) for at in places)
    scaling = [words.pop(-2), words.pop()] if form.is_steep else []

    def requantize(x: SSAValue) -> SSAValue:
        if scaling:
            x = b.emit(riscv.SubOp(b.emit(riscv.SllOp(x, scaling[0])), scaling[1]))
        x = b.emit((xpulp.ClipOp if form.is_centred else xpulp.ClipUnsignedOp)(x, limit))
        if form.is_narrow:
            intercept, slope, *jump = words
            y = b.emit(riscv.AddOp(b.emit(riscv.MulOp(x, slope)), intercept))
        else:
            fraction, intercept, slope, *jump = words
            if form.is_wide:
                y = b.emit(riscv.AddOp(b.emit(riscv.MulhuOp(x, fraction)), intercept))
            else:
                # The intercept's low five bits double as the shift.
                y = b.emit(riscv.MulOp(x, fraction))
                shift = xpulp.AddShiftSignedByOp if form.is_centred else xpulp.AddShiftByOp
                y = b.emit(shift(y, intercept, intercept))
            y = b.emit(xpulp.MacOp(y, x, slope))
        if jump:
            y = b.emit(xpulp.MacOp(y, b.emit(riscv.SltOp(jump[0], x)), jump[1]))
        return y

    return requantize


class Epilogue:
    """Requantises a block of `block` channels, whose constants are at `offset` from `pointer`."""

    def __init__(self, b: Builder, form: Form, block: int, pointer: Pointer, offset: int):
        self.b, self.form, self.block, self.pointer, self.offset = b, form, block, pointer, offset
        self._latest: Requantizer | None = None

    def load_channel(self, lane: int) -> Requantizer:
        """The function that it gives leaves the result in the top byte, for `load_packer`."""
        b, form = self.b, self.form
        if self._latest and form.is_shared:
            return self._latest
        offset = self.offset + (0 if form.is_shared else lane * form.record_bytes)
        if form.is_line:
            self._latest = _load_line(b, form, self.pointer, offset)
        else:
            low = (_load_search if form.is_search else load_general)(b, self.pointer, offset)
            self._latest = lambda x: b.emit(rv32.SlliOp(low(x), 24))
        return self._latest

    def load_packer(
        self, single: bool = False, first: int = 0
    ) -> Callable[[Sequence[SSAValue]], SSAValue]:
        """
        The function that it gives makes a word of the results of adjacent channels from the
        `first`, or of a `single` one.
        """
        b = self.b
        if not self.form.has_lowest:
            return lambda tops: _gather(b, tops)
        offset = self.offset + self.form.block_bytes(self.block) - 4
        lowest = b.load(xpulp.LoadWordOp, self.pointer, offset)
        if first:
            lowest = b.emit(rv32.SrliOp(lowest, 8 * first))
        if single:
            lowest = b.emit(rv32.SlliOp(lowest, 24))
            return lambda tops: b.emit(xpulp.AddShiftOp(tops[0], lowest, 24))
        return lambda tops: b.emit(xpulp.AddBytesOp(_gather(b, tops), lowest))


def load_finish(
    b: Builder, form: Form, table: Pointer, output: Pointer
) -> Callable[[Sequence[SSAValue], int], None]:
    """
    For one multiplier. The function that it gives stores the results of adjacent sums at an offset.
    """
    epilogue = Epilogue(b, form, 1, table, 0)
    requantize, pack = epilogue.load_channel(0), epilogue.load_packer()
    return lambda sums, at: store_bytes(b, pack(list(map(requantize, sums))), len(sums), output, at)


def _gather(b: Builder, tops: Sequence[SSAValue]) -> SSAValue:
    if len(tops) == 1:
        return b.emit(rv32.SrliOp(tops[0], 24))
    if len(tops) == 2:
        return b.emit(xpulp.ShuffleOp(tops[0], tops[1], b.constant(TWO_TOPS)))
    odd_bytes = b.constant(packed(1, 3, 5, 7))
    low = b.emit(xpulp.ShuffleOp(tops[0], tops[1], odd_bytes))
    high = b.emit(xpulp.ShuffleOp(tops[2], tops[-1], odd_bytes))
    return b.emit(xpulp.ShuffleOp(low, high, odd_bytes))
