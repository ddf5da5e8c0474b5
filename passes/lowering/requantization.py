"""
Finds the cheapest `npu.Form` that gives tflite-micro's bits for every sum a layer can reach.

Requantisation is a monotone staircase. A line that steps at the same sums is the same function,
so comparing the two on both sides of each step is a proof.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np

from ...dialects.attributes import Array, require
from ...dialects.npu import Form
from ...interpreter.fixed_point import INT32_MAX, INT32_MIN, RealMultiplier
from ...interpreter.quantized import Requantization

_GENERAL_RECORD = np.dtype(
    [("multiplier", "<i4"), ("limits", "<i2", 2), ("zero_point", "i1"), ("shifts", "i1", 3)]
)
_TOP = 24
"""A line's result is the top byte of a word."""
_WIDE_BITS = 28


@dataclass(frozen=True)
class Constants:
    """Each array has a row for each channel."""

    form: Form
    records: Array
    """As bytes."""
    origins: Array
    """To subtract from the biases."""
    lowest: Array
    """What the top byte of a line counts from."""


def general_constants(requantization: Requantization) -> Constants:
    multiplier, zero_point = requantization.multiplier, requantization.zero_point
    require(not isinstance(multiplier, RealMultiplier), "no exact form fits its scales")
    records = np.zeros(multiplier.mantissa.size, _GENERAL_RECORD)
    records["multiplier"], records["zero_point"] = multiplier.mantissa, zero_point
    records["limits"] = requantization.low - zero_point, requantization.high - zero_point
    records["shifts"][:, 0], records["shifts"][:, 1] = multiplier.left, multiplier.right
    form = Form.UNIFORM if np.all(records == records[0]) else Form.GENERAL
    zeros = np.zeros(len(records), np.int64)
    return Constants(form, records.view(np.uint8).reshape(len(records), -1), zeros, zeros)


def fastest_constants(requantization: Requantization, least: Array, most: Array) -> Constants:
    """For sums from `least` to `most`, in each channel."""
    left = requantization.multiplier.left
    if np.all((least >= INT32_MIN >> left) & (most <= INT32_MAX >> left)):
        staircase = _Staircase(requantization, least, most)
        for wide in False, True:
            if (constants := staircase.fit(wide)) is not None:
                return constants
    return general_constants(requantization)


def _bit_length(x: Array) -> Array:
    return np.frexp(x)[1].astype(np.int64)


class _Staircase:
    """Arrays have a row for each channel, and one column or one for each level."""

    def __init__(self, requantization: Requantization, least: Array, most: Array):
        old = requantization.multiplier
        multiplier = type(old)(*(np.reshape(column, (-1, 1)) for column in astuple(old)))
        self.exact = replace(requantization, multiplier=multiplier)
        self.least, self.most = least[:, None], most[:, None]
        self.lowest, highest = self.exact.apply(self.least), self.exact.apply(self.most)
        self.count = highest - self.lowest

        # Levels past the highest repeat it. Level 0 is the lowest.
        self.levels = np.minimum(np.arange(1, max(int(self.count.max()), 1) + 1), self.count)
        firsts = self._first_sum(self.lowest + self.levels)
        self.origin = np.where(self.count > 1, self._first_sum(self.lowest), firsts[:, :1] - 1)
        self.origin = np.where(self.count > 0, self.origin, self.least)
        self.steps = np.where(self.count > 0, firsts - self.origin, 0)
        self.slope = np.where(
            self.count > 1,
            np.ldexp(multiplier.mantissa, multiplier.exponent - 31 + _TOP),
            2.0**_TOP,
        )

        zero_point, right = requantization.zero_point, multiplier.right
        jumps = (self.lowest < zero_point) & (zero_point < highest)
        if isinstance(multiplier, RealMultiplier):
            # It rounds once, so only exact ties go their own way. A power of two has those.
            jumps &= multiplier.mantissa % 2**16 == 0
            self.jump = jumps * (1 << 8)
        else:
            jumps &= right > 0
            self.jump = jumps * (1 << _TOP >> right)
        self.before_jump = jumps * (self._first_sum(np.array(zero_point + 1)) - self.origin - 2)

    def _first_sum(self, level: Array) -> Array:
        """The least sum whose result, before it is clamped, reaches a level."""
        multiplier, value = self.exact.multiplier, level - self.exact.zero_point
        if isinstance(multiplier, RealMultiplier):
            near = np.clip(np.ceil((value - 0.5) / multiplier.real), INT32_MIN, INT32_MAX).astype(
                np.int64
            )
            return near - 1 + sum(multiplier.apply(near + step) < value for step in (-1, 0))
        half = 1 << multiplier.right >> 1
        product = (value << multiplier.right) - half + ((value <= 0) & (half > 0))
        product = np.clip(product, INT32_MIN, INT32_MAX + 1)
        shifted = -((2**30 - (product << 31)) // np.maximum(multiplier.mantissa, 1))
        return -(-shifted >> multiplier.left)

    def fit(self, wide: bool) -> Constants | None:
        limit = self.steps[:, -1:]
        # In the split form, the product with the slope's fraction and the intercept share a word.
        room = 32 - _bit_length(limit + 3 * self.slope + 1)
        bits = np.full_like(limit, _WIDE_BITS) if wide else np.clip(room, 0, _TOP)
        # The exact slope fits, and the slopes that fit are an interval: try its two neighbours.
        slope = np.floor(np.ldexp(np.minimum(self.slope, 2.0**32), bits)).astype(np.int64)
        slope += ~self._intercept(slope, bits, wide)[1]
        intercept, _ = self._intercept(slope, bits, wide)

        fraction = slope & (1 << bits) - 1
        if wide:
            fraction, intercept = fraction << 32 - bits, intercept >> bits
        words = [limit, fraction, intercept, slope >> bits]
        if signed := bool(self.jump.any()):
            words += self.before_jump, self.jump
        records = np.hstack(words).astype("<u4")
        if not self._is_exact(records.astype(np.int64), wide):
            return None
        forms = (Form.WIDE, Form.WIDE_SIGNED) if wide else (Form.SPLIT, Form.SPLIT_SIGNED)
        return Constants(
            forms[signed], records.view(np.uint8), self.origin[:, 0], self.lowest[:, 0]
        )

    def _intercept(self, slope: Array, bits: Array, wide: bool) -> tuple[Array, Array]:
        """The least one that reaches each level at its step, and whether it stays below before."""

        def missing(x: Array) -> Array:
            return ((self.levels << _TOP) - self.jump * (x > self.before_jump) << bits) - x * slope

        least = np.maximum(missing(self.steps).max(axis=1, keepdims=True), 0)
        intercept = least + (-least % (1 << bits) if wide else (bits - least) % 32)
        return intercept, intercept < missing(self.steps - 1).min(axis=1, keepdims=True)

    def _is_exact(self, records: Array, wide: bool) -> bool:
        """Does what the kernel does, and refuses whatever would overflow there."""
        limit, fraction, intercept, slope = (records[:, column, None] for column in range(4))
        firsts = self.origin + self.steps
        sums = np.clip(
            np.hstack([self.least, firsts - 1, firsts, self.most]), self.least, self.most
        )
        if np.abs(sums - self.origin).max() > INT32_MAX or limit.max() > INT32_MAX:
            return False
        x = np.clip(sums - self.origin, 0, limit)
        low = (x * fraction >> 32) + intercept if wide else x * fraction + intercept
        line = (low if wide else low >> (intercept & 31)) + x * slope
        line += self.jump * (x > self.before_jump)
        return low.max() < 2**32 and np.array_equal(
            self.lowest + (line >> _TOP), self.exact.apply(sums)
        )
