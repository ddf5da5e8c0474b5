"""
What ops compute on stored integers, where TFLite has arithmetic of its own: tflite-micro's for
int8, and that of LiteRT's reference kernels for uint8.
"""

import numpy as np
from xdsl.ir import SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, shape_of
from . import quantized
from .fixed_point import (
    INT32_MAX,
    high_multiply,
    reciprocal,
    round_away,
    shift_right,
    wrap,
)
from .layers import Neighbours, blend, interpolate, pool, weighted_sums
from .meaning import evaluate, evaluate_quantized, quantize
from .quantized import activation_limits, centred, quantization, requantization
from .tables import pointwise

evaluate_quantized.register(tf.PointwiseOp, pointwise)


@evaluate_quantized.register
def _(op: tf.QuantizeOp, x: Array) -> Array:
    if tf.kind_of(op.input) == "f":
        return quantize(op.output, x, op.ties.data)
    real = quantization(op.input).scale / quantization(op.output).scale
    return requantization(op, real).apply(centred(op.input, x))


@evaluate_quantized.register
def _(op: tf.WeightedOp, x: Array, weights: Array, bias: Array | int = 0) -> Array:
    sums = weighted_sums(op, centred(op.input, x), centred(op.weights, weights))
    y = quantized.weighted_requantization(op).apply(wrap(sums.astype(np.int64) + bias))
    if isinstance(op, tf.ConvolutionOp) and op.pool:
        return _pool(op, op.pool.data, op.last_activation, y)
    return y


@evaluate_quantized.register
def _(op: tf.MatMulOp, lhs: Array, rhs: Array) -> Array:
    return quantized.product_requantization(op).apply(centred(op.lhs, lhs) @ centred(op.rhs, rhs))


@evaluate_quantized.register
def _(op: tf.MulOp, lhs: Array, rhs: Array) -> Array:
    return quantized.product_requantization(op).apply(centred(op.lhs, lhs) * centred(op.rhs, rhs))


@evaluate_quantized.register
def _(op: tf.AddV2Op | tf.SubOp, lhs: Array, rhs: Array) -> Array:
    sums = quantized.add_terms(op, 0, lhs) + quantized.add_terms(op, 1, rhs)
    return quantized.add_requantization(op).apply(sums)


@evaluate_quantized.register
def _(op: tf.SquaredDifferenceOp, lhs: Array, rhs: Array) -> Array:
    differences = quantized.add_terms(op, 0, lhs) + quantized.add_terms(op, 1, rhs)
    return quantized.add_requantization(op).apply(differences**2)


@evaluate_quantized.register
def _(op: tf.PReluOp, x: Array, alpha: Array) -> Array:
    input, slope, output = (quantization(value).scale for value in (*op.operands, op.output))
    x = centred(op.lhs, x)
    below = requantization(op, input * slope / output).apply(x * centred(op.rhs, alpha))
    return np.where(x < 0, below, requantization(op, input / output).apply(x))


@evaluate_quantized.register
def _(op: tf.MeanOp | tf.SumOp, x: Array, _axes: Array) -> Array:
    sums = centred(op.input, x).sum(op.reduced).reshape(shape_of(op.output))
    return quantized.reduction_requantization(op).apply(sums)


def _pool(op: tf.TFOp, pooling: tf.Pooling, activation: tf.ActivationAttr, x: Array) -> Array:
    type = quantization(op.output)
    return np.clip(pool(pooling, x, type.zero_point), *activation_limits(activation.data, type))


@evaluate_quantized.register
def _(op: tf.PoolOp, x: Array) -> Array:
    return _pool(op, op.pooling, op.activation, x)


@evaluate_quantized.register
def _(op: tf.SoftmaxOp, x: Array) -> Array:
    powers = quantized.softmax_exponentials(op)[x.max(axis=-1, keepdims=True) - x]
    sums = shift_right(powers, 12).sum(axis=-1, keepdims=True)
    inverse, bits = reciprocal(np.minimum(sums, INT32_MAX))
    shares = shift_right(high_multiply(powers, inverse), bits + 23)
    return np.minimum(shares, 255) + quantization(op.output).zero_point


@evaluate_quantized.register
def _(op: tf.ResizeBilinearOp, x: Array) -> Array:
    if quantized.is_legacy(op):
        return np.floor(interpolate(op, x.astype(np.float32)) + 0.5)
    return shift_right(blend(x, fixed_neighbours(op, 1), fixed_neighbours(op, 2)), 20)


def fixed_neighbours(op: tf.ResizeBilinearOp, axis: int) -> Neighbours:
    """With shares in 1024ths."""
    before, after = shape_of(op.input)[axis], shape_of(op.output)[axis]
    aligned = op.align_corners is not None and after > 1
    step = (1024 * (before - aligned) + (after - aligned) // 2) // (after - aligned)
    positions = np.arange(after) * step + (step // 2 - 512) * (op.half_pixel_centers is not None)
    lower = np.maximum(positions, 0) // 1024
    share = positions - 1024 * lower
    return [(lower, 1024 - share), ((positions + 1023) // 1024, share)]


@evaluate_quantized.register
def _(op: tf.ConcatV2Op, *inputs: Array) -> Array:
    return evaluate(
        op, *(joined_as(op, value, x) for value, x in zip(op.inputs, inputs, strict=True))
    )


def joined_as(op: tf.ConcatV2Op, input: SSAValue, x: Array) -> Array:
    """An input's stored values, in the scale of the result."""
    type, result = quantization(input), quantization(op.output)
    if type == result or not quantized.is_legacy(op):
        return x
    factor = type.scales[0] * (1 / result.scales[0])
    steps = round_away(x.astype(np.float32) * factor - type.zero_point * factor)
    return np.clip(steps + result.zero_point, *result.limits)
