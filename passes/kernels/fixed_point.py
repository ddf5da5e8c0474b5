"""TFLite's integer arithmetic as instructions."""

from collections.abc import Callable

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from .builder import Builder


def high_multiply(b: Builder, x: SSAValue, y: SSAValue) -> SSAValue:
    """`x * y / 2**31`, with ties rounded up. Not both may be the lowest int32."""
    low, high = b.emit(riscv.MulOp(x, y)), b.emit(riscv.MulhOp(x, y))
    carry = b.emit(xpulp.AddShiftOp(b.emit(rv32.SrliOp(low, 30)), b.constant(1), 1))
    return b.emit(xpulp.MacOp(carry, high, b.constant(2)))


def with_sign(b: Builder, magnitude: SSAValue, x: SSAValue) -> SSAValue:
    """Negates it if `x` is negative."""
    sign = b.emit(rv32.SraiOp(x, 31))
    return b.emit(riscv.SubOp(b.emit(riscv.XorOp(magnitude, sign)), sign))


def on_magnitude(b: Builder, x: SSAValue, function: Callable[[SSAValue], SSAValue]) -> SSAValue:
    """`function(abs(x))` with the sign of `x`."""
    return with_sign(b, function(b.emit(xpulp.AbsOp(x))), x)


def clamp(b: Builder, x: SSAValue, low: int, high: int) -> SSAValue:
    if low == -high - 1:
        return b.emit(xpulp.ClipOp(x, b.constant(high)))
    return b.emit(xpulp.MinOp(b.emit(xpulp.MaxOp(x, b.constant(low))), b.constant(high)))
