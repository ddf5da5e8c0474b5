"""Which kernels compute a box of each `npu` op, and how the cores share them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, singledispatch
from itertools import product

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box
from ..kernels.kernel import Axis, Body
from ..kernels.pools import AvgPool, MaxPool
from ..kernels.recurrent import Cell, Gate
from ..kernels.softmax import Softmax, SoftmaxPart
from ..kernels.sums import ArgMax, Dot, Sum
from . import copies, depthwise, elementwise, vectors
from .geometry import alike_windows, box_axes, in_lanes
from .launches import Launch, cold_cycles, share, total_cycles
from .products import launch_convolution


@singledispatch
def launches_for(op: npu.ComputeOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """`strides` are each operand's in L1, and then the result's. No launch needs another."""
    raise NotImplementedError(op.name)


for _rule in (
    *copies.RULES,
    *elementwise.RULES,
    *depthwise.RULES,
    *vectors.RULES,
    launch_convolution,
):
    launches_for.register(_rule)


def _each_element(
    body: Body, cycles: int, op: npu.ComputeOp, box: Box, strides: Sequence[Shape]
) -> list[Launch]:
    return share(body, cycles, (0,) * len(strides), box_axes(box, op.reaches(), strides))


@launches_for.register
def _(op: npu.SoftmaxOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """Too few rows for the cores are shared by their elements."""
    *rows, elements = box_axes(box, op.reaches(), strides)
    whole, part = Softmax(elements.times), SoftmaxPart(elements.times)
    axes = [Axis(n, (steps[0], *steps)) for n, steps in rows]
    parts = share(part, part.cycles, (0,) * 4, [*axes, Axis(elements.times, (0, 1, 0, 1))])
    return min(
        share(whole, whole.cycles, (0,) * 3, rows),
        [replace(launch, operands=(0, 0, 1, 2)) for launch in parts],
        key=total_cycles,
    )


@launches_for.register
def _(op: npu.PoolOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """Windows that hang over the edge get kernels for their smaller size."""
    kind = (
        partial(AvgPool, unsigned=op.unsigned is not None)
        if isinstance(op, npu.AvgPoolOp)
        else MaxPool
    )
    reaches, steps = op.reaches(), strides[0][1:3]
    images, rows, columns, channels = box_axes(box, reaches, strides)
    edges = [alike_windows(box[i], reaches[0][i], shape_of(op.input)[i]) for i in (1, 2)]
    launches: list[Launch] = []
    for (row_run, row_taps, row), (column_run, column_taps, column) in product(*edges):
        start = (
            row * steps[0] + column * steps[1],
            row_run.start * rows.steps[1] + column_run.start * columns.steps[1],
        )
        pixels = images, Axis(len(row_run), rows.steps), Axis(len(column_run), columns.steps)
        for lanes, offsets, words in in_lanes(start, channels, 4):
            body = kind(lanes, (len(row_taps), len(column_taps)), steps, op.limits.get_values())
            launches += share(body, body.cycles, offsets, (*pixels, words))
    return launches


@launches_for.register
def _(op: npu.DotOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    *batches, rows, columns = box_axes(box, op.reaches(), strides)
    words, gaps = shape_of(op.lhs)[-1] // 4, (rows.steps[0], columns.steps[1], rows.steps[3])
    dot = partial(Dot, op.form.data, op.offset.value.data, op.zero_points.get_values(), words)

    def in_tiles(height: int, width: int) -> Iterator[Launch]:
        for count, start, down in in_lanes((0,) * 4, rows, height):
            for lanes, offsets, across in in_lanes(start, columns, width):
                body = dot(count, lanes, gaps)
                yield from share(body, body.cycles, offsets, (*batches, down, across))

    tiles = (1, 1), (1, 4), (2, 4), (3, 4), (4, 4), (4, 1)
    return min((list(in_tiles(*tile)) for tile in tiles), key=cold_cycles)


@launches_for.register
def _(op: npu.ArgMaxOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    body = ArgMax(shape_of(op.input)[1], strides[0][1], op.granule)
    return _each_element(body, 8 + 5 * body.count, op, (*box[:-1], range(1)), strides)


@launches_for.register
def _(op: npu.SumOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    rows, channels = box_axes(box, op.reaches(), strides)
    launches: list[Launch] = []
    for lanes, offsets, words in in_lanes((0, 0, 0), channels, 4):
        body = Sum(op.form.data, op.offset.value.data, lanes, shape_of(op.input)[1], strides[0][1])
        launches += share(body, body.cycles, offsets, (rows, words))
    return launches


@launches_for.register
def _(op: npu.GatesOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    gates = box_axes(box, op.reaches(), strides)[:1]
    return elementwise.by_lanes(partial(Gate, words=op.words), gates)


@launches_for.register
def _(op: npu.CellOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    body = Cell(op.limit.value.data, op.shift.value.data)
    return _each_element(body, 220, op, (box[0], range(1)), strides)
