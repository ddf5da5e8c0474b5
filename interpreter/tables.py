"""What a function of one element gives for stored integers. On the chip it is a table."""

from functools import singledispatch

import numpy as np

from ..dialects import tf
from ..dialects.attributes import Array
from .fixed_point import (
    INT32_MAX,
    Multiplier,
    exp_of_negative,
    inverse_of_half,
    round_away,
    shift_left,
    shift_right,
)
from .meaning import dequantize, evaluate
from .quantized import activation_limits, centred, is_legacy, quantization, requantization


def _rounded(op: tf.PointwiseOp, x: Array) -> Array:
    """In float32, as TFLite fills the tables that it has."""
    real = evaluate(op, dequantize(op.input, x).astype(np.float32)).astype(np.float32)
    output = quantization(op.output)
    steps = round_away(np.nan_to_num(real * (1 / output.scales[0])))
    return np.clip(steps + output.zero_point, *output.limits)


@singledispatch
def pointwise(op: tf.PointwiseOp, x: Array) -> Array:
    return _rounded(op, x)


def _ratio(op: tf.PointwiseOp, factor: float = 1) -> float:
    """Of the scales, in float32."""
    with np.errstate(over="ignore"):
        return float(quantization(op.input).scales[0] * factor / quantization(op.output).scales[0])


@pointwise.register
def _(op: tf.ReluOp | tf.Relu6Op | tf.ClipByValueOp, x: Array) -> Array:
    if isinstance(op, tf.Relu6Op) and not is_legacy(op):
        return np.clip(x, *activation_limits(op.function, quantization(op.input)))
    return requantization(op, _ratio(op), op.function).apply(centred(op.input, x))


@pointwise.register
def _(op: tf.LeakyReluOp, x: Array) -> Array:
    x = centred(op.input, x)
    below = requantization(op, _ratio(op, op.alpha.data)).apply(x)
    return np.where(x < 0, below, requantization(op, _ratio(op)).apply(x))


@pointwise.register
def _(op: tf.SigmoidOp | tf.TanhOp, x: Array) -> Array:
    is_tanh, output = isinstance(op, tf.TanhOp), quantization(op.output)
    if is_legacy(op) or (output.scale, output.zero_point) != (
        (2**-7, 0) if is_tanh else (2**-8, -128)
    ):
        return _rounded(op, x)
    x, to_q4 = centred(op.input, x), Multiplier.of(quantization(op.input).scale * 2**27)
    radius = 15 << 27 >> to_q4.left
    q4 = to_q4.apply(x * (np.abs(x) < radius))
    # Read as Q5 the same bits are twice as much, which is what tanh needs.
    power = exp_of_negative(-np.abs(q4), 4 + is_tanh)
    inverse = inverse_of_half(power + 2**31 >> 1)
    if is_tanh:
        result = shift_right(np.sign(q4) * shift_left(inverse - 2**29, 2), 24)
    else:
        above = shift_left(inverse, 1)
        result = (
            shift_right(np.select([q4 > 0, q4 < 0], [above, INT32_MAX - above], 2**30), 23) - 128
        )
    return np.select([x <= -radius, x >= radius], [-128, 127], np.minimum(result, 127))


@pointwise.register
def _(op: tf.HardSwishOp, x: Array) -> Array:
    """In 16 bits, with the input shifted up by 7."""
    if (op.slope.data, op.offset.data) != (np.float32(1 / 6), 3) or _ratio(op) >= 128:
        return _rounded(op, x)

    def saturated(x: Array) -> Array:
        return np.clip(x, -(2**15), 2**15 - 1)

    def times(x: Array, multiplier: Multiplier) -> Array:
        return x * saturated(multiplier.mantissa + 2**15 >> 16) + 2**14 >> 15

    x, output = centred(op.input, x) << 7, quantization(op.output)
    to_output = Multiplier.of(_ratio(op, 2**-7))
    to_ramp = Multiplier.of(quantization(op.input).scales[0] * 2**-7 / np.float32(3 / 2**15))
    last = np.minimum(to_ramp.left, 1)
    ramp = saturated(times(saturated(x << to_ramp.left - last), to_ramp) << last)
    product = (shift_right(ramp, to_ramp.right) + 2**15 >> 1) * times(x, to_output)
    product = np.sign(product) * (np.abs(product) >> 15)
    return np.clip(shift_right(product, to_output.right) + output.zero_point, *output.limits)


@pointwise.register
def _(op: tf.AbsOp, x: Array) -> Array:
    return requantization(op, _ratio(op)).apply(np.abs(centred(op.input, x)))


@pointwise.register
def _(op: tf.RsqrtOp, x: Array) -> Array:
    """TFLite refuses an input below zero. Here it gives the highest value, as zero does."""
    x, input, output = centred(op.input, x), quantization(op.input), quantization(op.output)
    scaled = requantization(op, float(1 / (np.sqrt(input.scales[0]) * output.scales[0])) / 2**20)
    root = Multiplier.of(2**20 / np.sqrt(np.maximum(x, 1))).apply(np.ones_like(x))
    return np.where(x > 0, scaled.apply(root), output.limits[1])
