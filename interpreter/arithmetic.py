"""What elementwise ops, reductions and normalisations compute on plain numbers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ..dialects import tf
from ..dialects.attributes import Array, shape_of
from .meaning import evaluate


def clip(x: Array, low: float, high: float) -> Array:
    x = x if low == -np.inf else np.maximum(x, x.dtype.type(low))
    return x if high == np.inf else np.minimum(x, x.dtype.type(high))


def sigmoid(x: Array) -> Array:
    return np.exp(-np.logaddexp(0, -x))


def _each(function: Callable[[float], float], x: Array) -> Array:
    return np.fromiter(map(function, x.flat), x.dtype, x.size).reshape(x.shape)


def activate(function: tf.Activation, x: Array) -> Array:
    match function.name, *function.parameters:
        case ("leaky_relu", alpha):
            return np.where(x < 0, x * alpha, x)
        case ("elu", alpha):
            return np.where(x < 0, np.expm1(x) * alpha, x)
        case ("hard_sigmoid" | "hard_swish" as name, slope, offset):
            return np.clip(slope * (x + offset), 0, 1) * (x if name == "hard_swish" else 1)
        case ("gelu",):
            return x / 2 * _each(math.erfc, x * -math.sqrt(0.5))
        case ("gelu_tanh",):
            return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
        case ("sigmoid",):
            return sigmoid(x)
        case ("swish",):
            return x * sigmoid(x)
        case ("tanh",):
            return np.tanh(x)
        case _:
            assert function.limits, "all other activations are clamps"
            return clip(x, *function.limits)


def _divide(a: Array, b: Array | int) -> Array:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _power(a: Array, b: Array) -> Array:
    return (
        a**b if a.dtype.kind == "f" else np.where(b < 0, (abs(a) == 1) * a ** (b % 2), a ** abs(b))
    )


def _extreme(x: Array, sign: int) -> Any:
    """What no element passes, in the direction of `sign`."""
    if x.dtype.kind == "f":
        return sign * np.inf
    return np.iinfo(x.dtype).max if sign > 0 else np.iinfo(x.dtype).min


_UNARY: dict[type[Operation], Callable[[Array], Array]] = {
    tf.AbsOp: np.abs,
    tf.CeilOp: np.ceil,
    tf.CosOp: np.cos,
    tf.ErfOp: partial(_each, math.erf),
    tf.ExpOp: np.exp,
    tf.FloorOp: np.floor,
    tf.LogOp: np.log,
    tf.LogicalNotOp: np.logical_not,
    tf.NegOp: np.negative,
    tf.ReciprocalOp: np.reciprocal,
    tf.RoundOp: np.rint,
    tf.RsqrtOp: lambda x: 1 / np.sqrt(x),
    tf.SignOp: np.sign,
    tf.SinOp: np.sin,
    tf.SoftplusOp: lambda x: np.logaddexp(0, x),
    tf.SqrtOp: np.sqrt,
    tf.SquareOp: np.square,
}

_BINARY: dict[type[Operation], Callable[[Array, Array], Array]] = {
    tf.AddV2Op: np.add,
    tf.DivOp: _divide,
    tf.EqualOp: np.equal,
    tf.FloorDivOp: np.floor_divide,
    tf.FloorModOp: np.mod,
    tf.GreaterEqualOp: np.greater_equal,
    tf.GreaterOp: np.greater,
    tf.LessEqualOp: np.less_equal,
    tf.LessOp: np.less,
    tf.LogicalAndOp: np.logical_and,
    tf.LogicalOrOp: np.logical_or,
    tf.MaximumOp: np.maximum,
    tf.MinimumOp: np.minimum,
    tf.MulOp: np.multiply,
    tf.NotEqualOp: np.not_equal,
    tf.PReluOp: lambda x, alpha: np.where(x < 0, x * alpha, x),
    tf.PowOp: _power,
    tf.SquaredDifferenceOp: lambda a, b: np.square(a - b),
    tf.SubOp: np.subtract,
}

_REDUCTIONS: dict[type[Operation], Callable[[Array, tuple[int, ...]], Array]] = {
    tf.AllOp: np.all,
    tf.AnyOp: np.any,
    tf.ArgMaxOp: lambda x, axes: x.argmax(axes[0]),
    tf.ArgMinOp: lambda x, axes: x.argmin(axes[0]),
    tf.MaxOp: lambda x, axes: x.max(axes, initial=_extreme(x, -1)),
    tf.MeanOp: lambda x, axes: _divide(_sum(x, axes), math.prod(x.shape[axis] for axis in axes)),
    tf.MinOp: lambda x, axes: x.min(axes, initial=_extreme(x, 1)),
    tf.ProdOp: np.prod,
    tf.SumOp: lambda x, axes: _sum(x, axes),
}


def _sum(x: Array, axes: tuple[int, ...]) -> Array:
    return np.asarray(x.sum(axes, np.float64 if x.dtype.kind == "f" else None))


@evaluate.register
def _(op: tf.PointwiseOp, x: Array) -> Array:
    return _UNARY[type(op)](x)


@evaluate.register
def _(op: tf.SelectV2Op, condition: Array, if_true: Array, if_false: Array) -> Array:
    return np.where(condition, if_true, if_false)


@evaluate.register
def _(op: tf.BinaryOp, lhs: Array, rhs: Array) -> Array:
    result = _BINARY[type(op)](lhs, rhs)
    return activate(op.activation.data, result) if isinstance(op, tf.ActivatedOp) else result


@evaluate.register
def _(op: tf.ActivationOp, x: Array) -> Array:
    return activate(op.function, x)


def _log_softmax(x: Array) -> Array:
    x = x.astype(float) - x.max(axis=-1, keepdims=True, initial=-np.inf)
    return x - np.logaddexp.reduce(x, axis=-1, keepdims=True)


@evaluate.register
def _(op: tf.SoftmaxOp, x: Array) -> Array:
    return np.exp(_log_softmax(op.beta.data * x))


@evaluate.register
def _(op: tf.LogSoftmaxOp, x: Array) -> Array:
    return _log_softmax(x)


@evaluate.register
def _(op: tf.ReductionOp, x: Array, _axes: Array) -> Array:
    return np.reshape(_REDUCTIONS[type(op)](x, op.reduced), shape_of(op.output))


@evaluate.register
def _(
    op: tf.FusedBatchNormOp, x: Array, scale: Array, offset: Array, mean: Array, variance: Array
) -> Array:
    return (x - mean) * (scale / np.sqrt(variance.astype(float) + op.epsilon.data)) + offset


@evaluate.register
def _(op: tf.NormOp, x: Array, gamma: Array, beta: Array) -> Array:
    axes, x = tuple(range(-gamma.ndim, 0)), x.astype(float)
    if isinstance(op, tf.LayerNormOp):
        x = x - x.mean(axes, keepdims=True)
    return x / np.sqrt(np.square(x).mean(axes, keepdims=True) + op.epsilon.data) * gamma + beta
