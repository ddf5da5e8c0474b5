"""Float32 sums and products as integer instructions, with ties to even and no branch."""

from typing import NamedTuple

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from .builder import Builder
from .fixed_point import with_sign

_GUARD_BITS = 5


class Float(NamedTuple):
    """`mantissa * 2**exponent`. The mantissa's magnitude is 0, or from `2**23` to `2**24`."""

    mantissa: SSAValue
    exponent: SSAValue


def magnitude_of(b: Builder, bits: SSAValue) -> Float:
    """Of a float32. Zero comes out too small to change any sum."""
    fraction = b.emit(riscv.AndOp(bits, b.constant(2**23 - 1)))
    biased = b.emit(riscv.AndiOp(b.emit(rv32.SrliOp(bits, 23)), 255))
    return Float(
        b.emit(riscv.OrOp(fraction, b.constant(2**23))), b.emit(riscv.AddiOp(biased, -150))
    )


def _rounded(b: Builder, magnitude: SSAValue, exponent: SSAValue) -> Float:
    """Of an unsigned word. Zero gets an exponent so low that it takes no part in an alignment."""
    top = b.emit(xpulp.LastOneOp(magnitude))
    full = b.emit(riscv.SllOp(magnitude, b.emit(riscv.XoriOp(top, 31))))
    kept = b.emit(rv32.SrliOp(full, 8))
    rest = b.emit(riscv.AddOp(b.emit(riscv.AndiOp(full, 255)), b.emit(riscv.AndiOp(kept, 1))))
    mantissa = b.emit(riscv.AddOp(kept, b.emit(xpulp.AddShiftOp(rest, b.constant(127), 8))))
    exponent = b.emit(riscv.AddOp(exponent, b.emit(riscv.AddiOp(top, -23))))
    return Float(
        mantissa, b.emit(xpulp.MacOp(exponent, b.emit(rv32.SrliOp(top, 5)), b.constant(-999)))
    )


def _sticky(b: Builder, kept: SSAValue, lost: SSAValue) -> SSAValue:
    """The lowest bit stands for all that were lost."""
    return b.emit(riscv.OrOp(kept, b.emit(xpulp.MinUnsignedOp(lost, b.constant(1)))))


def times_byte(b: Builder, x: Float, byte: SSAValue) -> Float:
    """Of two that are not negative."""
    return _rounded(b, b.emit(riscv.MulOp(x.mantissa, byte)), x.exponent)


def times(b: Builder, x: Float, y: Float) -> Float:
    """Of two that are not negative."""
    factors = [b.emit(rv32.SlliOp(mantissa, 7)) for mantissa, _ in (x, y)]
    product = _sticky(b, b.emit(riscv.MulhuOp(*factors)), b.emit(riscv.MulOp(*factors)))
    return _rounded(
        b, product, b.emit(riscv.AddiOp(b.emit(riscv.AddOp(x.exponent, y.exponent)), 18))
    )


def plus(b: Builder, x: Float, y: Float) -> Float:
    exponent = b.emit(xpulp.MaxOp(x.exponent, y.exponent))

    def aligned(term: Float) -> SSAValue:
        shift = b.emit(xpulp.MinOp(b.emit(riscv.SubOp(exponent, term.exponent)), b.constant(31)))
        whole = b.emit(rv32.SlliOp(term.mantissa, _GUARD_BITS))
        kept = b.emit(riscv.SraOp(whole, shift))
        return _sticky(b, kept, b.emit(riscv.XorOp(whole, b.emit(riscv.SllOp(kept, shift)))))

    total = b.emit(riscv.AddOp(aligned(x), aligned(y)))
    result = _rounded(b, b.emit(xpulp.AbsOp(total)), b.emit(riscv.AddiOp(exponent, -_GUARD_BITS)))
    return Float(with_sign(b, result.mantissa, total), result.exponent)


def floor(b: Builder, x: Float) -> SSAValue:
    """Of one below `2**23`."""
    shift = b.emit(xpulp.MinOp(b.emit(xpulp.AbsOp(x.exponent)), b.constant(31)))
    return b.emit(riscv.SraOp(x.mantissa, shift))
