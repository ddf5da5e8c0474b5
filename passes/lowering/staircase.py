"""
Requantisation is a monotone staircase. A line that steps at the same sums is the same function,
so comparing the two on both sides of each step is a proof.
"""

from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from ...dialects.attributes import Array
from ...dialects.npu import Form
from ...interpreter.fixed_point import INT32_MAX, INT32_MIN, RealMultiplier, wrap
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


class _Line(NamedTuple):
    """The slope and the intercept have `bits` of fraction."""

    origin: Array
    limit: Array
    slope: Array
    intercept: Array
    bits: Array

    def words(self, form: Form) -> list[Array]:
        """The limit, the slope's fraction, the intercept and the whole slope."""
        fraction, intercept = self.slope & (1 << self.bits) - 1, self.intercept
        if form.is_wide:
            fraction, intercept = fraction << 32 - self.bits, intercept >> self.bits
        return [self.limit, fraction, intercept, self.slope >> self.bits]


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
        """In a narrow, centred, split or wide form, which becomes signed if any line has a jump."""
        if form.is_narrow and self.slope.min() < _LEAST_NARROW_SLOPE:
            return None
        bits = self._fraction_bits(form)
        # The exact slope fits, and the slopes that fit are an interval: try its two neighbours.
        slope = np.floor(np.ldexp(np.minimum(self.slope, 2.0**32), bits)).astype(np.int64)
        slope += ~self._intercept(slope, bits, form)[1]
        line = _Line(
            self.origin, self.steps[:, -1:], slope, self._intercept(slope, bits, form)[0], bits
        )
        line = self._centred(line) if form.is_centred else line
        if not self._is_exact(line, form):
            return None

        words = line.words(form)
        if form.is_narrow:
            words = [line.limit, line.intercept + (self.lowest << _TOP), slope]
        if self.jump.any():
            before_jump = self.before_jump + self.origin - line.origin
            form, words = Form(f"{form}_signed"), [*words, before_jump, self.jump]
        records = np.hstack(words).astype("<u4").view(np.uint8)
        return Constants(form, records, line.origin[:, 0], self.lowest[:, 0])

    def _fraction_bits(self, form: Form) -> Array:
        """
        Unless it is wide, the product with the slope's fraction and the intercept share a word.
        """
        if form.is_centred:
            room = 31 - _bit_length(2.0**31 / np.maximum(self.slope, 1) + self.slope + 1)
            return np.clip(room, 0, _TOP) * (self.count > 1)
        if form is Form.SPLIT:
            return np.clip(32 - _bit_length(self.steps[:, -1:] + 3 * self.slope + 1), 0, _TOP)
        return np.full_like(self.count, _WIDE_BITS * form.is_wide)

    def _centred(self, line: _Line) -> _Line:
        """From where the line's result is nearest to zero, unless it has one step at most."""
        slope, intercept = (
            line.slope * (self.count > 0),
            line.intercept + (self.lowest << _TOP << line.bits),
        )
        centre = np.where(
            self.count > 1, (slope // 2 - intercept) // np.maximum(slope, 1), self.count
        )
        intercept += centre * slope
        limit = np.maximum(line.limit - centre, centre - self.steps[:, :1])
        return _Line(
            line.origin + centre, limit, slope, intercept + (line.bits - intercept) % 32, line.bits
        )

    def _intercept(self, slope: Array, bits: Array, form: Form) -> tuple[Array, Array]:
        """The least one that reaches each level at its step, and whether it stays below before."""

        def missing(x: Array) -> Array:
            return ((self.levels << _TOP) - self.jump * (x > self.before_jump) << bits) - x * slope

        least = np.maximum(missing(self.steps).max(axis=1, keepdims=True), 0)
        intercept = least + (
            (bits - least) % 32 if form is Form.SPLIT else -least % (1 << bits) * form.is_wide
        )
        return intercept, intercept < missing(self.steps - 1).min(axis=1, keepdims=True)

    def _is_exact(self, line: _Line, form: Form) -> bool:
        """Does what the kernel does, and refuses whatever would overflow there."""
        limit, fraction, intercept, slope = line.words(form)
        firsts = self.origin + self.steps
        sums = np.clip(
            np.hstack([self.least, firsts - 1, firsts, self.most]), self.least, self.most
        )
        if max(np.abs(sums - line.origin).max(), limit.max(), slope.max()) > INT32_MAX:
            return False
        x = np.clip(sums - line.origin, -limit - 1 if form.is_centred else 0, limit)
        low = (x * fraction >> 32) + intercept if form.is_wide else x * fraction + intercept
        top = low if form.is_wide or form.is_narrow else low >> (intercept & 31)
        top = top + x * slope + self.jump * (x + line.origin > self.before_jump + self.origin)
        fits = np.array_equal(low, wrap(low)) if form.is_centred else low.max() < 2**32
        results = (top >> _TOP) + self.lowest * (not form.is_centred)
        return bool(fits) and np.array_equal(results, self.exact.apply(sums))
