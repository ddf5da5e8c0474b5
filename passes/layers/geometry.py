"""The loops over a box of an op's result."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ...dialects import npu
from ...dialects.attributes import Shape
from ...dialects.npu.regions import Box, Reach
from ..kernels.kernel import Axis
from .launches import advanced, scaled


def box_axes(box: Box, reaches: Sequence[Sequence[Reach]], strides: Sequence[Shape]) -> list[Axis]:
    """
    For each axis of the box, how a step moves each operand and then the result. Along the last
    axis, a step is a granule for an operand that has one.
    """
    *operands, result = strides
    axes: list[Axis] = []
    for axis, span in enumerate(box):
        steps = [
            sum(r.stride * stride for r, stride in zip(reach, own, strict=True) if r.axis == axis)
            for reach, own in zip(reaches, operands, strict=True)
        ]
        axes.append(Axis(len(span), (*steps, result[axis])))
    return axes


def in_lanes(offsets: Shape, axis: Axis, width: int) -> Iterator[tuple[int, Shape, Axis]]:
    """Splits an axis into runs of `width` and a shorter rest: their lanes, offsets and axis."""
    runs, rest = divmod(axis.times, width)
    if runs:
        yield width, offsets, scaled(axis, width)
    if rest:
        yield rest, advanced(offsets, axis, runs * width), Axis(1, axis.steps)


def alike_windows(span: range, reach: Reach, size: int) -> Iterator[tuple[range, range, int]]:
    """
    Splits a span of results into runs whose windows have the same taps inside an input of this
    size. Gives the run from the span's start, its taps, and the first tap's place in the box.
    """

    def taps(index: int) -> range:
        start = index * reach.stride - reach.offset
        return range(max(-start, 0), min(reach.extent, size - start))

    origin = max(span.start * reach.stride - reach.offset, 0)
    for inside, run in groupby(span, taps):
        indices = list(run)
        first = indices[0] * reach.stride - reach.offset + inside.start
        yield range(indices[0] - span.start, indices[-1] + 1 - span.start), inside, first - origin


def weight_blocks(
    op: npu.ProductOp, channels: int, input_step: int, offsets: Shape = (0, 0, 0)
) -> Iterator[tuple[int, Shape, Axis]]:
    """The whole blocks and a last partial one: their lanes, offsets and axis."""
    axis = Axis(channels // op.block, (input_step, op.block_bytes, op.block))
    if axis.times:
        yield op.block, offsets, axis
    if rest := channels % op.block:
        yield rest, advanced(offsets, axis, axis.times), Axis(1, axis.steps)
