"""
The constants that tflite-micro derives from an op's scales. The interpreter and the lowering
both take them from here.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, element_of, node_name, shape_of
from ..dialects.quant import UniformType
from ..errors import GapforgeError
from .fixed_point import INT32_MAX, Multiplier, exp_of_negative, high_multiply

_ADD_HEADROOM = 20


def quantization(value: SSAValue) -> UniformType:
    element = element_of(value)
    assert isinstance(element, UniformType), "callers have checked the element type"
    return element


def activation_limits(activation: tf.Activation, type: UniformType) -> tuple[int, int]:
    """The lowest and the highest stored value that pass an activation."""
    low, high = type.limits
    if activation is not tf.Activation.NONE:
        low = type.zero_point
    if activation is tf.Activation.RELU6:
        with np.errstate(over="ignore"):
            six = float(np.float32(6) / type.scales[0])
        high = min(high, type.zero_point + int(min(six, INT32_MAX) + 0.5))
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


def _requantization(op: tf.TFOp, real: Array | float, activation: tf.Activation) -> Requantization:
    if not np.all(np.asarray(real) < 2**30):
        raise GapforgeError(f"node {node_name(op)!r}: its scales give a factor of 2^30 or more")
    result = quantization(op.output)
    limits = activation_limits(activation, result)
    return Requantization(Multiplier.of(real), result.zero_point, *limits)


def weighted_requantization(op: tf.WeightedOp) -> Requantization:
    """Has one multiplier for each output channel."""
    input, weights = quantization(op.input), quantization(op.weights)
    product = input.scale * weights.scales.astype(np.float64)
    if isinstance(op, tf.FullyConnectedOp) and len(product) == 1:
        # This one case rounds the product to float32 before the division.
        product = product.astype(np.float32).astype(np.float64)
    real = np.broadcast_to(product / quantization(op.output).scale, shape_of(op.weights)[-1])
    return _requantization(op, real, op.activation.data)


def add_terms(op: tf.AddV2Op, operand: SSAValue, stored: Array) -> Array:
    """What stored values of one operand contribute to the sum."""
    type = quantization(operand)
    multiplier = Multiplier.of(type.scale / _add_scale(op))
    return multiplier.apply((stored - type.zero_point) << _ADD_HEADROOM)


def add_requantization(op: tf.AddV2Op) -> Requantization:
    real = _add_scale(op) / (2**_ADD_HEADROOM * quantization(op.output).scale)
    return _requantization(op, real, op.activation.data)


def _add_scale(op: tf.AddV2Op) -> float:
    return 2 * max(quantization(op.lhs).scale, quantization(op.rhs).scale)


def activate(op: tf.ActivationOp, stored: Array) -> Array:
    """The stored results of an activation that stands alone."""
    input = quantization(op.input)
    if isinstance(op, tf.Relu6Op):
        return np.clip(stored, *activation_limits(op.KIND, input))
    with np.errstate(over="ignore"):
        real = float(input.scales[0] / quantization(op.output).scales[0])
    return _requantization(op, real, op.KIND).apply(stored - input.zero_point)


def softmax_exponentials(op: tf.SoftmaxOp) -> Array:
    """`exp(-beta * scale * d)` in Q0, for each distance `d` from a row's maximum."""
    real = min(op.beta.value.data * quantization(op.input).scale * 2**26, INT32_MAX)
    if real <= 1:
        raise GapforgeError(f"node {node_name(op)!r}: its input scale is too small for softmax")
    multiplier = Multiplier.of(real)
    distances = np.arange(256)
    counts = distances <= (31 << 26) >> multiplier.left
    scaled = high_multiply(-(distances * counts) << multiplier.left, multiplier.mantissa)
    return exp_of_negative(scaled) * counts
