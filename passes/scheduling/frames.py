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
    def alike(a: "Frame | None", b: "Frame | None") -> bool:
        """Whether each element lies in the same place, and no border is filled over one."""
        return a is b or (
            a is not None and b is not None and (a.shape, a.inside) == (b.shape, b.inside)
        )

    @staticmethod
    def of(tensor: SSAValue) -> "Frame":
        users = [use.operation for use in tensor.uses]
        pads = [op for op in users if isinstance(op, npu.PadOp) and padded_user(op)]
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


def padded_user(op: npu.ComputeOp) -> npu.ComputeOp | None:
    """The op that a pad is only there for. The two always share a group."""
    user = op.output.get_user_of_unique_use()
    if isinstance(op, npu.PadOp) and isinstance(user, npu.ComputeOp) and user.layer == op.layer:
        return None if isinstance(user, npu.PadOp) else user
    return None
