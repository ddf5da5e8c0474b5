"""Lowers convolutions and fully connected layers."""

from dataclasses import replace
from itertools import repeat
from math import gcd, prod

import numpy as np
from xdsl.ir import SSAValue

from ...chip import GAP8
from ...dialects import npu, tf
from ...dialects.attributes import Array, Property, Shape, shape_of
from ...dialects.npu.regions import ceil_div
from ...dialects.windows import Window
from ...interpreter.fixed_point import wrap
from .context import BYTES, Lowering
from .depthwise import lower_depthwise
from .vectors import lower_vector
from .weights import Weighted, as_terms, in_pieces, interleaved

_LONGEST_PATCH, _PATCH_CYCLES = 48, 1500
"""In words; and what the code, the launches and the barriers of one more op cost."""
_SHORT_RUN, _MOST_LISTED = 8, 3
"""The words that may stay in registers, and the repeats that are worth kernels of their own."""
_SMALL_IMAGE = 4096
_MOST_TABLES = 4
_BLOCKS_IN_A_ROW = 8
"""How many blocks a core is taken to compute for the same pixels."""


def lower_fully_connected(op: tf.FullyConnectedOp, lowering: Lowering) -> SSAValue:
    *rows, depth = shape_of(op.input)
    input = lowering.operand(op.input, (1, 1, prod(rows), depth))
    return _product(Weighted.of(op), lowering, input, Window((1, 1), (1, 1)))


def lower_convolution(op: tf.ConvolutionOp, lowering: Lowering) -> SSAValue:
    input = lowering.operand(op.input)
    layer, window = _trimmed(Weighted.of(op), op.window, shape_of(input))
    if layer.weights.shape[:3] == (1, 1, 1) and not any(window.padding):
        channels = len(layer.bias)
        if shape_of(input)[3] in (1, channels) and channels <= _MOST_TABLES:
            return _by_tables(layer, lowering, input, window)
    return lower_depthwise(layer, lowering, input, window) or _product(
        layer, lowering, input, window
    )


def _trimmed(layer: Weighted, window: Window, shape: Shape) -> tuple[Weighted, Window]:
    """Without the outer taps that only ever see padding, as on an image smaller than the window."""
    results, weights, padding = window.output_shape(shape, 1), layer.weights, list(window.padding)
    for axis, (stride, gap) in enumerate(zip(window.strides, window.dilations, strict=True)):
        (before, after), last = window.pad_widths[1 + axis], (results[1 + axis] - 1) * stride
        first = max(before - last, 0) // gap
        beyond = min(max(window.extent[axis] - before - shape[1 + axis], 0), after) // gap
        if first + beyond < window.size[axis]:
            weights = weights.take(range(first, window.size[axis] - beyond), axis)
            padding[2 * axis : 2 * axis + 2] = before - first * gap, after - beyond * gap
    return replace(layer, weights=weights), replace(
        window, size=weights.shape[:2], padding=tuple(padding)
    )


def lower_transposed_convolution(op: tf.Conv2DTransposeOp, lowering: Lowering) -> SSAValue:
    """A convolution computes each place within a stride as channels, which are then spread out."""
    layer, window, crops = Weighted.of(op), op.window, op.crops.get_values()
    (batch, *sizes, inputs), (_, *wanted, channels) = shape_of(op.input), shape_of(op.output)
    (down, across), depth = window.strides, layer.weights.shape[2]
    groups = inputs // depth
    taps = tuple(map(ceil_div, window.extent, window.strides))

    spread = np.zeros((taps[0] * down, taps[1] * across, depth, channels), np.int16)
    spread[:: window.dilations[0], :: window.dilations[1]][: window.size[0], : window.size[1]] = (
        layer.weights
    )
    by_place = spread.reshape(taps[0], down, taps[1], across, depth, groups, -1)[::-1, :, ::-1]
    weights = by_place.transpose(0, 2, 4, 5, 1, 3, 6).reshape(*taps, depth, -1)
    sources = np.tile(np.arange(channels).reshape(groups, -1), down * across).ravel()

    padding: list[int] = []
    spans: list[range] = []
    for size, count, stride, crop, length in zip(
        sizes, taps, window.strides, crops[::2], wanted, strict=True
    ):
        extra = ceil_div(max(-crop, 0), stride)
        padding += count - 1 + extra, max(ceil_div(crop + length, stride) - size, 0)
        spans.append(range(crop + extra * stride, crop + extra * stride + length))
    layer = layer.with_channels(weights, sources)
    y = _product(
        layer, lowering, lowering.operand(op.input), Window(taps, (1, 1), padding=tuple(padding))
    )
    _, height, width, _ = shape_of(y)
    y = lowering.reshape(y, (batch, height, width, groups, down, across, channels // groups))
    y = lowering.transpose(y, (0, 1, 4, 2, 5, 3, 6))
    y = lowering.reshape(y, (batch, height * down, width * across, channels))
    return lowering.slice(y, [range(batch), *spans, range(channels)])


def _by_tables(layer: Weighted, lowering: Lowering, input: SSAValue, window: Window) -> SSAValue:
    """With one weight for a channel, each result is a function of one byte."""
    input, before = lowering.before_table(input)
    sums = wrap((BYTES[before, None] - layer.zero) * layer.weights.ravel() + layer.bias)
    tables = lowering.constant(layer.requantization.apply(sums).T.astype(np.int8))
    spans = list(map(range, repeat(0), shape_of(input), (1, *window.strides, 1)))
    return lowering.compute(npu.LookUpOp, lowering.slice(input, spans), tables)


def _product(layer: Weighted, lowering: Lowering, input: SSAValue, window: Window) -> SSAValue:
    (*pixels, depth), weights = shape_of(input), layer.weights
    channels = weights.shape[3]
    is_vector = weights.shape[:3] == (1, 1, depth) and prod(pixels) == 1 and not any(window.padding)
    if is_vector and layer.offset is not None and not layer.unsigned:
        return lower_vector(layer, lowering, input)

    # The kernel can read a uint8 port as it is.
    source, before = lowering.before_table(input)
    if np.all(before == np.arange(256) ^ 128) and layer.offset != 128 and not layer.unsigned:
        input, layer = source, replace(layer, zero=layer.zero ^ -128, unsigned=True)

    widths, groups = [*window.pad_widths], None
    if weights.shape[2] == depth and _patches_pay(window, shape_of(input), channels):
        input = _patches(lowering, input, window, layer.zero)
        flat = weights.reshape(1, 1, -1, channels)
        flat = np.pad(flat, ((0, 0), (0, 0), (0, -flat.shape[2] % 4), (0, 0)))
        return _product(replace(layer, weights=flat), lowering, input, Window((1, 1), (1, 1)))
    if weights.shape[2] < depth:
        weights, groups = _merge_groups(weights, depth // weights.shape[2])
        # The last group may be partial. A kernel reads all of it, but only a word comes for free.
        widths[3] = 0, -depth % groups[0] if groups and groups[0] > 4 else 0
    length = npu.Conv2DOp.runs_of(window, weights.shape[2], groups is not None)[2]
    blocks = interleaved(weights.transpose(3, 0, 1, 2).reshape(channels, -1, length), 4)
    blocks, way = _as_bytes(layer, blocks, (groups[1] if groups else channels) / 4)
    packed, form = layer.pack(blocks, 4)
    return lowering.compute(
        npu.Conv2DOp,
        lowering.pad(input, widths, layer.zero),
        lowering.constant(packed),
        channels=channels,
        ksize=window.size,
        strides=window.strides,
        dilations=window.dilations,
        groups=groups,
        form=npu.FormAttr(form),
        unsigned=layer.unsigned,
        **way,
    )


def _patches(lowering: Lowering, input: SSAValue, window: Window, zero: int) -> SSAValue:
    """It pads the columns itself where a padded copy would cost more than kernels for the sides."""
    widths, sides = [*window.pad_widths], (0, 0)
    if max(widths[2]) < window.extent[1] and prod(shape_of(input)) > _SMALL_IMAGE:
        widths[2], sides = sides, widths[2]
    return lowering.compute(
        npu.PatchesOp,
        lowering.pad(input, widths, zero),
        ksize=window.size,
        strides=window.strides,
        dilations=window.dilations,
        padding=sides,
        value=zero * any(sides),
    )


def _patches_pay(window: Window, shape: Shape, channels: int) -> bool:
    """
    Runs of odd lengths waste parts of words and cross banks, which a copy does only once. Costs are
    cycles for a pixel.
    """
    rows, runs, length = npu.Conv2DOp.runs_of(window, shape[3], grouped=False)
    loose, packed = rows * runs * ceil_div(length, 4), ceil_div(rows * runs * length, 4)
    row_bytes = shape[3] * (shape[2] + sum(window.padding[2:]))
    crossing = 1 - gcd(4, shape[3] * window.strides[1], row_bytes * (rows > 1)) / 4
    before = loose * (5.8 + 1.1 * crossing) + 0.6 * (rows - 1)
    # The weights of a short patch stay in registers.
    after = 5.8 * packed - 3.6 * (packed < _SHORT_RUN - 1)
    copy = 3.3 * packed + 2 * (rows * runs - 1) * bool(length % 4)
    saved = (ceil_div(channels, 4) * (before - after) - copy) * prod(window.output_shape(shape, 1))
    return crossing > 0 and packed <= _LONGEST_PATCH and saved / GAP8.cores > _PATCH_CYCLES


def _as_bytes(layer: Weighted, blocks: Array, alike: float) -> tuple[Array, dict[str, Property]]:
    """
    The cheapest way to hold weights of nine bits, and the property that names it. `alike` blocks
    read the same input. Costs are cycles for a tile of five pixels.
    """
    if layer.passes == 1:
        return blocks, {}
    _, runs, length, _, _ = blocks.shape
    is_wide = ((blocks < -128) | (blocks > 127)).any(axis=(3, 4))
    wide = is_wide.sum(axis=(1, 2))
    by_offset = 14 + 10 * runs * length / min(alike, _BLOCKS_IN_A_ROW)
    is_listed = runs == 1 and length <= _SHORT_RUN and wide.sum() <= _MOST_LISTED
    by_repeats = (0 if is_listed else 8 * runs + 6) + 36 * wide.mean()
    is_compact = wide.max() <= 3 + runs * length // 16
    if layer.passes == 2 and is_compact and (by_repeats < by_offset or layer.offset is None):
        places = np.argwhere(is_wide)[:, ::2].ravel().tolist() if is_listed else None
        return in_pieces(blocks, int(wide.max())), {"repeats": int(wide.max()), "repeated": places}
    if layer.offset is not None:
        return blocks - layer.offset, {"offset": layer.offset}
    return np.hstack(as_terms(blocks, layer.passes)), {"passes": layer.passes}


def _merge_groups(weights: Array, count: int) -> tuple[Array, tuple[int, int] | None]:
    """Joins groups until their outputs fill whole blocks, with zero weights across them."""
    height, width, depth, channels = weights.shape
    outputs = channels // count
    joined = min(4 // gcd(outputs, 4), count)
    merged = np.zeros((height, width, joined, depth, channels), weights.dtype)
    places = np.array([channel // outputs % joined for channel in range(channels)])
    for place in range(joined):
        merged[:, :, place][..., places == place] = weights[..., places == place]
    groups = (joined * depth, joined * outputs) if joined < count else None
    return merged.reshape(height, width, -1, channels), groups
