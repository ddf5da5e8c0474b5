"""A tensor that stays in L1 lies inside the border that its consumers' padding wants."""

from dataclasses import dataclass
from math import prod

from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, dense_strides


@dataclass(frozen=True)
class Frame:
    shape: Shape
    inside: Box
    value: int
    pads: frozenset[npu.PadOp]
    """Those that the border makes needless."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def strides(self) -> Shape:
        return dense_strides(self.shape)

    @staticmethod
    def of(tensor: SSAValue) -> "Frame":
        users = [use.operation for use in tensor.uses]
        pads = [op for op in users if isinstance(op, npu.PadOp) and _only_feeds_its_group(op)]
        if any(isinstance(op, npu.ReshapeOp | npu.PartOp) for op in users):
            pads = []
        value = min((pad.value.value.data for pad in pads), default=0)
        pads = [pad for pad in pads if pad.value.value.data == value and not any(pad.pairs[-1])]
        shape: list[int] = []
        inside: list[range] = []
        for axis, size in enumerate(shape_of(tensor)):
            before, after = (max((p.pairs[axis][side] for p in pads), default=0) for side in (0, 1))
            shape.append(before + size + after)
            inside.append(range(before, before + size))
        return Frame(tuple(shape), tuple(inside), value, frozenset(pads))


def _only_feeds_its_group(op: npu.PadOp) -> bool:
    return not isinstance(op.next_op, npu.YieldOp)
