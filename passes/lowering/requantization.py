"""Finds the cheapest `npu.Form` that gives tflite-micro's bits for every sum a layer can reach."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from ...dialects.attributes import Array
from ...dialects.npu import Form
from ...interpreter.fixed_point import INT32_MAX, INT32_MIN, Multiplier, RealMultiplier
from ...interpreter.quantized import Requantization
from .staircase import Constants, Staircase, by_rows, first_sum

_GENERAL_RECORD = np.dtype(
    [("multiplier", "<i4"), ("limits", "<i2", 2), ("zero_point", "i1"), ("shifts", "i1", 3)]
)


def general_constants(requantization: Requantization) -> Constants:
    multiplier, zero_point = requantization.multiplier, requantization.zero_point
    if isinstance(multiplier, RealMultiplier):
        return _searched_constants(requantization)
    records = np.zeros(multiplier.mantissa.size, _GENERAL_RECORD)
    records["multiplier"], records["zero_point"] = multiplier.mantissa, zero_point
    records["limits"] = requantization.low - zero_point, requantization.high - zero_point
    records["shifts"][:, 0], records["shifts"][:, 1] = multiplier.left, multiplier.right
    form = Form.UNIFORM if np.all(records == records[0]) else Form.GENERAL
    zeros = np.zeros(len(records), np.int64)
    return Constants(form, records.view(np.uint8).reshape(len(records), -1), zeros, zeros)


def _searched_constants(requantization: Requantization) -> Constants:
    exact, levels = by_rows(requantization), np.arange(-128, 128)
    below = np.clip(first_sum(exact, levels) - 1, INT32_MIN, INT32_MAX)
    below[:, levels > exact.high] = INT32_MAX
    below[:, 0] = exact.low
    form = Form.SEARCH_SHARED if np.all(below == below[0]) else Form.SEARCH
    zeros = np.zeros(len(below), np.int64)
    return Constants(form, below.astype("<i4").view(np.uint8), zeros, zeros)


def fastest_constants(requantization: Requantization, least: Array, most: Array) -> Constants:
    """For sums from `least` to `most`, in each channel."""
    left, channels = requantization.multiplier.left, len(least)
    if np.any((least < INT32_MIN >> left) | (most > INT32_MAX >> left)):
        return general_constants(requantization)
    columns = astuple(requantization.multiplier)
    if channels > 1 and all(np.all(column == column[0]) for column in columns):
        first = type(requantization.multiplier)(*(column[:1] for column in columns))
        reach = least.min(keepdims=True), most.max(keepdims=True)
        one = fastest_constants(replace(requantization, multiplier=first), *reach)
        if one.form.is_line and not one.form.is_steep:
            arrays = (np.repeat(x, channels, 0) for x in (one.records, one.origins, one.lowest))
            return Constants(Form(f"{one.form}_shared"), *arrays)
    forms = Form.NARROW, Form.CENTRED, Form.SPLIT, Form.WIDE
    found = _first_fit(Staircase(requantization, least, most), forms)
    if found is None and left.any() and not isinstance(requantization.multiplier, RealMultiplier):
        # A line that rises by more than 1 would overshoot its ends. Over shifted sums it is gentle.
        old = requantization.multiplier
        gentle = replace(requantization, multiplier=Multiplier(old.mantissa, -old.right))
        if line := _first_fit(Staircase(gentle, least << left, most << left), forms[2:]):
            scaling = np.column_stack([left, line.origins]).astype("<i4").view(np.uint8)
            records = np.hstack([line.records, scaling])
            found = Constants(Form(f"{line.form}_steep"), records, 0 * least, line.lowest)
    return found or general_constants(requantization)


def _first_fit(staircase: Staircase, forms: Sequence[Form]) -> Constants | None:
    return next(filter(None, map(staircase.fit, forms)), None)
