"""Lowers the depthwise convolutions that have a kernel of their own."""

from math import inf, prod

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Array, shape_of
from ...dialects.npu.depthwise import can_slide
from ...dialects.windows import Window
from .context import Lowering
from .weights import Weighted, as_terms, interleaved


def lower_depthwise(
    layer: Weighted, lowering: Lowering, input: SSAValue, window: Window
) -> SSAValue | None:
    """None for what is faster as an ordinary or a grouped convolution."""
    (*_, group, channels), depth = layer.weights.shape, shape_of(input)[3]
    if group > 1 or layer.offset is None or (depth == 1 and channels > 1):
        return None
    _, *lengths, _ = window.output_shape(shape_of(input), channels)
    if window.size == (3, 3) and channels == depth:
        # Along rows, one kernel serves any number of them. Only slim images go down columns.
        across = window.strides[1] <= 2 and can_slide(window, 1)
        down = window.strides[0] <= 2 and window.dilations == (1, 1) and max(window.padding[2:]) < 3
        if across or down:
            across &= not down or lengths[1] >= min(lengths[0], 3)
            return _three_by_three(layer, lowering, input, window, across)
    cycles = {
        axis: _sliding_cycles(window, axis, lengths[axis], bool(layer.offset)) for axis in (1, 0)
    }
    axis = min(cycles, key=cycles.__getitem__)
    grouped = (1.5 + 2.5 * bool(layer.offset) * depth / channels / 4) * prod(window.size) + 1
    return _channelwise(layer, lowering, input, window, axis) if cycles[axis] < grouped else None


def _sliding_cycles(window: Window, axis: int, length: int, has_offset: bool) -> float:
    """For each result, without its requantisation."""
    along, beside = window.size[axis], window.size[1 - axis]
    held, words = npu.ChannelwiseOp.words_of(along)
    most = npu.ChannelwiseOp.MOST_HELD
    if not can_slide(window, axis) or beside * held > most:
        return inf
    lines = min(window.strides[axis], along) + along / 2 * window.dilations[axis] / length
    products = words * (1 + (beside * (held + words) > most)) + held * has_offset
    # Going down, the kernel depends on the rows of a tile.
    return beside * (lines * (1 + held) + products) * (1.2, 1)[axis]


def _channelwise(
    layer: Weighted, lowering: Lowering, input: SSAValue, window: Window, axis: int
) -> SSAValue:
    lines = layer.weights[:, :, 0].transpose(2, 1 - axis, axis)
    offset, taps = layer.offset or 0, lines.shape[2]
    lines = np.pad(lines, ((0, 0), (0, 0), (0 if taps % 4 == 1 else -taps % 4, 0))) - offset
    packed, form = layer.pack(interleaved(lines, 1), 1)
    widths = [*window.pad_widths]
    padding, widths[1 + axis] = widths[1 + axis], (0, 0)
    return lowering.compute(
        npu.ChannelwiseOp,
        lowering.pad(input, widths, layer.zero),
        lowering.constant(packed),
        ksize=window.size,
        strides=window.strides,
        dilations=window.dilations,
        padding=padding,
        value=layer.zero,
        multiplier=len(lines) // shape_of(input)[3],
        across=bool(axis),
        offset=offset,
        form=npu.FormAttr(form),
    )


def _three_by_three(
    layer: Weighted, lowering: Lowering, input: SSAValue, window: Window, across: bool
) -> SSAValue:
    lines = layer.weights[:, :, 0].transpose((2, 1, 0) if across else (2, 0, 1)).copy()
    doubled = _with_doubled_tap(lines) if layer.passes == 2 else None
    offset = layer.offset or 0 if doubled is None else 0
    for lane, taps in enumerate(npu.DepthwiseOp.TAPS):
        lines[lane::2] = lines[lane::2, :, taps] - offset
    packed, form = layer.pack(interleaved(lines if doubled is None else doubled, 2), 2)
    # Padded rows leave a producer's pixels adjacent, as padded columns would not.
    return lowering.compute(
        npu.DepthwiseOp,
        lowering.pad(input, [(0, 0), window.padding[:2], (0, 0), (0, 0)], layer.zero),
        lowering.constant(packed),
        strides=window.strides,
        padding=window.padding[2:],
        value=layer.zero,
        dilations=window.dilations,
        across=across,
        offset=offset,
        doubles=doubled is not None,
        form=npu.FormAttr(form),
    )


def _with_doubled_tap(lines: Array) -> Array | None:
    """Each channel's four words, unless one has wide weights at more than one tap of its lines."""
    first, second = as_terms(lines, 2)
    wide = np.any(second, axis=1)
    if wide.sum(axis=1).max() > 1:
        return None
    taps = np.column_stack([np.tile(range(3), (len(lines), 1)), wide.argmax(axis=1)])
    orders = np.take(npu.DepthwiseOp.BYTES, taps) + np.arange(len(lines))[:, None] % 2
    return np.hstack([np.dstack([first, second.sum(axis=2)]), orders[:, None]])
