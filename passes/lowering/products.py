"""Lowers convolutions and fully connected layers."""

from math import gcd, prod

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu, tf
from ...dialects.attributes import Array, integer, ints, shape_of
from ...dialects.windows import Window
from ...interpreter.quantized import quantization
from .context import Lowering
from .weights import constant_weights, pack

_LONG_VECTOR = 4096
"""Past this length a block has one channel, so that the smallest tile stays small."""


def lower_fully_connected(op: tf.FullyConnectedOp, lowering: Lowering) -> SSAValue:
    *rows, depth = shape_of(op.input)
    input = lowering.operand(op.input, None if prod(rows) == 1 else (1, 1, prod(rows), depth))
    return _product(op, lowering, input, constant_weights(op)[None, None], Window((1, 1), (1, 1)))


def lower_convolution(op: tf.ConvolutionOp, lowering: Lowering) -> SSAValue:
    input, weights, window = lowering.operand(op.input), constant_weights(op), op.window
    if (
        weights.shape == (3, 3, 1, shape_of(input)[3])
        and window.dilations == (1, 1)
        and window.strides[0] <= 2
        and max(window.padding[2:]) < 3
    ):
        return _depthwise(op, lowering, input, weights)
    return _product(op, lowering, input, weights, window)


def _depthwise(
    op: tf.ConvolutionOp, lowering: Lowering, input: SSAValue, weights: Array
) -> SSAValue:
    window, zero = op.window, quantization(op.input).zero_point
    rows = weights[:, :, 0].transpose(2, 0, 1).copy()
    for lane, taps in enumerate(npu.DepthwiseOp.TAPS):
        rows[lane::2] = rows[lane::2, :, taps]
    packed, form = pack(op, rows, 2)
    # Padded rows leave a producer's pixels adjacent, as padded columns would not.
    return lowering.compute(
        npu.DepthwiseOp,
        lowering.pad(input, [(0, 0), window.padding[:2], (0, 0), (0, 0)], zero),
        lowering.constant(packed),
        strides=ints(window.strides),
        padding=ints(window.padding[2:]),
        value=integer(zero),
        form=npu.FormAttr(form),
    )


def _product(
    op: tf.WeightedOp, lowering: Lowering, input: SSAValue, weights: Array, window: Window
) -> SSAValue:
    *pixels, depth = shape_of(input)
    channels = weights.shape[3]
    if weights.shape[:3] == (1, 1, depth) and prod(pixels) == 1 and not any(window.padding):
        return _matvec(op, lowering, input, weights[0, 0])

    widths, groups = [*window.pad_widths], None
    if weights.shape[2] < depth:
        weights, groups = _merge_groups(weights, depth // weights.shape[2])
        # The last group may be partial. A kernel reads all of it, but only a word comes for free.
        widths[3] = 0, -depth % groups[0] if groups and groups[0] > 4 else 0
    length = npu.Conv2DOp.runs_of(window, weights.shape[2], groups is not None)[2]
    packed, form = pack(op, weights.transpose(3, 0, 1, 2).reshape(channels, -1, length), 4)
    return lowering.compute(
        npu.Conv2DOp,
        lowering.pad(input, widths, quantization(op.input).zero_point),
        lowering.constant(packed),
        channels=integer(channels),
        ksize=ints(window.size),
        strides=ints(window.strides),
        dilations=ints(window.dilations),
        groups=groups and ints(groups),
        form=npu.FormAttr(form),
    )


def _merge_groups(weights: Array, count: int) -> tuple[Array, tuple[int, int] | None]:
    """Joins groups until their outputs fill whole blocks, with zero weights across them."""
    height, width, depth, channels = weights.shape
    outputs = channels // count
    joined = min(4 // gcd(outputs, 4), count)
    merged = np.zeros((height, width, joined, depth, channels), np.int8)
    places = np.array([channel // outputs % joined for channel in range(channels)])
    for place in range(joined):
        merged[:, :, place][..., places == place] = weights[..., places == place]
    groups = (joined * depth, joined * outputs) if joined < count else None
    return merged.reshape(height, width, -1, channels), groups


def _matvec(op: tf.WeightedOp, lowering: Lowering, input: SSAValue, weights: Array) -> SSAValue:
    """Transfers bound its time, so it takes the form with the fewest bytes of constants."""
    depth, channels = weights.shape
    lanes = 4 if depth <= _LONG_VECTOR else 1
    packed, form = pack(op, weights.T[:, None], lanes, general=True)
    words = np.full((len(packed), 1), -(-depth // 4), "<i4").view(np.int8)
    return lowering.compute(
        npu.MatVecOp,
        input,
        lowering.constant(np.hstack([words, packed])),
        channels=integer(channels),
        lanes=integer(lanes),
        form=npu.FormAttr(form),
    )
