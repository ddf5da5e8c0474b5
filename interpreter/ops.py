"""What each `tf` op computes. Quantised operands arrive as int64 arrays of stored values."""

from collections.abc import Iterator
from functools import reduce, singledispatch

import numpy as np
from xdsl.ir import Operation, SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, array, element_of, node_name, shape_of
from ..dialects.quant import UniformType
from ..dialects.windows import Window
from ..errors import GapforgeError
from . import quantized
from .fixed_point import INT32_MAX, high_multiply, reciprocal, shift_right, wrap

_FLOAT_LIMITS = {
    tf.Activation.NONE: (-np.inf, np.inf),
    tf.Activation.RELU: (0.0, np.inf),
    tf.Activation.RELU6: (0.0, 6.0),
}


@singledispatch
def evaluate(op: Operation, *operands: Array) -> Array:
    raise GapforgeError(f"node {node_name(op)!r}: the interpreter runs tf ops, not {op.name}")


def _is_quantized(op: tf.TFOp) -> bool:
    return isinstance(element_of(op.output), UniformType)


def _zero(value: SSAValue) -> Array | int:
    """How real zero is stored; along the last axis, if it varies."""
    element = element_of(value)
    return element.zero_points if isinstance(element, UniformType) else 0


def _clamp(op: tf.TFOp, activation: tf.Activation, x: Array) -> Array:
    if isinstance(element := element_of(op.output), UniformType):
        return np.clip(x, *quantized.activation_limits(activation, element))
    return np.clip(x, *_FLOAT_LIMITS[activation])


def _taps(x: Array, window: Window, fill: float = 0) -> Iterator[Array]:
    """For each tap of the window, row by row, what it sees at every output position."""
    _, height, width, _ = window.output_shape(x.shape, x.shape[3])
    padded = np.pad(x, window.pad_widths, constant_values=fill)
    (row_step, column_step), (row_gap, column_gap) = window.strides, window.dilations
    for row, column in np.ndindex(window.size):
        seen = padded[:, row * row_gap :: row_step, column * column_gap :: column_step]
        yield seen[:, :height, :width]


def _convolve(x: Array, weights: Array, window: Window) -> Array:
    depth, channels = weights.shape[2:]
    groups = x.shape[3] // depth

    def product(seen: Array, tap: Array) -> Array:
        if depth == 1:
            return np.repeat(seen, channels // groups, axis=3) * tap[0]
        pairs = zip(np.split(seen, groups, axis=3), np.split(tap, groups, axis=1), strict=True)
        return np.concatenate([part @ matrix for part, matrix in pairs], axis=3)

    return reduce(np.add, map(product, _taps(x, window), weights.reshape(-1, depth, channels)))


@evaluate.register
def _(op: tf.ConstOp) -> Array:
    return array(op.value)


@evaluate.register
def _(op: tf.WeightedOp, x: Array, weights: Array, bias: Array | int = 0) -> Array:
    # float64 holds every sum of int8 products exactly, and has a fast matrix product.
    x = (x - _zero(op.input)).astype(np.float64)
    weights = (weights - _zero(op.weights)).astype(np.float64)
    sums = _convolve(x, weights, op.window) if isinstance(op, tf.ConvolutionOp) else x @ weights
    if _is_quantized(op):
        return quantized.weighted_requantization(op).apply(wrap(sums.astype(np.int64) + bias))
    return _clamp(op, op.activation.data, sums + bias)


@evaluate.register
def _(op: tf.AvgPoolOp, x: Array) -> Array:
    sums = reduce(np.add, _taps(x, op.window))
    counts = reduce(np.add, _taps(np.ones_like(x[:1, :, :, :1]), op.window))
    if _is_quantized(op):
        means = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
    else:
        means = sums / counts
    return _clamp(op, op.activation.data, means)


@evaluate.register
def _(op: tf.MaxPoolOp, x: Array) -> Array:
    return _clamp(op, op.activation.data, reduce(np.maximum, _taps(x, op.window, x.min())))


@evaluate.register
def _(op: tf.AddV2Op, lhs: Array, rhs: Array) -> Array:
    if not _is_quantized(op):
        return _clamp(op, op.activation.data, lhs + rhs)
    sums = quantized.add_terms(op, op.lhs, lhs) + quantized.add_terms(op, op.rhs, rhs)
    return quantized.add_requantization(op).apply(sums)


@evaluate.register
def _(op: tf.ActivationOp, x: Array) -> Array:
    return quantized.activate(op, x) if _is_quantized(op) else _clamp(op, op.KIND, x)


@evaluate.register
def _(op: tf.SoftmaxOp, x: Array) -> Array:
    distances = x.max(axis=-1, keepdims=True) - x
    if not _is_quantized(op):
        powers = np.exp(-op.beta.value.data * distances)
        return powers / powers.sum(axis=-1, keepdims=True)
    powers = quantized.softmax_exponentials(op)[distances]
    sums = shift_right(powers, 12).sum(axis=-1, keepdims=True)
    inverse, bits = reciprocal(np.minimum(sums, INT32_MAX))
    shares = shift_right(high_multiply(powers, inverse), bits + 23)
    return np.minimum(shares, 255) + _zero(op.output)


@evaluate.register
def _(op: tf.ReshapeOp, x: Array, _shape: Array) -> Array:
    return x.reshape(shape_of(op.output))


@evaluate.register
def _(op: tf.PadOp, x: Array, paddings: Array) -> Array:
    return np.pad(x, paddings, constant_values=_zero(op.output))
