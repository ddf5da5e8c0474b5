"""What convolutions, matrix products, pools and resizes compute on plain numbers."""

from collections.abc import Iterator
from functools import reduce
from math import prod
from typing import TypeAlias

import numpy as np

from ..dialects import tf
from ..dialects.attributes import Array, Shape
from ..dialects.windows import Window
from .arithmetic import activate
from .meaning import evaluate
from .movement import sample_positions


def _views(x: Array, window: Window, size: Shape) -> Iterator[Array]:
    """For each tap of the window, row by row, what it sees at each of `size` positions."""
    (row_step, column_step), (row_gap, column_gap) = window.strides, window.dilations
    for row, column in np.ndindex(window.size):
        seen = x[:, row * row_gap :: row_step, column * column_gap :: column_step]
        yield seen[:, : size[0], : size[1]]


def taps(x: Array, window: Window, fill: float = 0) -> Iterator[Array]:
    padded = np.pad(x, window.pad_widths, constant_values=fill)
    return _views(padded, window, window.output_shape(x.shape, x.shape[3])[1:3])


def _mix(x: Array, tap: Array) -> Array:
    """Every pixel times the [inputs of a group, outputs] matrix of one tap."""
    depth, channels = tap.shape
    groups = x.shape[3] // depth
    if depth == 1:
        return np.repeat(x, channels // groups, axis=3) * tap[0]
    pairs = zip(np.split(x, groups, axis=3), np.split(tap, groups, axis=1), strict=True)
    return np.concatenate([part @ matrix for part, matrix in pairs], axis=3)


def weighted_sums(op: tf.WeightedOp, x: Array, weights: Array) -> Array:
    """In float64, which holds every sum of int8 products exactly and has a fast matrix product."""
    x, weights = x.astype(np.float64), weights.astype(np.float64)
    matrices = weights.reshape(-1, *weights.shape[-2:])
    if isinstance(op, tf.ConvolutionOp):
        return reduce(np.add, map(_mix, taps(x, op.window), matrices))
    if not isinstance(op, tf.Conv2DTransposeOp):
        return x @ weights
    spread = np.zeros(op.window.spread_shape(x.shape, weights.shape[3]))
    for view, matrix in zip(_views(spread, op.window, x.shape[1:3]), matrices, strict=True):
        view += _mix(x, matrix)
    crops = np.reshape(op.crops.get_values(), (2, 2))
    spread = np.pad(spread, [(0, 0), *np.maximum(-crops, 0), (0, 0)])
    (top, bottom), (left, right) = np.maximum(crops, 0)
    return spread[:, top : spread.shape[1] - bottom, left : spread.shape[2] - right]


@evaluate.register
def _(op: tf.WeightedOp, x: Array, weights: Array, bias: Array | int = 0) -> Array:
    return activate(op, weighted_sums(op, x, weights) + bias)


@evaluate.register
def _(op: tf.MatMulOp, lhs: Array, rhs: Array) -> Array:
    return activate(op, (lhs.astype(np.float64) if lhs.dtype.kind == "f" else lhs) @ rhs)


def window_sums(op: tf.AvgPoolOp, x: Array, zero: int = 0) -> tuple[Array, Array | int]:
    """The sums, and how many elements each one counts."""
    if op.count_padding is not None:
        return reduce(np.add, taps(x, op.window, zero)), prod(op.window.size)
    counts = reduce(np.add, taps(np.ones_like(x[:1, :, :, :1]), op.window))
    return reduce(np.add, taps(x, op.window)), counts


def window_maxima(op: tf.MaxPoolOp, x: Array) -> Array:
    return reduce(np.maximum, taps(x, op.window, -np.inf if x.dtype.kind == "f" else x.min()))


@evaluate.register
def _(op: tf.AvgPoolOp, x: Array) -> Array:
    return activate(op, np.divide(*window_sums(op, x.astype(np.float64))))


@evaluate.register
def _(op: tf.MaxPoolOp, x: Array) -> Array:
    return activate(op, window_maxima(op, x))


Neighbours: TypeAlias = list[tuple[Array, Array]]
"""Along one axis, the indices and the shares of the two pixels around each of the result's."""


def blend(x: Array, rows: Neighbours, columns: Neighbours) -> Array:
    """In TFLite's order, on which the last bit of a float depends."""
    terms = (
        x.take(row, 1, mode="clip").take(column, 2, mode="clip")
        * height[:, None, None]
        * width[:, None]
        for column, width in columns
        for row, height in rows
    )
    return reduce(np.add, terms)


@evaluate.register
def interpolate(op: tf.ResizeBilinearOp, x: Array) -> Array:
    def neighbours(axis: int) -> Neighbours:
        positions = sample_positions(op, axis) - 0.5 * (op.half_pixel_centers is not None)
        lower = np.maximum(np.floor(positions), 0)
        share = positions - lower
        return [(lower.astype(int), 1 - share), (np.ceil(positions).astype(int), share)]

    return blend(x, neighbours(1), neighbours(2))
