"""Rules that move a pad into the window that slides over it."""

from dataclasses import replace

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import element_of, shape_of
from ...dialects.quant import UniformType
from ...dialects.windows import Window
from ...interpreter.builder import TFBuilder
from ...interpreter.meaning import quantize
from .matching import has_pool, is_float, is_never_negative, keeps_type, sole_producer
from .rule import Rule


def _widened(op: tf.ConvolutionOp | tf.PoolOp) -> tuple[tf.PadOp, Window] | None:
    """The pad of the height and width before an op, and the op's window with that added."""
    pad = sole_producer(op.input, tf.PadOp)
    if pad is None or not keeps_type(pad) or any(pad.widths[0] + pad.widths[3]):
        return None
    if not all(shape_of(pad.input)):
        return None
    sums = zip(op.window.padding, pad.widths[1] + pad.widths[2], strict=True)
    return pad, replace(op.window, padding=tuple(map(sum, sums)))


def _holds_lowest(pad: tf.PadOp) -> bool:
    value, type = pad.value.data, element_of(pad.output)
    if isinstance(type, UniformType):
        return quantize(pad.output, value).item() == type.limits[0]
    return is_float(pad) and value <= float(np.finfo(np.float32).min)


class FoldPadIntoConvolution(Rule):
    """A pad of the height and width with real zeros adds to a convolution's own padding."""

    def rewrite(self, op: tf.ConvolutionOp, b: TFBuilder) -> SSAValue | None:
        if not (found := _widened(op)) or found[0].value.data != 0:
            return None
        return b.rebuild(op, found[0].input, op.weights, op.bias, padding=found[1].padding)


class FoldPadIntoMaxPool(Rule):
    """A pad becomes padding if it holds the lowest value, or zeros around what is not negative."""

    def rewrite(self, op: tf.MaxPoolOp, b: TFBuilder) -> SSAValue | None:
        if not (found := _widened(op)) or not found[1].always_sees_input:
            return None
        pad, window = found
        if not (_holds_lowest(pad) or (pad.value.data <= 0 and is_never_negative(pad.input))):
            return None
        return b.rebuild(op, pad.input, padding=window.padding)


class FoldPadIntoAvgPool(Rule):
    """A pad with zeros becomes padding that counts, unless the pool has some that doesn't."""

    def rewrite(self, op: tf.AvgPoolOp, b: TFBuilder) -> SSAValue | None:
        if not (found := _widened(op)) or not found[1].always_sees_input:
            return None
        pad, window = found
        if pad.value.data != 0 or (any(op.window.padding) and op.count_padding is None):
            return None
        return b.rebuild(op, pad.input, padding=window.padding, count_padding=True)


class FoldBatchesIntoDilation(Rule):
    """`batch_to_space(conv(space_to_batch(x)))` with one block becomes a dilated convolution."""

    def rewrite(self, op: tf.BatchToSpaceNDOp, b: TFBuilder) -> SSAValue | None:
        # A 1-D convolution is a 2-D one of a single row, between reshapes.
        is_1d = len(shape_of(op.input)) == 3
        outer = sole_producer(op.input, tf.ReshapeOp) if is_1d else None
        middle = outer.input if outer else op.input
        conv = middle.owner
        if not isinstance(conv, tf.ConvolutionOp) or not middle.has_one_use() or has_pool(conv):
            return None
        inner = sole_producer(conv.input, tf.ReshapeOp) if is_1d else None
        spread = sole_producer(inner.input if inner else conv.input, tf.SpaceToBatchNDOp)
        if spread is None or spread.block != op.block or len(op.axes) != 2 - is_1d:
            return None
        if conv.window != Window(conv.window.size, (1, 1)) or not (
            keeps_type(op) and keeps_type(spread)
        ):
            return None
        pairs = ((conv.input, spread.output), (middle, op.input))
        if is_1d and any(shape_of(a) != (shape_of(c)[0], 1, *shape_of(c)[1:]) for a, c in pairs):
            return None
        padding = np.subtract(spread.border.get_values(), op.border.get_values()).tolist()
        if min(padding) < 0 or not all(shape_of(op.output)):
            return None
        shape = shape_of(spread.input)
        x = b.reshape(spread.input, (shape[0], 1, *shape[1:]) if is_1d else shape)
        geometry = {"dilations": (1, *op.block.get_values())[-2:], "padding": [0, 0, *padding][-4:]}
        return b.reshape(
            b.rebuild(conv, x, conv.weights, conv.bias, **geometry), shape_of(op.output)
        )
