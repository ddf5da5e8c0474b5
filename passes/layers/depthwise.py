"""The launches of depthwise convolutions."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import gcd

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, Reach, ceil_div
from ..kernels.depthwise import Depthwise
from ..kernels.kernel import Axis, Body
from .geometry import alike_windows, box_axes, weight_blocks
from .launches import Launch, Traffic, cold_cycles, scaled, share

_BANK_BYTES = 4 * GAP8.l1_banks


def _slides(
    span: range, reach: Reach, size: int, parts: int
) -> Iterator[tuple[range, int, Shape, int]]:
    """
    Cuts a span of results into slides. Gives runs of equal ones: their starts from the span's, the
    results and the padding of each, and the first line's place in the box.
    """

    def kind(start: int) -> tuple[int, Shape]:
        count, first = min(length, span.stop - start), start * reach.stride - reach.offset
        end = first + (count - 1) * reach.stride + reach.extent
        return count, (max(-first, 0), max(end - size, 0))

    length, origin = ceil_div(len(span), parts), max(span.start * reach.stride - reach.offset, 0)
    for (count, padding), run in groupby(span[::length], kind):
        starts = [start - span.start for start in run]
        line = (span.start + starts[0]) * reach.stride - reach.offset + padding[0] - origin
        yield range(starts[0], starts[-1] + 1, length), count, padding, line


def _over_banks(
    body: Body, cycles: int, offsets: Shape, axes: Sequence[Axis], channels: Axis, traffic: Traffic
) -> list[Launch]:
    """Cores whose channels lie whole rows of banks apart collide, so it may deal them out finer."""
    options = [share(body, cycles, offsets, (*axes, channels), traffic)]
    width = traffic.period // max(channels.steps[0], 1)
    if width > 1 and channels.times > width and channels.times % width == 0:
        dealt = Axis(width, channels.steps), *axes, scaled(channels, width)
        options.append(share(body, cycles, offsets, dealt, traffic))
    return min(options, key=cold_cycles)


def _in_parts(items: int, results: int) -> Sequence[int]:
    """Shorter slides are more items to share, but each starts its window anew."""
    return [n for n in (1, 2, 4, 8) if n == 1 or (n * items <= 4 * GAP8.cores and n <= results)]


def launch_depthwise(op: npu.DepthwiseOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    (reaches, _), axes = op.reaches(), box_axes(box, op.reaches(), strides)
    along, beside = (1, 2) if op.across is None else (2, 1)
    shape, steps = shape_of(op.input), strides[0]
    period = max(gcd(_BANK_BYTES, steps[1], steps[2]), 4)

    def cut_into(parts: int) -> Iterator[Launch]:
        for run, taps, tap in alike_windows(box[beside], reaches[beside], shape[beside]):
            for starts, count, padding, line in _slides(
                box[along], reaches[along], shape[along], parts
            ):
                output = run.start * axes[beside].steps[2] + starts.start * axes[along].steps[2]
                start = tap * steps[beside] + line * steps[along], 0, output
                slides = Axis(len(starts), scaled(axes[along], starts.step).steps)
                items = axes[0], Axis(len(run), axes[beside].steps), slides
                for lanes, offsets, pairs in weight_blocks(op, len(box[3]), op.block, start):
                    body = Depthwise(
                        op.form.data,
                        lanes,
                        count,
                        reaches[along].stride,
                        steps[along],
                        steps[beside],
                        axes[along].steps[2],
                        tuple(taps),
                        op.value.value.data * (len(taps) < 3 or any(padding)),
                        padding,
                        op.offset.value.data,
                        op.doubles is not None,
                    )
                    traffic = Traffic((3 * body.stride + 1) / body.result_cycles, period)
                    yield from _over_banks(body, body.cycles, offsets, items, pairs, traffic)

    items = len(box[0]) * len(box[beside]) * ceil_div(len(box[3]), op.block)
    return min((list(cut_into(n)) for n in _in_parts(items, len(box[along]))), key=cold_cycles)
