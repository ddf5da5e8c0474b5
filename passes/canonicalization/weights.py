"""Rules that fold arithmetic with constants into weights. They round, so they take only floats."""

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Array, shape_of
from ...dialects.tf import constant_value
from ...interpreter.builder import TFBuilder
from .matching import (
    along_last_axes,
    either_order,
    is_float,
    is_weights,
    sole_producer,
    times_inputs,
    with_constant,
)
from .rule import Rule

_ROUNDING = tf.CastOp, tf.CeilOp, tf.FloorOp, tf.RoundOp, tf.ComparisonOp


def _are_finite(*arrays: Array) -> bool:
    return all(np.all(np.abs(array) <= np.finfo(np.float32).max) for array in arrays)


def _per_channel(op: tf.BinaryOp) -> tuple[SSAValue, Array] | None:
    """The other operand, and a constant that varies along the last axis only."""
    if not is_float(op) or not (found := with_constant(op)) or not shape_of(op.output):
        return None
    constant = along_last_axes(found[1], shape_of(op.output)[-1:])
    return None if constant is None else (found[0], constant.astype(np.float64))


def _bias(op: tf.WeightedOp) -> Array | None:
    return np.zeros(shape_of(op.output)[-1]) if op.bias is None else constant_value(op.bias)


class ExpandBatchNorm(Rule):
    """A batch norm with constant statistics becomes a product and a sum."""

    def rewrite(self, op: tf.FusedBatchNormOp, b: TFBuilder) -> SSAValue | None:
        known = [
            x.astype(np.float64) for x in map(constant_value, op.operands[1:]) if x is not None
        ]
        if not is_float(op) or len(known) < 4 or np.any(known[3] + op.epsilon.data <= 0):
            return None
        scale, offset, mean, variance = known
        factor = scale / np.sqrt(variance + op.epsilon.data)
        if not _are_finite(factor, offset - mean * factor):
            return None
        scaled = b.add(tf.MulOp, op.input, b.like(op.input, factor))
        return b.add(tf.AddV2Op, scaled, b.like(op.input, offset - mean * factor))


class InvertConstant(Rule):
    """`x - c` becomes `x + -c`, and `x / c` becomes `x * (1 / c)`."""

    def rewrite(self, op: tf.SubOp | tf.DivOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op) or (constant := constant_value(op.rhs)) is None:
            return None
        if isinstance(op, tf.SubOp):
            return b.add(tf.AddV2Op, op.lhs, b.like(op.lhs, -constant), activation=op.activation)
        # A quotient that was whole must stay whole where it is rounded next.
        if any(isinstance(use.operation, _ROUNDING) for use in op.output.uses):
            return None
        if not np.all((np.abs(constant) > 1e-30) & (np.abs(constant) < 1e30)):
            return None
        return b.add(tf.MulOp, op.lhs, b.like(op.lhs, 1 / constant), activation=op.activation)


class FoldAddIntoBias(Rule):
    """
    `layer(x) + c` adds `c` to the bias, if only its channels vary and no activation is between.
    """

    def rewrite(self, op: tf.AddV2Op, b: TFBuilder) -> SSAValue | None:
        found = _per_channel(op)
        layer = found and sole_producer(found[0], tf.WeightedOp)
        if (
            not found
            or not layer
            or (bias := _bias(layer)) is None
            or not _are_finite(bias + found[1])
        ):
            return None
        bias = b.like(op.output, bias + found[1])
        return b.activate(b.rebuild(layer, layer.input, layer.weights, bias), op.activation.data)


class TakeQuantizedBias(Rule):
    """`layer(x) + dequantize(c)` makes that the bias, and so keeps it quantised."""

    def rewrite(self, op: tf.AddV2Op, b: TFBuilder) -> SSAValue | None:
        for value, bias in either_order(op):
            layer = sole_producer(value, tf.WeightedOp)
            if not is_float(op) or layer is None or layer.bias is not None:
                continue
            is_quantized = isinstance(bias.owner, tf.DequantizeOp) and is_weights(bias)
            if is_quantized and shape_of(bias) == shape_of(value)[-1:]:
                biased = b.rebuild(layer, layer.input, layer.weights, bias)
                return b.activate(biased, op.activation.data)
        return None


class FoldMulIntoWeights(Rule):
    """
    `layer(x) * c` scales each output channel's weights and bias, and `c - layer(x)` negates them.
    """

    def rewrite(self, op: tf.MulOp | tf.SubOp, b: TFBuilder) -> SSAValue | None:
        found = _per_channel(op)
        if not found or not (layer := sole_producer(found[0], tf.WeightedOp)):
            return None
        weights, bias = constant_value(layer.weights), _bias(layer)
        if weights is None or bias is None or (isinstance(op, tf.SubOp) and found[0] is op.lhs):
            return None
        factor, offset = (found[1], 0) if isinstance(op, tf.MulOp) else (-1, found[1])
        if not _are_finite(weights := weights * factor, bias := bias * factor + offset):
            return None
        operands = layer.input, b.like(op.output, weights), b.like(op.output, bias)
        return b.activate(b.rebuild(layer, *operands), op.activation.data)


class FoldInputMulIntoWeights(Rule):
    """`layer(x * c)` scales the weights of each input channel."""

    def rewrite(self, op: tf.WeightedOp, b: TFBuilder) -> SSAValue | None:
        product, weights = sole_producer(op.input, tf.MulOp), constant_value(op.weights)
        if product is None or weights is None or not (found := _per_channel(product)):
            return None
        weights = times_inputs(weights, found[1])
        return (
            b.rebuild(op, found[0], b.like(op.output, weights), op.bias)
            if _are_finite(weights)
            else None
        )


class MatMulToFullyConnected(Rule):
    """A product with a constant matrix becomes a fully connected layer, which can take a bias."""

    def rewrite(self, op: tf.MatMulOp, b: TFBuilder) -> SSAValue | None:
        shape = shape_of(op.rhs)
        if not is_float(op) or not is_weights(op.rhs) or not all(shape):
            return None
        if set(shape[:-2]) - {1} or len(shape) > len(shape_of(op.lhs)):
            return None
        weights = b.reshape(op.rhs, shape[-2:])
        return b.add(tf.FullyConnectedOp, op.lhs, weights, None, activation=op.activation)
