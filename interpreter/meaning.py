"""The two tables of what ops compute. Integers, stored ones too, arrive as 64-bit arrays."""

from functools import singledispatch

import numpy as np
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ..dialects import tf
from ..dialects.attributes import Array, element_of, shape_of
from ..dialects.quant import UniformType
from .fixed_point import round_away


@singledispatch
def evaluate(op: Operation, *operands: Array) -> Array:
    """On plain numbers."""
    raise VerifyException(f"the interpreter runs tf ops, not {op.name}")


@singledispatch
def evaluate_quantized(op: Operation, *operands: Array) -> Array:
    """On stored integers. Where TFLite defines no arithmetic, the real result is rounded once."""
    result = evaluate(op, *map(dequantize, op.operands, operands))
    return quantize(op.results[0], result) if tf.kind_of(op.results[0]) == "q" else result


def _parameters(value: SSAValue, type: UniformType) -> tuple[Array, Array]:
    """The scales and the zero points, shaped to broadcast."""
    shape = [-1 if axis == type.axis else 1 for axis in range(len(shape_of(value)))]
    return type.scales.reshape(shape), type.zero_points.reshape(shape)


def dequantize(value: SSAValue, stored: Array) -> Array:
    """In float64. What is not quantised stays as it is."""
    if not isinstance(type := element_of(value), UniformType):
        return stored
    scales, zero_points = _parameters(value, type)
    return (stored - zero_points) * scales.astype(np.float64)


def quantize(value: SSAValue, real: Array | float, ties: tf.Ties = tf.Ties.AWAY) -> Array:
    """How `value` stores real numbers. The division has their precision, and NaN counts as 0."""
    if not isinstance(type := element_of(value), UniformType):
        return np.asarray(real)
    scales, zero_points = _parameters(value, type)
    with np.errstate(over="ignore"):
        steps = np.nan_to_num(real / scales).astype(np.float64)
    if ties is tf.Ties.AWAY:
        steps = round_away(steps)
    else:
        steps = np.rint(steps) if ties is tf.Ties.EVEN else np.floor(steps + 0.5)
    return np.clip(steps + zero_points, *type.limits).astype(np.int64)
