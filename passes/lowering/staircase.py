"""
Requantisation is a monotone staircase. A line that steps at the same sums is the same function,
so comparing the two on both sides of each step is a proof.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np

from ...dialects.attributes import Array
from ...dialects.npu import Form
from ...interpreter.fixed_point import INT32_MAX, INT32_MIN, RealMultiplier
from ...interpreter.quantized import Requantization

_TOP = 24
"""A line's result is the top byte of a word."""
_WIDE_BITS = 28
_LEAST_NARROW_SLOPE = 2**14
"""Below this, a whole number is too coarse to be worth a try."""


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

    def by_blocks(self, block: int) -> Array:
        """A row of bytes for each block of channels."""
        records = in_blocks(self.records, block)[:, : 1 if self.form.is_shared else block]
        lowest = np.pad(in_blocks(self.lowest.astype(np.uint8), block), ((0, 0), (0, 4 - block)))
        return np.hstack([records.reshape(len(records), -1), lowest[:, : 4 * self.form.has_lowest]])


def in_blocks(values: Array, block: int) -> Array:
    """Splits the first axis, and fills the last block with zeros."""
    widths = [(0, -len(values) % block)] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, widths).reshape(-1, block, *values.shape[1:])


def by_rows(requantization: Requantization) -> Requantization:
    """With a row for each channel."""
    old = requantization.multiplier
    multiplier = type(old)(*(np.reshape(column, (-1, 1)) for column in astuple(old)))
    return replace(requantization, multiplier=multiplier)


def first_sum(exact: Requantization, level: Array) -> Array:
    """The least sum whose result, before it is clamped, reaches a level."""
    multiplier, value = exact.multiplier, level - exact.zero_point
    if isinstance(multiplier, RealMultiplier):
        near = np.clip(np.ceil((value - 0.5) / multiplier.real), INT32_MIN, INT32_MAX)
        near = near.astype(np.int64)
        return near - 1 + sum(multiplier.apply(near + step) < value for step in (-1, 0, 1))
    half = 1 << multiplier.right >> 1
    product = (value << multiplier.right) - half + ((value <= 0) & (half > 0))
    product = np.clip(product, INT32_MIN, INT32_MAX + 1)
    shifted = -((2**30 - (product << 31)) // np.maximum(multiplier.mantissa, 1))
    return -(-shifted >> multiplier.left)


def _bit_length(x: Array) -> Array:
    return np.frexp(x)[1].astype(np.int64)


class Staircase:
    """Arrays have a row for each channel, and one column or one for each level."""

    def __init__(self, requantization: Requantization, least: Array, most: Array):
        self.exact = by_rows(requantization)
        multiplier = self.exact.multiplier
        self.least, self.most = least[:, None], most[:, None]
        self.lowest, highest = self.exact.apply(self.least), self.exact.apply(self.most)
        self.count = highest - self.lowest

        # Levels past the highest repeat it. Level 0 is the lowest.
        self.levels = np.minimum(np.arange(1, max(int(self.count.max()), 1) + 1), self.count)
        firsts = first_sum(self.exact, self.lowest + self.levels)
        self.origin = np.where(
            self.count > 1, first_sum(self.exact, self.lowest), firsts[:, :1] - 1
        )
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
        self.before_jump = jumps * (
            first_sum(self.exact, np.array(zero_point + 1)) - self.origin - 2
        )

    def fit(self, form: Form) -> Constants | None:
        """In a narrow, split or wide form, which becomes signed if any line has a jump."""
        limit, wide = self.steps[:, -1:], form.is_wide
        # In the split form, the product with the slope's fraction and the intercept share a word.
        bits = np.clip(32 - _bit_length(limit + 3 * self.slope + 1), 0, _TOP)
        if form is not Form.SPLIT:
            bits = np.full_like(limit, _WIDE_BITS * wide)
        if form.is_narrow and self.slope.min() < _LEAST_NARROW_SLOPE:
            return None
        # The exact slope fits, and the slopes that fit are an interval: try its two neighbours.
        slope = np.floor(np.ldexp(np.minimum(self.slope, 2.0**32), bits)).astype(np.int64)
        slope += ~self._intercept(slope, bits, form)[1]
        intercept, _ = self._intercept(slope, bits, form)

        fraction = slope & (1 << bits) - 1
        if wide:
            fraction, intercept = fraction << 32 - bits, intercept >> bits
        words = [limit, fraction, intercept, slope >> bits]
        if not self._is_exact([word & 2**32 - 1 for word in words], form):
            return None
        if form.is_narrow:
            words = [limit, intercept + (self.lowest << _TOP), slope]
        if self.jump.any():
            form, words = Form(f"{form}_signed"), [*words, self.before_jump, self.jump]
        records = np.hstack(words).astype("<u4").view(np.uint8)
        return Constants(form, records, self.origin[:, 0], self.lowest[:, 0])

    def _intercept(self, slope: Array, bits: Array, form: Form) -> tuple[Array, Array]:
        """The least one that reaches each level at its step, and whether it stays below before."""

        def missing(x: Array) -> Array:
            return ((self.levels << _TOP) - self.jump * (x > self.before_jump) << bits) - x * slope

        least = np.maximum(missing(self.steps).max(axis=1, keepdims=True), 0)
        intercept = least + ((bits - least) % 32 if form is Form.SPLIT else -least % (1 << bits))
        return intercept, intercept < missing(self.steps - 1).min(axis=1, keepdims=True)

    def _is_exact(self, words: list[Array], form: Form) -> bool:
        """Does what the kernel does, and refuses whatever would overflow there."""
        limit, fraction, intercept, slope = words
        firsts = self.origin + self.steps
        sums = np.clip(
            np.hstack([self.least, firsts - 1, firsts, self.most]), self.least, self.most
        )
        if np.abs(sums - self.origin).max() > INT32_MAX or limit.max() > INT32_MAX:
            return False
        x = np.clip(sums - self.origin, 0, limit)
        low = (x * fraction >> 32) + intercept if form.is_wide else x * fraction + intercept
        line = (low >> (intercept & 31) if form is Form.SPLIT else low) + x * slope
        line += self.jump * (x > self.before_jump)
        return low.max() < 2**32 and np.array_equal(
            self.lowest + (line >> _TOP), self.exact.apply(sums)
        )
