"""
Rules on transposes. They sink towards the results, until they meet their inverse or some weights.
Sinking absorbs nothing, so the transpose may have other users.
"""

from math import prod

import numpy as np
from xdsl.dialects.func import ReturnOp
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Shape, element_of, only_moves_ones, shape_of
from ...dialects.quant import UniformType
from ...dialects.tf import constant_value
from ...interpreter.builder import TFBuilder
from .matching import is_weights, keeps_type, producer, sole_producer
from .rule import Rule


def _inverse(order: Shape) -> Shape:
    return tuple(np.argsort(order).tolist())


def _transpose(value: SSAValue) -> tf.TransposeOp | None:
    op = producer(value, tf.TransposeOp)
    return op if op and keeps_type(op) and not is_weights(op.input) else None


def _lets_layouts_pass(op: tf.TFOp) -> bool:
    """
    Scales along an axis pin it. A result's dequantisation stays last, as it runs off the chip.
    """
    if isinstance(op, tf.DequantizeOp) and any(
        isinstance(use.operation, ReturnOp) for use in op.output.uses
    ):
        return False
    return all(
        getattr(element_of(value), "axis", None) is None for value in (*op.operands, op.output)
    )


def _in_rank(value: SSAValue, rank: int) -> Shape:
    return (1,) * (rank - len(shape_of(value))) + shape_of(value)


class ComposeTransposes(Rule):
    """Two transposes become one, and none if the second undoes the first."""

    def rewrite(self, op: tf.TransposeOp, b: TFBuilder) -> SSAValue | None:
        inner = _transpose(op.input)
        if inner is None or not keeps_type(op):
            return None
        return b.transpose(inner.input, [inner.order[axis] for axis in op.order])


class TransposeToReshape(Rule):
    """A transpose that moves only axes of one element becomes a reshape."""

    def rewrite(self, op: tf.TransposeOp, b: TFBuilder) -> SSAValue | None:
        if not keeps_type(op) or not only_moves_ones(shape_of(op.input), op.order):
            return None
        return b.reshape(op.input, shape_of(op.output))


class SinkTransposeThroughElementwise(Rule):
    """
    `f(T(x), y)` becomes `T(f(x, y'))`, if `y` is a constant, transposed alike, or needs no move.
    """

    def rewrite(
        self, op: tf.PointwiseOp | tf.ConversionOp | tf.BroadcastOp, b: TFBuilder
    ) -> SSAValue | None:
        rank = len(shape_of(op.output))
        transposes = [t for t in map(_transpose, op.operands) if t and len(t.order) == rank]
        leader = next(
            (t for t in transposes if not only_moves_ones(shape_of(t.input), t.order)), None
        )
        if leader is None or not _lets_layouts_pass(op):
            return None
        back = _inverse(leader.order)
        sources: dict[SSAValue, SSAValue] = {
            t.output: t.input for t in transposes if t.order == leader.order
        }
        others = [value for value in op.operands if value not in sources]
        if not all(is_weights(y) or only_moves_ones(_in_rank(y, rank), back) for y in others):
            return None

        def moved(y: SSAValue) -> SSAValue:
            shape = _in_rank(y, rank)
            if prod(shape) == 1:
                return y
            if only_moves_ones(shape, back):
                return b.reshape(y, [shape[axis] for axis in back])
            return b.transpose(b.reshape(y, shape), back)

        operands = (sources[y] if y in sources else moved(y) for y in op.operands)
        return b.transpose(b.rebuild(op, *operands), leader.order)


class SinkTransposeThroughPad(Rule):
    """`pad(T(x))` becomes `T(pad(x))`, and the same for a slice."""

    def rewrite(self, op: tf.PaddingOp | tf.StridedSliceOp, b: TFBuilder) -> SSAValue | None:
        if (inner := _transpose(op.input)) is None or not keeps_type(op):
            return None
        back = _inverse(inner.order)
        if isinstance(op, tf.StridedSliceOp):
            return b.transpose(b.slice(inner.input, [op.spans[axis] for axis in back]), inner.order)
        widths = b.indices([op.widths[axis] for axis in back])
        return b.transpose(b.rebuild(op, inner.input, widths), inner.order)


class SinkTransposeThroughConcat(Rule):
    """A concat of constants and like transposes becomes the transpose of a concat."""

    def rewrite(self, op: tf.ConcatV2Op, b: TFBuilder) -> SSAValue | None:
        orders = {t.order for t in map(_transpose, op.inputs) if t}
        if len(orders) != 1:
            return None
        (order,), back = orders, _inverse(*orders)
        if not all(
            _transpose(x) or is_weights(x) or only_moves_ones(shape_of(x), back) for x in op.inputs
        ):
            return None
        inputs = [
            t.input if (t := _transpose(x)) else b.transpose(x, back) if is_weights(x)
            else b.reshape(x, [shape_of(x)[axis] for axis in back])
            for x in op.inputs
        ]  # fmt: skip
        return b.transpose(b.rebuild(op, inputs, axis=order[op.axis.value.data]), order)


class SinkTransposeThroughReduction(Rule):
    """`reduce(T(x))` reduces the axes of `x` itself, and transposes those that are left."""

    def rewrite(self, op: tf.ReductionOp, b: TFBuilder) -> SSAValue | None:
        if (inner := _transpose(op.input)) is None:
            return None
        axes = [inner.order[axis] for axis in op.reduced]
        left = [axis for axis in inner.order if op.keep_dims is not None or axis not in axes]
        order = [sorted(left).index(axis) for axis in left]
        return b.transpose(b.rebuild(op, inner.input, b.indices(axes)), order)


class FoldTransposeIntoWeights(Rule):
    """
    `fully_connected(flatten(T(x)))` flattens `x` itself, and reorders the rows of the weights.
    """

    def rewrite(self, op: tf.FullyConnectedOp, b: TFBuilder) -> SSAValue | None:
        flatten = sole_producer(op.input, tf.ReshapeOp)
        if flatten is None or not keeps_type(flatten) or not flatten.input.has_one_use():
            return None
        inner, holder = _transpose(flatten.input), op.weights.owner
        stored = holder.input if isinstance(holder, tf.DequantizeOp) else op.weights
        if inner is None or (weights := constant_value(stored)) is None:
            return None
        # The transpose must leave each row of the product where it is.
        places = np.arange(prod(shape_of(op.input))).reshape(shape_of(inner.input))
        places = places.transpose(inner.order).reshape(-1, len(weights))
        starts = len(weights) * np.arange(len(places))[:, None]
        if np.any(places - starts != places[0]) or getattr(element_of(stored), "axis", None) == 0:
            return None
        reordered = b.constant(weights[np.argsort(places[0])], element_of(stored))
        if isinstance(holder, tf.DequantizeOp):
            reordered = b.rebuild(holder, reordered)
        return b.rebuild(op, b.reshape(inner.input, shape_of(op.input)), reordered, op.bias)


class MoveIntoQuantizedWeights(Rule):
    """
    A transpose or reshape of dequantised weights applies to the stored ones, with their scales.
    """

    def rewrite(self, op: tf.TransposeOp | tf.ReshapeOp, b: TFBuilder) -> SSAValue | None:
        holder = producer(op.input, tf.DequantizeOp)
        if holder is None or (stored := constant_value(holder.input)) is None:
            return None
        type, shape = element_of(holder.input), shape_of(op.output)
        assert isinstance(type, UniformType)
        if isinstance(op, tf.TransposeOp):
            return b.rebuild(
                holder, b.constant(stored.transpose(op.order), type.transposed(op.order))
            )
        if type.axis is not None:
            place = prod(stored.shape[: type.axis]), len(type.scales)
            axes = [axis for axis, size in enumerate(shape) if (prod(shape[:axis]), size) == place]
            if not axes:
                return None
            type = UniformType.of(type.storage, type.scales, type.zero_points, axes[-1])
        return b.rebuild(holder, b.constant(stored.reshape(shape), type))


class SinkReshapeThroughElementwise(Rule):
    """
    `f(reshape(x), c)` becomes `reshape(f(x, c'))`, if `c` is a constant that can follow. That lets
    a 1-D convolution, which is a 2-D one between reshapes, take its bias and activation.
    """

    def rewrite(
        self, op: tf.PointwiseOp | tf.ConversionOp | tf.BinaryOp, b: TFBuilder
    ) -> SSAValue | None:
        variables = [value for value in op.operands if constant_value(value) is None]
        reshape = sole_producer(variables[0], tf.ReshapeOp) if len(variables) == 1 else None
        if (
            reshape is None
            or not keeps_type(reshape)
            or not _lets_layouts_pass(op)
            or is_weights(reshape.input)
        ):
            return None
        before, after = shape_of(reshape.input), shape_of(reshape.output)
        if after != shape_of(op.output):
            return None
        shapes = [self._following(_in_rank(c, len(after)), before, after) for c in op.operands]
        if any(
            shape is None
            for c, shape in zip(op.operands, shapes, strict=True)
            if c not in variables
        ):
            return None
        operands = (
            reshape.input if value in variables else b.reshape(value, shape or ())
            for value, shape in zip(op.operands, shapes, strict=True)
        )
        return b.reshape(b.rebuild(op, *operands), after)

    @staticmethod
    def _following(constant: Shape, before: Shape, after: Shape) -> Shape | None:
        """The shape in which a constant meets the same elements before the reshape."""
        if prod(constant) == 1:
            return ()
        if prod(constant[:-1]) == 1 and before[-1:] == after[-1:]:
            return constant[-1:]
        if [n for n in before if n != 1] != [n for n in after if n != 1]:
            return None
        sizes = iter([size for size, n in zip(constant, after, strict=True) if n != 1])
        return tuple(1 if n == 1 else next(sizes) for n in before)
