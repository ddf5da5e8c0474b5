"""Rules that remove an op. The names of a function's results are its own, so they survive."""

import numpy as np
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import element_of, shape_of
from ...dialects.quant import UniformType
from ...interpreter import fold
from ...interpreter.builder import TFBuilder
from .matching import is_float, producer, with_scalar
from .rule import Rule


class FoldConstants(Rule):
    """An op on constants becomes a constant, unless that is large and larger than they are."""

    def rewrite(self, op: tf.TFOp, b: TFBuilder) -> SSAValue | None:
        constant = fold(op)
        return constant and b.builder.insert(constant).output


class DropNoOp(Rule):
    """
    These go if their result has their input's type: identity, reshape, pad, tile, cast,
    requantisation, resize, a slice that keeps the order, a concat of one, a reduction of nothing.
    """

    def rewrite(
        self,
        op: tf.MovementOp | tf.ConversionOp | tf.ResizeOp | tf.ReductionOp,
        b: TFBuilder,
    ) -> SSAValue | None:
        if op.operands[0].type != op.output.type:
            return None
        match op:
            case tf.StridedSliceOp():
                is_no_op = op.spans == list(map(range, shape_of(op.input)))
            case tf.TransposeOp():
                is_no_op = list(op.order) == sorted(op.order)
            case tf.ReductionOp():
                is_no_op = not isinstance(op, tf.ArgOp)
            case _:
                is_no_op = not isinstance(op, tf.GatherV2Op | tf.BatchOp)
        return op.operands[0] if is_no_op else None


class DropNeutralArithmetic(Rule):
    """`x + 0` and `x * 1` become `x`, with whatever activation was fused."""

    def rewrite(self, op: tf.AddV2Op | tf.MulOp, b: TFBuilder) -> SSAValue | None:
        found = with_scalar(op)
        if not is_float(op) or not found or found[1] != isinstance(op, tf.MulOp):
            return None
        return b.activate(found[0], op.activation.data)


class DropRoundTrip(Rule):
    """`quantize(dequantize(x))` and `bitcast(bitcast(x))` become `x`, if that is the same type."""

    def rewrite(self, op: tf.QuantizeOp | tf.BitcastOp, b: TFBuilder) -> SSAValue | None:
        if isinstance(op, tf.BitcastOp):
            inner = producer(op.input, tf.BitcastOp)
            return inner and b.bitcast(op.input, element_of(op.output))
        inner, type = producer(op.input, tf.DequantizeOp), element_of(op.output)
        if inner is None or element_of(inner.input) != type or element_of(op.input) != f32:
            return None
        assert isinstance(type, UniformType)
        is_exact = type.limits[1] < 2**16 and np.all((type.scales > 1e-30) & (type.scales < 1e30))
        return inner.input if is_exact else None
