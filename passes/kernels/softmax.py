"""tflite-micro's softmax, as `interpreter.ops` computes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...interpreter.fixed_point import INT32_MAX, NEWTON_START
from .builder import Builder, Pointer
from .fixed_point import high_multiply
from .kernel import SimpleBody


@dataclass(frozen=True)
class Softmax(SimpleBody):
    """One row."""

    NAME: ClassVar = "softmax"

    length: int

    @property
    def cycles(self) -> int:
        return 130 + 37 * self.length

    @property
    def instructions(self) -> int:
        return 80

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, table, output = pointers
        powers = b.address(table)
        maximum = b.variable(b.constant(-128))
        for _ in b.loop(self.length, {input: 1}):
            maximum.value = b.emit(xpulp.MaxOp(maximum.value, b.load(xpulp.LoadByteOp, input)))

        def next_power() -> SSAValue:
            distance = b.emit(riscv.SubOp(maximum.value, b.load(xpulp.LoadByteOp, input)))
            return b.emit(xpulp.LookUpWordOp(powers, b.emit(rv32.SlliOp(distance, 2))))

        sum = b.variable(b.constant(0))
        for _ in b.loop(self.length, {input: 1}):
            term = b.emit(xpulp.AddShiftByOp(next_power(), b.constant(1 << 11), b.constant(12)))
            total = b.emit(riscv.AddOp(sum.value, term))
            sum.value = b.emit(xpulp.MinUnsignedOp(total, b.constant(INT32_MAX)))

        top_bit = b.emit(xpulp.LastOneOp(sum.value))
        inverse = _reciprocal(b, sum.value, top_bit)
        # All but the last bit of the rounding shift. Past 31 bits, nothing is left anyway.
        shift = b.emit(xpulp.MinOp(b.emit(riscv.AddiOp(top_bit, 3)), b.constant(31)))
        for _ in b.loop(self.length, {input: 1, output: 1}):
            share = b.emit(riscv.SrlOp(high_multiply(b, next_power(), inverse), shift))
            share = b.emit(xpulp.AddShiftOp(share, b.constant(1 - 2 * 128), 1))
            b.store(xpulp.StoreByteOp, b.emit(xpulp.MinOp(share, b.constant(127))), output)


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
