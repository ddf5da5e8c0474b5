"""tflite-micro's softmax, as the interpreter computes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...interpreter.fixed_point import INT32_MAX, NEWTON_START
from .builder import Builder, Pointer
from .fixed_point import high_multiply
from .kernel import Body, SimpleBody, packed

_ELEMENT_CYCLES = 19
_BY_WORDS = 32
"""From this length on, a loop over four bytes is worth its code."""


@dataclass(frozen=True)
class Softmax(SimpleBody):
    """One row."""

    NAME: ClassVar = "softmax"

    length: int

    @property
    def cycles(self) -> int:
        return _row_cycles(self.length) + _ELEMENT_CYCLES * self.length

    @property
    def instructions(self) -> int:
        return 100

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, table, output = pointers
        share = _survey(b, input, table, self.length)
        for _ in b.loop(self.length, {input: 1, output: 1}):
            b.store(xpulp.StoreByteOp, share(input), output)


@dataclass(frozen=True)
class SoftmaxPart(Body):
    """One element. It takes the row before it, which each core surveys for itself."""

    NAME: ClassVar = "softmax_part"

    length: int

    @property
    def cycles(self) -> int:
        return _ELEMENT_CYCLES

    @property
    def instructions(self) -> int:
        return 100

    @property
    def kept(self) -> int:
        return 0

    @property
    def start_cycles(self) -> int:
        return _row_cycles(self.length)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        row, input, table, output = pointers
        share = _survey(b, row, table, self.length)
        return lambda: b.store(xpulp.StoreByteOp, share(input), output)


def _row_cycles(length: int) -> int:
    return 120 + (8 if length < _BY_WORDS else 6) * length


def _survey(b: Builder, row: Pointer, table: Pointer, length: int) -> Callable[[Pointer], SSAValue]:
    """Finds a row's maximum and its sum, and gives the function that scales an element."""
    words = length // 4 * (length >= _BY_WORDS)
    parts = [
        (lanes, start, count)
        for lanes, start, count in ((4, 0, words), (1, 4 * words, length - 4 * words))
        if count
    ]

    maximum = b.variable(b.constant(packed(*[-128] * 4)))
    for lanes, start, count in parts:
        for _ in b.loop(count, {row: lanes}):
            if lanes == 4:
                maximum.value = b.emit(
                    xpulp.MaxBytesOp(maximum.value, b.load(xpulp.LoadWordOp, row))
                )
            else:
                maximum.value = b.emit(
                    xpulp.MaxOp(maximum.value, b.load(xpulp.LoadByteOp, row, start))
                )
        if lanes == 4:
            for bits in 8, 16:
                lower = b.emit(rv32.SlliOp(maximum.value, bits))
                maximum.value = b.emit(xpulp.MaxBytesOp(maximum.value, lower))
            maximum.value = b.emit(rv32.SraiOp(maximum.value, 24))
    powers = b.emit(xpulp.MacOp(b.address(table), maximum.value, b.constant(4)))

    def powers_at(pointer: Pointer, offsets: Sequence[int]) -> list[SSAValue]:
        stored = [b.load(xpulp.LoadByteOp, pointer, offset) for offset in offsets]
        places = [b.emit(riscv.MulOp(x, b.constant(-4))) for x in stored]
        return [b.emit(xpulp.LookUpWordOp(powers, place)) for place in places]

    sum = b.variable(b.constant(0))
    for lanes, start, count in parts:
        for _ in b.loop(count, {row: lanes}):
            for power in powers_at(row, range(start, start + lanes)):
                term = b.emit(xpulp.AddShiftByOp(power, b.constant(1 << 11), b.constant(12)))
                sum.value = b.emit(riscv.AddOp(sum.value, term))
            if length << 19 > INT32_MAX:
                sum.value = b.emit(xpulp.MinUnsignedOp(sum.value, b.constant(INT32_MAX)))

    top_bit = b.emit(xpulp.LastOneOp(sum.value))
    inverse = _reciprocal(b, sum.value, top_bit)
    # All but the last bit of the rounding shift. Past 31 bits, nothing is left anyway.
    shift = b.emit(xpulp.MinOp(b.emit(riscv.AddiOp(top_bit, 3)), b.constant(31)))

    def share(pointer: Pointer) -> SSAValue:
        x = b.emit(riscv.SrlOp(high_multiply(b, powers_at(pointer, [0])[0], inverse), shift))
        x = b.emit(xpulp.AddShiftOp(x, b.constant(1 - 2 * 128), 1))
        return b.emit(xpulp.MinOp(x, b.constant(127)))

    return share


def _reciprocal(b: Builder, x: SSAValue, top_bit: SSAValue) -> SSAValue:
    half = b.emit(riscv.SllOp(x, b.emit(riscv.SubOp(b.constant(30), top_bit))))
    intercept, slope = map(b.constant, NEWTON_START)
    estimate = b.variable(b.emit(riscv.AddOp(intercept, high_multiply(b, half, slope))))
    for _ in b.loop(3, {}):
        error = b.emit(riscv.SubOp(b.constant(1 << 29), high_multiply(b, half, estimate.value)))
        correction = b.emit(rv32.SlliOp(high_multiply(b, estimate.value, error), 2))
        estimate.value = b.emit(riscv.AddOp(estimate.value, correction))
    doubled = b.emit(rv32.SlliOp(estimate.value, 1))
    return b.emit(xpulp.MinUnsignedOp(doubled, b.constant(INT32_MAX)))
