"""Which kernels compute a box of each `npu` op, and how the cores share them."""

from collections.abc import Sequence
from functools import singledispatch
from itertools import product

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box
from ..kernels.elementwise import Add, LookUp, TableAdd
from ..kernels.kernel import Axis, Body
from ..kernels.softmax import Softmax
from ..kernels.windows import AvgPool, MaxPool
from .copies import launch_pad
from .geometry import alike_windows, box_axes, in_lanes
from .launches import Launch, share
from .products import launch_convolution, launch_depthwise, launch_matvec


@singledispatch
def launches_for(op: npu.ComputeOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """`strides` are each operand's in L1, and then the result's. No two launches overlap."""
    raise NotImplementedError(op.name)


for _function in launch_convolution, launch_depthwise, launch_matvec, launch_pad:
    launches_for.register(_function)


def _each_element(
    body: Body, cycles: int, op: npu.ComputeOp, box: Box, strides: Sequence[Shape]
) -> list[Launch]:
    return share(body, cycles, (0,) * len(strides), box_axes(box, op.reaches(), strides))


@launches_for.register
def _(op: npu.AddOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    return _each_element(Add(op.terms.get_values(), op.limits.get_values()), 8, op, box, strides)


@launches_for.register
def _(op: npu.TableAddOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    return _each_element(TableAdd(), 38, op, box, strides)


@launches_for.register
def _(op: npu.LookUpOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    return _each_element(LookUp(), 5, op, box, strides)


@launches_for.register
def _(op: npu.SoftmaxOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    body = Softmax(len(box[-1]))
    return _each_element(body, body.cycles, op, (*box[:-1], range(1)), strides)


@launches_for.register
def _(op: npu.PoolOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    """Windows that hang over the edge get kernels for their smaller size."""
    kind = AvgPool if isinstance(op, npu.AvgPoolOp) else MaxPool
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
