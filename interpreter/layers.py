"""What convolutions, matrix products, pools and resizes compute on plain numbers."""

from collections.abc import Iterator
from functools import reduce
from typing import TypeAlias

import numpy as np

from ..dialects import tf
from ..dialects.attributes import Array, Shape
from ..dialects.windows import Window
from .arithmetic import activate
from .fixed_point import round_away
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
    y = activate(op.activation.data, weighted_sums(op, x, weights) + bias)
    if isinstance(op, tf.ConvolutionOp) and op.pool:
        return activate(op.last_activation.data, pool(op.pool.data, y))
    return y


@evaluate.register
def _(op: tf.MatMulOp, lhs: Array, rhs: Array) -> Array:
    return activate(
        op.activation.data, (lhs.astype(np.float64) if lhs.dtype.kind == "f" else lhs) @ rhs
    )


def pool(pooling: tf.Pooling, x: Array, zero: int = 0) -> Array:
    """The mean of integers is rounded away from zero. `zero` is how real zero is stored."""
    window = pooling.window
    if pooling.kind == "max":
        return reduce(np.maximum, taps(x, window, -np.inf if x.dtype.kind == "f" else x.min()))
    is_counting = pooling.kind == "avg_counting"
    sums = reduce(np.add, taps(x.astype(np.float64), window, zero * is_counting))
    counts = reduce(np.add, taps(np.ones((1, *x.shape[1:3], 1)), window, is_counting))
    return sums / counts if x.dtype.kind == "f" else round_away(sums / counts).astype(np.int64)


@evaluate.register
def _(op: tf.PoolOp, x: Array) -> Array:
    return activate(op.activation.data, pool(op.pooling, x))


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


def neighbours(op: tf.ResizeBilinearOp, axis: int) -> Neighbours:
    positions = sample_positions(op, axis) - 0.5 * (op.half_pixel_centers is not None)
    lower = np.maximum(np.floor(positions), 0)
    share = positions - lower
    return [(lower.astype(int), 1 - share), (np.ceil(positions).astype(int), share)]


@evaluate.register
def interpolate(op: tf.ResizeBilinearOp, x: Array) -> Array:
    return blend(x, neighbours(op, 1), neighbours(op, 2))
