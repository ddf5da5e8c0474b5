"""The launches of ops with weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, ceil_div
from ..kernels.kernel import Axis
from ..kernels.matmul import MatMul, MatVec
from ..kernels.windows import Depthwise
from .geometry import alike_windows, box_axes
from .launches import Launch, advanced, merged, scaled, share, total_cycles

_COLD_CYCLES = 4
"""Of an instruction that is not in the cache yet."""


def _blocks(
    op: npu.ProductOp, channels: int, input_step: int, offsets: Shape = (0, 0, 0)
) -> Iterator[tuple[int, Shape, Axis]]:
    """The whole blocks and a last partial one: their lanes, offsets and axis."""
    axis = Axis(channels // op.block, (input_step, op.block_bytes, op.block))
    if axis.times:
        yield op.block, offsets, axis
    if rest := channels % op.block:
        yield rest, advanced(offsets, axis, axis.times), Axis(1, axis.steps)


def launch_matvec(op: npu.MatVecOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    launches: list[Launch] = []
    for lanes, offsets, axis in _blocks(op, len(box[-1]), 0):
        body = MatVec(op.form.data, op.block, lanes)
        launches += share(body, body.cycles(op.words), offsets, [axis])
    return launches


def launch_depthwise(op: npu.DepthwiseOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    reaches = op.reaches()
    images, rows, columns, _ = box_axes(box, reaches, strides)
    (_, row_step, column_step, _), value = strides[0], op.value.value.data
    launches: list[Launch] = []
    for run, taps, first in alike_windows(box[2], reaches[0][2], shape_of(op.input)[2]):
        start = first * column_step, 0, run.start * columns.steps[2]
        for lanes, offsets, pairs in _blocks(op, len(box[3]), op.block, start):
            options: list[list[Launch]] = []
            # Shorter columns are more items to share, but each starts its window anew.
            for height in (n for n in range(rows.times, 0, -1) if rows.times % n == 0):
                body = Depthwise(
                    op.form.data,
                    lanes,
                    height,
                    op.window.strides[0],
                    row_step,
                    column_step,
                    rows.steps[2],
                    tuple(taps),
                    value * (len(taps) < 3),
                )
                axes = images, scaled(rows, height), Axis(len(run), columns.steps), pairs
                options.append(share(body, body.cycles, offsets, axes))
            launches += min(options, key=total_cycles)
    return launches


def launch_convolution(op: npu.Conv2DOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    *pixels, channels = box_axes(box, op.reaches(), strides)
    (rows, runs, length), (row_gap, column_gap) = op.runs, op.window.dilations
    window = merged(
        [
            Axis(op.passes.value.data, (0,)),
            Axis(rows, (row_gap * strides[0][1],)),
            Axis(runs, (column_gap * strides[0][2],)),
            Axis(ceil_div(length, 4), (4,)),
        ]
    )
    counts, steps = tuple(axis.times for axis in window), tuple(axis.steps[0] for axis in window)

    group = op.granule if op.groups else channels.times
    groups = Axis(channels.times // group, (*channels.steps[:2], group))
    parts = [(groups, (0, 0, 0), group)]
    parts += [
        (Axis(1, groups.steps), advanced((0, 0, 0), groups, groups.times), channels.times % group)
    ]
    launches: list[Launch] = []
    for outer, start, count in parts:
        for lanes, offsets, blocks in _blocks(op, count * bool(outer.times), 0, start):
            body = MatMul(op.form.data, lanes, 1, 0, 0, counts, steps)
            launches += _best_tiles(body, offsets, merged(pixels), (outer, blocks), True)
    return launches


@lru_cache(maxsize=4096)
def _best_tiles(
    body: MatMul, offsets: Shape, pixels: tuple[Axis, ...], channels: tuple[Axis, ...], rest: bool
) -> list[Launch]:
    """Chooses how many pixels a body takes, and along which axis. `rest` allows a remainder."""
    options = [share(body, body.cycles, offsets, (*pixels, *channels))]
    for index, axis in enumerate(pixels):
        before, after = pixels[:index], pixels[index + 1 :]
        for width in range(2, min(MatMul.most_pixels(body.form), axis.times) + 1):
            left = axis.times % width
            if left and not rest:
                continue
            wide = replace(body, pixels=width, input_step=axis.steps[0], output_step=axis.steps[2])
            option = share(
                wide, wide.cycles, offsets, (*before, scaled(axis, width), *after, *channels)
            )
            if left:
                others = merged((*before, Axis(left, axis.steps), *after))
                start = advanced(offsets, axis, axis.times - left)
                option += _best_tiles(body, start, others, channels, False)
            options.append(option)
    return min(options, key=_cold_cycles)


def _cold_cycles(launches: list[Launch]) -> int:
    bodies = [launch.kernel.body for launch in launches]
    code = sum(body.instructions for body in bodies if isinstance(body, MatMul))
    return total_cycles(launches) + _COLD_CYCLES * code
