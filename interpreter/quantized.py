"""
The constants that tflite-micro derives from an op's scales. The interpreter and the lowering
both take them from here.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ..dialects import tf
from ..dialects.attributes import Array, element_of, require, shape_of
from ..dialects.quant import UniformType
from .fixed_point import (
    INT32_MAX,
    Multiplier,
    RealMultiplier,
    exp_of_negative,
    high_multiply,
    round_away,
)


def quantization(value: SSAValue) -> UniformType:
    element = element_of(value)
    if not isinstance(element, UniformType):
        raise VerifyException(f"it needs quantised elements, not {element}")
    return element


def centred(value: SSAValue, stored: Array) -> Array:
    """Less the zero point, which may vary along the last axis."""
    zero_points = quantization(value).zero_points
    return stored - (zero_points if len(zero_points) > 1 else zero_points[0])


def is_legacy(op: tf.TFOp) -> bool:
    """tflite-micro has no uint8, so such an op computes as in LiteRT."""
    return quantization(op.output).limits[0] == 0


def activation_limits(activation: tf.Activation, type: UniformType) -> tuple[int, int]:
    """The lowest and the highest stored value that pass an activation."""
    assert activation.limits, "a quantised op has only clamps"
    with np.errstate(over="ignore"):
        steps = round_away(np.array(activation.limits, np.float32) / type.scales[0])
    low, high = np.clip(steps + type.zero_point, *type.limits).astype(int).tolist()
    return low, high


@dataclass(frozen=True)
class Requantization:
    """The way from a 32-bit sum to a stored value."""

    multiplier: Multiplier
    zero_point: int
    low: int
    high: int

    def apply(self, sums: Array) -> Array:
        return np.clip(self.multiplier.apply(sums) + self.zero_point, self.low, self.high)


def requantization(
    op: tf.TFOp, real: Array | float, activation: tf.Activation | None = None
) -> Requantization:
    """To the op's result, within its fused activation or the given one."""
    require(np.all(np.isfinite(real)), "its scales give a factor past the range of float")
    fused = op.activation.data if isinstance(op, tf.ActivatedOp) else tf.NONE
    result = quantization(op.output)
    limits = activation_limits(activation or fused, result)
    return Requantization(Multiplier.of(real), result.zero_point, *limits)


def weighted_requantization(op: tf.WeightedOp) -> Requantization:
    """Has one multiplier for each output channel."""
    product = quantization(op.input).scale * quantization(op.weights).scales.astype(np.float64)
    real = np.broadcast_to(product / quantization(op.output).scale, shape_of(op.weights)[-1])
    if isinstance(op, tf.FullyConnectedOp) and is_legacy(op):
        return replace(requantization(op, real), multiplier=RealMultiplier.of(real))
    return requantization(op, real)


def product_requantization(op: tf.MulOp | tf.MatMulOp) -> Requantization:
    lhs, rhs, result = (quantization(value).scale for value in (op.lhs, op.rhs, op.output))
    return requantization(op, lhs * rhs / result)


def _headroom(op: tf.BinaryOp) -> int:
    return 7 if isinstance(op, tf.SquaredDifferenceOp) else 20


def _add_scale(op: tf.BinaryOp) -> float:
    return 2 * max(quantization(op.lhs).scale, quantization(op.rhs).scale)


def add_terms(op: tf.BinaryOp, index: int, stored: Array) -> Array:
    """What stored values of one operand contribute to a sum or a difference."""
    operand = op.operands[index]
    multiplier = Multiplier.of(quantization(operand).scale / _add_scale(op))
    terms = multiplier.apply(centred(operand, stored) << _headroom(op))
    return -terms if index and not isinstance(op, tf.AddV2Op) else terms


def add_requantization(op: tf.BinaryOp) -> Requantization:
    unit = (_add_scale(op) / 2 ** _headroom(op)) ** (1 + isinstance(op, tf.SquaredDifferenceOp))
    return requantization(op, unit / quantization(op.output).scale)


def reduction_requantization(op: tf.MeanOp | tf.SumOp) -> Requantization:
    """A mean divides the multiplier, not the sum."""
    plain = requantization(op, quantization(op.input).scale / quantization(op.output).scale)
    if isinstance(op, tf.SumOp):
        return plain
    count = max(prod(shape_of(op.input)[axis] for axis in op.reduced), 1)
    mantissa, exponent = plain.multiplier.mantissa, plain.multiplier.exponent
    shift = np.minimum(count.bit_length() - 1, 31 + exponent)
    return replace(plain, multiplier=Multiplier((mantissa << shift) // count, exponent - shift))


def softmax_exponentials(op: tf.SoftmaxOp) -> Array:
    """`exp(-beta * scale * d)` in Q0, for each distance `d` from a row's maximum."""
    real = min(op.beta.data * quantization(op.input).scale * 2**26, INT32_MAX)
    require(real > 1, "its input scale is too small for softmax")
    multiplier = Multiplier.of(real)
    distances = np.arange(256)
    counts = distances <= (31 << 26) >> multiplier.left
    scaled = high_multiply(-(distances * counts) << multiplier.left, multiplier.mantissa)
    return exp_of_negative(scaled) * counts
