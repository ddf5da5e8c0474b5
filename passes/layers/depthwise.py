"""The launches of depthwise convolutions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from math import gcd, prod
from typing import NamedTuple

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, Reach, ceil_div, sizes
from ..kernels.channelwise import Channelwise
from ..kernels.depthwise import Depthwise
from ..kernels.kernel import Axis
from .geometry import alike_windows, box_axes, in_lanes, weight_blocks
from .launches import BANK_BYTES, Launch, Traffic, cold_cycles, scaled, share


class _Slides(NamedTuple):
    """Equal slides, side by side along their axis."""

    starts: range
    """Their first results, from the box's."""
    results: int
    padding: Shape
    line: int
    """The place in the box of the first line that the first one reads."""


def _slides(span: range, reach: Reach, size: int, dilation: int, parts: int) -> Iterator[_Slides]:
    """Cuts a span of results into parts. Dilated, it takes those that share their lines instead."""
    length = ceil_div(len(span), parts)
    starts = span[:dilation] if dilation > 1 else span[::length]

    def kind(start: int) -> tuple[int, Shape]:
        count = min(length, len(range(start, span.stop, dilation)))
        first = start * reach.stride - reach.offset
        end = first + (count - 1) * reach.stride * dilation + reach.extent
        return count, (max(ceil_div(-first, dilation), 0), max(ceil_div(end - size, dilation), 0))

    origin = max(span.start * reach.stride - reach.offset, 0)
    for (count, padding), run in groupby(starts, kind):
        first, *_, last = [*run] * 2
        line = first * reach.stride - reach.offset + padding[0] * dilation - origin
        yield _Slides(
            range(first - span.start, last + 1 - span.start, starts.step), count, padding, line
        )


def _over_banks(
    body: Depthwise | Channelwise,
    offsets: Shape,
    axes: Sequence[Axis],
    channels: Axis,
    strides: Shape,
) -> list[Launch]:
    """Cores whose channels lie whole rows of banks apart collide, so it may deal them out finer."""
    traffic = Traffic(body.accesses / body.result_cycles, max(gcd(BANK_BYTES, *strides[1:3]), 4))
    options = [share(body, body.cycles, offsets, (*axes, channels), traffic)]
    width = traffic.period // channels.steps[0]
    if width > 1 and channels.times > width and channels.times % width == 0:
        dealt = Axis(width, channels.steps), *axes, scaled(channels, width)
        options.append(share(body, body.cycles, offsets, dealt, traffic))
    return min(options, key=cold_cycles)


def _in_best_parts(
    op: npu.DepthwiseOp | npu.ChannelwiseOp,
    box: Box,
    strides: Sequence[Shape],
    launch: Callable[[_Slides, Shape, Axis], Iterator[Launch]],
) -> list[Launch]:
    """
    Shorter slides are more items to share, but each starts its window anew. `launch` gets the
    offsets and the axis of each run of them.
    """
    along, reaches = 1 if op.across is None else 2, op.reaches()
    axis, dilation = box_axes(box, reaches, strides)[along], op.window.dilations[along - 1]
    size, items = shape_of(op.input)[along], prod(sizes(box)) // axis.times // op.block

    def cut_into(parts: int) -> Iterator[Launch]:
        for slides in _slides(box[along], reaches[0][along], size, dilation, parts):
            offsets = slides.line * strides[0][along], 0, slides.starts[0] * axis.steps[2]
            yield from launch(
                slides, offsets, Axis(len(slides.starts), scaled(axis, slides.starts.step).steps)
            )

    most = min(4 * GAP8.cores // max(items, 1), axis.times) if dilation == 1 else 1
    return min((list(cut_into(n)) for n in (1, 2, 4, 8) if n <= max(most, 1)), key=cold_cycles)


def _gaps(op: npu.DepthwiseOp | npu.ChannelwiseOp, strides: Sequence[Shape]) -> Shape:
    """Between taps along a slide and across it, and between its results."""
    along, beside = (1, 2) if op.across is None else (2, 1)
    places = (strides[0], along), (strides[0], beside), (strides[2], along)
    return tuple(steps[axis] * op.window.dilations[axis - 1] for steps, axis in places)


def _depthwise(op: npu.DepthwiseOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    beside, reaches = 2 if op.across is None else 1, op.reaches()
    axes, gaps = box_axes(box, reaches, strides), _gaps(op, strides)
    edges = list(alike_windows(box[beside], reaches[0][beside], shape_of(op.input)[beside]))

    def launch(slides: _Slides, offsets: Shape, axis: Axis) -> Iterator[Launch]:
        for run, taps, tap in edges:
            start = (
                offsets[0] + tap * strides[0][beside],
                0,
                offsets[2] + run.start * strides[2][beside],
            )
            items = axes[0], Axis(len(run), axes[beside].steps), axis
            for lanes, first, pairs in weight_blocks(op, len(box[3]), op.block, start):
                body = Depthwise(
                    op.form.data,
                    lanes,
                    slides.results,
                    op.window.strides[2 - beside],
                    *gaps,
                    taps=tuple(taps[:3]),
                    value=op.value.value.data * (len(taps) < 3 or any(slides.padding)),
                    padding=slides.padding,
                    offset=op.offset.value.data,
                    doubles=op.doubles is not None,
                )
                yield from _over_banks(body, first, items, pairs, strides[0])

    return _in_best_parts(op, box, strides, launch)


def _channelwise(op: npu.ChannelwiseOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    beside, order = (2, 1) if op.across is None else (1, -1)
    axes, copies = box_axes(box, op.reaches(), strides), Axis(op.granule, (0, op.block_bytes, 1))
    channels = Axis(len(box[3]) // op.granule, (1, *scaled(copies, op.granule).steps[1:]))
    twin = op.window.strides[beside - 1], axes[beside].steps[2]
    overlap = op.window.dilations[beside - 1] == 1 and twin[0] < op.window.size[beside - 1]
    held = op.words_of(op.window.size[2 - beside])[0] * (op.window.size[beside - 1] + twin[0])
    widths = (1, 2) if overlap and held <= op.MOST_HELD else (1,)

    def launch(slides: _Slides, offsets: Shape, axis: Axis) -> Iterator[Launch]:
        body = Channelwise(
            op.form.data,
            slides.results,
            op.window.strides[2 - beside],
            op.window.size[::order],
            _gaps(op, strides),
            op.value.value.data * any(slides.padding),
            slides.padding,
            op.offset.value.data,
        )

        def in_groups(width: int) -> Iterator[Launch]:
            for lanes, start, lines in in_lanes(offsets, axes[beside], width):
                own = replace(body, twin=twin) if lanes == 2 else body
                yield from _over_banks(
                    own, start, (axes[0], lines, axis, copies), channels, strides[0]
                )

        yield from min((list(in_groups(width)) for width in widths), key=cold_cycles)

    return _in_best_parts(op, box, strides, launch)


RULES = _channelwise, _depthwise
