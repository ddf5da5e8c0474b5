"""The questions that rules ask of values."""

from collections.abc import Iterable, Iterator
from math import isclose
from typing import NamedTuple, TypeVar

import numpy as np
from xdsl.dialects.builtin import f32
from xdsl.ir import Operation, SSAValue

from ...dialects import tf
from ...dialects.attributes import Array, element_of, shape_of
from ...dialects.tf import constant_value

_Op = TypeVar("_Op", bound=Operation)
_DEPTH = 8
"""How far a question looks back, so that a rule takes constant time."""


def producer(value: SSAValue, kind: type[_Op]) -> _Op | None:
    """The op of this kind that made `value`, with no activation fused into it."""
    op = value.owner
    is_activated = isinstance(op, tf.ActivatedOp) and op.activation.data != tf.NONE
    return op if isinstance(op, kind) and not is_activated and not has_pool(op) else None


def sole_producer(value: SSAValue, kind: type[_Op]) -> _Op | None:
    """The same, if nothing else uses or returns the value."""
    return producer(value, kind) if value.has_one_use() else None


def has_pool(op: Operation) -> bool:
    return isinstance(op, tf.ConvolutionOp) and op.pool is not None


def are_private(values: Iterable[SSAValue], root: Operation) -> bool:
    """Whether the values are used only to make each other and the root."""
    values = set(values)
    inside = {value.owner for value in values} | {root}
    return all(use.operation in inside for value in values for use in value.uses)


def is_float(op: tf.TFOp) -> bool:
    """Only float32 may be rounded otherwise: float16 would show it, and float64 lose by it."""
    return element_of(op.output) == f32


def keeps_type(op: tf.TFOp) -> bool:
    """Exactly. TFLite lets scales drift by a rounding error through ops that only move elements."""
    return element_of(op.operands[0]) == element_of(op.output)


def is_about(value: float, wanted: float) -> bool:
    """To within the rounding of float32."""
    return isclose(value, wanted, rel_tol=2**-22)


def either_order(op: tf.BinaryOp) -> Iterator[tuple[SSAValue, SSAValue]]:
    yield op.lhs, op.rhs
    yield op.rhs, op.lhs


def with_constant(op: tf.BinaryOp) -> tuple[SSAValue, Array] | None:
    """One operand, and the other if it is a finite constant that leaves the shape as it is."""
    for value, other in either_order(op):
        constant = constant_value(other)
        if (
            constant is not None
            and shape_of(value) == shape_of(op.output)
            and np.isfinite(constant).all()
        ):
            return value, constant
    return None


def with_scalar(op: tf.BinaryOp) -> tuple[SSAValue, float] | None:
    """The same for a constant that is one number throughout."""
    if (found := with_constant(op)) and found[1].size and np.all(found[1] == found[1].flat[0]):
        return found[0], float(found[1].flat[0])
    return None


def along_last_axes(constant: Array, shape: tuple[int, ...]) -> Array | None:
    """The constant in this shape, if it varies along no axis before those."""
    leading = constant.shape[: max(constant.ndim - len(shape), 0)]
    if set(leading) - {1}:
        return None
    return np.broadcast_to(constant.reshape(constant.shape[len(leading) :]), shape)


def is_weights(value: SSAValue) -> bool:
    """A constant, or a quantised one made float."""
    op = value.owner
    return isinstance(op.input.owner if isinstance(op, tf.DequantizeOp) else op, tf.ConstOp)


def is_never_negative(value: SSAValue, depth: int = _DEPTH) -> bool:
    op = value.owner
    if isinstance(op, tf.ActivationOp):
        return op.function.is_never_negative and keeps_type(op)
    if isinstance(op, tf.ConvolutionOp) and op.last_activation.data != tf.NONE:
        return op.last_activation.data.is_never_negative
    if isinstance(op, tf.ActivatedOp) and op.activation.data != tf.NONE:
        return op.activation.data.is_never_negative
    if isinstance(op, tf.PoolOp | tf.ReshapeOp | tf.TransposeOp | tf.StridedSliceOp) and depth:
        return is_never_negative(op.input, depth - 1)
    return False


class Line(NamedTuple):
    """`factor * base + offset`."""

    base: SSAValue
    factor: float = 1
    offset: float = 0


def as_line(value: SSAValue, depth: int = _DEPTH) -> Line:
    """Looks through arithmetic with numbers, where nothing else uses its results."""
    if depth and (negation := sole_producer(value, tf.NegOp)):
        base, factor, offset = as_line(negation.input, depth - 1)
        return Line(base, -factor, -offset)
    op = sole_producer(value, tf.ArithmeticOp)
    if not depth or op is None or isinstance(op, tf.DivOp) or not (found := with_scalar(op)):
        return Line(value)
    (base, factor, offset), number = as_line(found[0], depth - 1), found[1]
    if isinstance(op, tf.MulOp):
        return Line(base, factor * number, offset * number)
    if isinstance(op, tf.AddV2Op):
        return Line(base, factor, offset + number)
    return (
        Line(base, factor, offset - number)
        if found[0] is op.lhs
        else Line(base, -factor, number - offset)
    )


def as_product(op: tf.MulOp, depth: int = 3) -> tuple[float, list[SSAValue]]:
    """A number and the other factors, through products that nothing else uses."""
    number, operands = 1.0, list(op.operands)
    if found := with_scalar(op):
        number, operands = found[1], [found[0]]
    factors: list[SSAValue] = []
    for value in operands:
        inner = sole_producer(value, tf.MulOp) if depth else None
        more, parts = as_product(inner, depth - 1) if inner else (1, [value])
        number *= more
        factors += parts
    return number, factors


def as_power(value: SSAValue, exponent: int) -> SSAValue | None:
    """The base, however the power is spelled."""
    if exponent == 2 and (square := sole_producer(value, tf.SquareOp)):
        return square.input
    if power := sole_producer(value, tf.PowOp):
        return power.lhs if with_scalar(power) == (power.lhs, exponent) else None
    if product := sole_producer(value, tf.MulOp):
        number, factors = as_product(product)
        return factors[0] if number == 1 and factors == factors[:1] * exponent else None
    return None


def times_inputs(weights: Array, factors: Array) -> Array:
    """Each weight times the factor of the input channel that it reads, in groups too."""
    by_group = factors.reshape(-1, weights.shape[-2]).T
    return weights * by_group.repeat(weights.shape[-1] // by_group.shape[1], axis=1)
