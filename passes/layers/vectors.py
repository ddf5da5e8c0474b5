"""The launches of a matrix times one vector."""

from collections.abc import Sequence

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box
from ..kernels.kernel import Axis
from ..kernels.vectors import MatVec, PartialSums, Total
from .geometry import box_axes, weight_blocks
from .launches import Launch, Traffic, share

_TRAFFIC = Traffic(0.55)


def _matvec(op: npu.MatVecOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    launches: list[Launch] = []
    for lanes, offsets, axis in weight_blocks(op, len(box[-1]), 0):
        body = MatVec(op.form.data, lanes, op.offset is not None)
        launches += share(body, body.cycles(op.words), offsets, [axis], _TRAFFIC)
    return launches


def _partial_sums(op: npu.PartialSumsOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    pieces, sums = box_axes(box, op.reaches(), strides)
    blocks = Axis(sums.times // op.granule, (*sums.steps[:2], op.granule))
    body = PartialSums(shape_of(op.input)[1] // 4, op.offset.value.data)
    return share(body, body.cycles, (0, 0, 0), (pieces, blocks), _TRAFFIC)


def _total(op: npu.TotalOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    launches: list[Launch] = []
    for lanes, offsets, axis in weight_blocks(op, len(box[-1]), 4 * op.block):
        body = Total(op.form.data, lanes, shape_of(op.input)[0], strides[0][0])
        launches += share(body, body.cycles, offsets, [axis], _TRAFFIC)
    return launches


RULES = _matvec, _partial_sums, _total
