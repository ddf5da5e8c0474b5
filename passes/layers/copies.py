"""The launches that copy a box, and that fill the border around one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...dialects import npu
from ...dialects.attributes import Shape
from ...dialects.npu.regions import Box, offset_of, sizes, whole
from ..kernels.elementwise import Bilinear, Copy, Fill, Gather
from ..kernels.kernel import Body
from .geometry import box_axes, in_lanes
from .launches import Launch, as_runs, share


def _by_words(
    body: Callable[[int], Body], cycles: int, shape: Shape, offsets: Shape, *strides: Shape
) -> list[Launch]:
    """Goes by bytes, unless the last stride of each operand is 1."""
    axes = as_runs(shape, *strides)
    return [
        launch
        for lanes, start, words in in_lanes(offsets, axes[-1], 4)
        for launch in share(body(lanes), cycles, start, (*axes[:-1], words))
    ]


def fill_around(shape: Shape, strides: Shape, inside: Box, value: int) -> list[Launch]:
    """Launches on one buffer, which fill what lies outside a box."""
    borders = [whole(shape)]
    if all(inside):
        borders = [
            (*inside[:axis], side, *whole(shape[axis + 1 :]))
            for axis, span in enumerate(inside)
            for side in (range(span.start), range(span.stop, shape[axis]))
            if side
        ]
    return [
        launch
        for box in borders
        for launch in _by_words(
            lambda lanes: Fill(lanes, value), 2, sizes(box), (offset_of(box, strides),), strides
        )
    ]


def launch_pad(op: npu.PadOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    (source,) = op.operand_boxes(box)
    inside = tuple(
        range(span.start + before - own.start, span.stop + before - own.start)
        for span, (before, _), own in zip(source, op.pairs, box, strict=True)
    )
    fills = fill_around(sizes(box), strides[1], inside, op.value.value.data)
    launches = [replace(launch, operands=(1,)) for launch in fills]
    if all(source):
        launches += _by_words(Copy, 3, sizes(source), (0, offset_of(inside, strides[1])), *strides)
    return launches


def launch_copy(op: npu.CopyOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    steps = tuple(axis.steps[0] for axis in box_axes(box, op.reaches(), strides))
    return _by_words(Copy, 3, sizes(box), (0, 0), steps, strides[1])


def launch_concat(op: npu.ConcatOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    axis, launches = op.axis.value.data, list[Launch]()
    for index, (source, start) in enumerate(zip(op.operand_boxes(box), op.starts, strict=False)):
        if all(source):
            offsets = 0, (source[axis].start + start - box[axis].start) * strides[-1][axis]
            copies = _by_words(Copy, 3, sizes(source), offsets, strides[index], strides[-1])
            launches += (replace(copy, operands=(index, len(op.inputs))) for copy in copies)
    return launches


def launch_gather(op: npu.GatherOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    *outer, last = box_axes(box, op.reaches(), strides)
    return [
        launch
        for lanes, offsets, words in in_lanes((0, 0, 0), last, 4)
        for launch in share(Gather(lanes, strides[0][1]), 7, offsets, (*outer, words))
    ]


def launch_bilinear(op: npu.BilinearOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    *pixels, channels = box_axes(box, op.reaches(), strides)
    return share(
        Bilinear(channels.times, strides[0][1:3]), 30 + 17 * channels.times, (0,) * 4, pixels
    )
