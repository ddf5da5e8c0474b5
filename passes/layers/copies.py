"""The launches that copy a box, and that fill the border around one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, offset_of, sizes, whole
from ..kernels.kernel import Axis
from ..kernels.movement import Copy, Fill, Gather, Patch, Pick, Run
from ..kernels.resize import Bilinear
from .elementwise import by_lanes
from .geometry import alike_windows, box_axes, in_lanes
from .launches import Launch, Traffic, advanced, as_runs, cold_cycles, share

_LONGEST_RUN = 32
"""Of bytes that one body moves."""


def _by_words(
    body: Callable[[int], Run], shape: Shape, offsets: Shape, *strides: Shape
) -> list[Launch]:
    """Goes by bytes, unless the last stride of each operand is 1."""
    *outer, run = as_runs(shape, *strides)
    options: list[list[Launch]] = []
    for width in (4, 8, *[run.times] * (run.times <= _LONGEST_RUN)):
        options.append(launches := [])
        for lanes, start, words in in_lanes(offsets, run, width):
            own, axes = body(lanes), (*outer, words)
            # A word across two banks takes one more cycle.
            odd = sum(
                any(n % 4 for n in column)
                for column in zip(start, *(a.steps for a in axes if a.times > 1), strict=True)
            )
            launches += share(
                own, own.cycles + odd * (lanes * 3 // 16 + (lanes == 4)), start, axes, Traffic(0.9)
            )
    return min(options, key=cold_cycles)


def fill_around(shape: Shape, strides: Shape, inside: Box, value: int) -> list[Launch]:
    """Launches on one buffer, which fill what lies outside a box."""
    fill, launches = partial(Fill, value=value), list[Launch]()
    if not all(inside):
        return _by_words(fill, shape, (0,), strides)
    for axis, span in enumerate(inside):
        sides = [side for side in (range(span.start), range(span.stop, shape[axis])) if side]
        # Two sides of one size are one launch.
        count = 2 if len(sides) == 2 and len(sides[0]) == len(sides[1]) else 1
        for side in sides[::count]:
            box = *inside[:axis], side, *whole(shape[axis + 1 :])
            steps = span.stop * strides[axis], *strides
            launches += _by_words(fill, (count, *sizes(box)), (offset_of(box, strides),), steps)
    return launches


def _pad(op: npu.PadOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    (source,) = op.operand_boxes(box)
    inside = tuple(
        range(span.start + before - own.start, span.stop + before - own.start)
        for span, (before, _), own in zip(source, op.pairs, box, strict=True)
    )
    fills = fill_around(sizes(box), strides[1], inside, op.value.value.data)
    launches = [replace(launch, operands=(1,)) for launch in fills]
    if all(source):
        launches += _by_words(Copy, sizes(source), (0, offset_of(inside, strides[1])), *strides)
    return launches


def _copy(op: npu.CopyOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    axes = box_axes(box, op.reaches(), strides)
    steps = tuple(axis.steps[0] for axis in axes)
    if as_runs(sizes(box), steps, strides[1])[-1].times == 1:
        return by_lanes(Pick, axes)
    return _by_words(Copy, sizes(box), (0, 0), steps, strides[1])


def _invert(op: npu.InvertOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    return _by_words(partial(Copy, mask=op.mask.value.data), sizes(box), (0, 0), *strides)


def _concat(op: npu.ConcatOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    axis, launches = op.axis.value.data, list[Launch]()
    for index, (source, start) in enumerate(zip(op.operand_boxes(box), op.starts, strict=False)):
        if all(source):
            offsets = 0, (source[axis].start + start - box[axis].start) * strides[-1][axis]
            copies = _by_words(Copy, sizes(source), offsets, strides[index], strides[-1])
            launches += (replace(copy, operands=(index, len(op.inputs))) for copy in copies)
    return launches


def _patches(op: npu.PatchesOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """Windows that hang over a side get kernels of their own."""
    (height, width), (down, across), reaches = op.window.size, op.window.dilations, op.reaches()
    (*_, size, depth), (_, row_step, column_step, _) = shape_of(op.input), strides[0]
    images, rows, columns, _ = box_axes(box, reaches, strides)
    launches: list[Launch] = []
    for run, inside, first in alike_windows(box[2], reaches[0][2], size):
        # Padding lies far below zero, in runs that continue each other as the input's do.
        starts = tuple(
            row * down * row_step + (tap - inside.start) * column_step
            if tap in inside
            else (tap - 2**16) * depth
            for row in range(height)
            for tap in range(0, width * across, across)
        )
        body = _patch(starts, depth, op.value.value.data * (min(starts) < 0))
        offsets = first * column_step, run.start * columns.steps[1]
        axes = images, rows, Axis(len(run), columns.steps)
        launches += share(body, body.cycles, offsets, axes, Traffic(0.9))
    return launches


_patch = lru_cache(maxsize=256)(Patch)
"""A body remembers its words."""


def _gather(op: npu.GatherOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    *outer, last = box_axes(box, op.reaches(), strides)
    return [
        launch
        for lanes, offsets, words in in_lanes((0, 0, 0), last, 4)
        for launch in share(Gather(lanes, strides[0][1]), 7, offsets, (*outer, words))
    ]


def _bilinear(op: npu.BilinearOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """With a slope, the rows lie unevenly far apart, so that each is a launch."""
    reaches = op.reaches()
    images, rows, columns, channels = box_axes(box, reaches, strides)
    body = Bilinear(channels.times, strides[0][1:3], op.unsigned is not None, op.floats is not None)
    if op.slope is None:
        return share(body, body.cycles, (0,) * 4, (images, rows, columns))
    reach, height, launches = reaches[0][1], shape_of(op.input)[1], list[Launch]()
    firsts = [reach.span((box[0], range(row, row + 1)), height).start for row in box[1]]
    for index, first in enumerate(firsts):
        _, *offsets = advanced((0,) * 4, rows, index)
        start = (first - firsts[0]) * strides[0][1], *offsets
        launches += share(body, body.cycles, start, (images, columns))
    return launches


RULES = _bilinear, _concat, _copy, _gather, _invert, _pad, _patches
