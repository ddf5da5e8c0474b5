"""
TFLite's integer arithmetic, on int64 arrays that hold int32 values.

A number in Qn has n integer bits and 31 - n fraction bits.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..dialects.attributes import Array

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def wrap(x: Array) -> Array:
    """What an int32 keeps of `x`."""
    return x.astype(np.int32).astype(np.int64)


def high_multiply(a: Array, b: Array | int) -> Array:
    """`a * b / 2**31`, with ties rounded up."""
    return np.minimum((a * b + 2**30) >> 31, INT32_MAX)


def shift_right(x: Array, bits: Array | int) -> Array:
    """`x / 2**bits`, with ties rounded away from zero."""
    return np.sign(x) * ((np.abs(x) + ((1 << bits) >> 1)) >> bits)


def shift_left(x: Array, bits: int) -> Array:
    """`x * 2**bits`, saturated."""
    return np.clip(x << bits, INT32_MIN, INT32_MAX)


@dataclass(frozen=True)
class Multiplier:
    """Real factors as `mantissa * 2**(exponent - 31)`, with mantissas below 2**31."""

    mantissa: Array
    exponent: Array

    @staticmethod
    def of(real: ArrayLike) -> "Multiplier":
        fraction, exponent = np.frexp(np.asarray(real, np.float64))
        mantissa = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
        carry = mantissa >> 31
        exponent = exponent + carry
        vanishes = exponent < -31
        return Multiplier(np.where(vanishes, 0, mantissa >> carry), np.where(vanishes, 0, exponent))

    @property
    def left(self) -> Array:
        """A shift of 32 or more wraps, as on x86 and RISC-V. Real models have such dead layers."""
        return np.maximum(self.exponent, 0) % 32

    @property
    def right(self) -> Array:
        return np.maximum(-self.exponent, 0)

    def apply(self, x: Array) -> Array:
        """The product, rounded twice as tflite-micro does."""
        return shift_right(high_multiply(wrap(x << self.left), self.mantissa), self.right)


@dataclass(frozen=True)
class RealMultiplier(Multiplier):
    """Multiplies in float64 and rounds once, as LiteRT's fully connected layer does."""

    real: Array

    @staticmethod
    def of(real: ArrayLike) -> "RealMultiplier":
        nearest = Multiplier.of(real)
        return RealMultiplier(nearest.mantissa, nearest.exponent, np.asarray(real, np.float64))

    def apply(self, x: Array) -> Array:
        return round_away(np.clip(x * self.real, INT32_MIN, INT32_MAX)).astype(np.int64)


def round_away(x: Array) -> Array:
    """To the nearest integer, with ties away from zero."""
    return np.trunc(x + np.copysign(0.5, x, dtype=np.float64))


def _q(real: float, integer_bits: int = 0) -> int:
    return round(real * 2 ** (31 - integer_bits))


NEWTON_START = _q(48 / 17, 2), _q(-32 / 17, 2)
"""The intercept and the slope of the line that first estimates a reciprocal."""


def exp_of_negative(x: Array, integer_bits: int = 5) -> Array:
    """`exp(x)` in Q0, of `x <= 0`."""
    quarter = _q(0.25, integer_bits)
    fraction = (x & (quarter - 1)) - quarter

    # The part in [-1/4, 0) by four terms of the series around -1/8.
    t = shift_left(fraction, integer_bits) + _q(1 / 8)
    t2 = high_multiply(t, t)
    t3, t4 = high_multiply(t2, t), high_multiply(t2, t2)
    higher_terms = shift_right(high_multiply(shift_right(t4, 2) + t3, _q(1 / 3)) + t2, 1)
    centre = _q(math.exp(-1 / 8))
    result = centre + high_multiply(t + higher_terms, centre)

    # Each bit of the rest is one more factor.
    rest = fraction - x
    for bit in range(integer_bits + 2):
        scaled = high_multiply(result, _q(math.exp(-(2**bit) / 4)))
        result = np.where(rest & (quarter << bit), scaled, result)
    return np.where(x == 0, INT32_MAX, result)


def inverse_of_half(half: Array) -> Array:
    """`1 / half` in Q2, of `1/2 <= half <= 1` in Q0."""
    estimate = NEWTON_START[0] + high_multiply(half, NEWTON_START[1])
    for _ in range(3):
        error = _q(1, 2) - high_multiply(half, estimate)
        estimate = estimate + shift_left(high_multiply(estimate, error), 2)
    return estimate


def reciprocal(x: Array) -> tuple[Array, Array]:
    """Of `x >= 1` in Q12: the pair `(r, n)` with `1 / x = r / 2**n` and `r` in Q0."""
    length = np.frexp(x)[1].astype(np.int64)
    return shift_left(inverse_of_half((x << (32 - length)) >> 1), 1), length - 20


def _sigmoid_table() -> Array:
    """At steps of 1/24, raised by half of what a chord falls short."""
    below, at, above = (
        2**16 / (1 + np.exp(-(np.arange(255) + half) / 24)) for half in (-0.5, 0, 0.5)
    )
    return np.append(np.rint(at + (at - (below + above) / 2) / 2), 2**16 - 1).astype(np.int64)


SIGMOID_TABLE = _sigmoid_table()


def _interpolate(x: Array, bits: int, beyond: int) -> Array:
    index, part = np.divmod(np.abs(x), 1 << bits)
    low, high = (SIGMOID_TABLE.take(index + step, mode="clip") for step in (0, 1))
    return np.where(index < 255, (low << bits) + part * (high - low), beyond)


def sigmoid16(x: Array) -> Array:
    """In Q0.15, of `x` in Q3.12."""
    above = _interpolate(3 * x, 9, 0x7FFF << 10)
    return np.where(x >= 0, above + 2**9, 2**25 - above + 2**9 - 1) >> 10


def tanh16(x: Array, shift: int = 0) -> Array:
    """In Q0.15, of `x * 2**shift` in Q3.12."""
    x = 3 * x << shift if shift >= 0 else 3 * x + (1 << -shift >> 1) >> -shift
    above = _interpolate(x, 8, 0xFFFF << 8) - 2**23
    return np.where(x >= 0, above + 2**7, 2**7 - 1 - above) >> 8
