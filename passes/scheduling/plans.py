"""An `npu.group` as plain data, which a search can try out without changing the IR."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import npu
from ...dialects.attributes import Shape, integer, ints

Members: TypeAlias = tuple[npu.ComputeOp, ...]
_FLAGS = "channels_outer", "double_buffer", "prefetch", "on_demand"


@dataclass(frozen=True, eq=False)
class Plan:
    members: Members
    tile: Shape = ()
    home: npu.Memory = npu.Memory.L2
    channels_outer: bool = False
    double_buffer: bool = False
    prefetch: bool = False
    stripe: int | None = None
    on_demand: bool = False
    cycles: int = 0

    @property
    def output(self) -> SSAValue:
        return self.members[-1].output

    @cached_property
    def inputs(self) -> list[SSAValue]:
        """The tensors from outside whose buffers it reads."""
        roots = dict.fromkeys(npu.root_of(value) for op in self.members for value in op.operands)
        return [root for root in roots if root.owner not in self.members]

    def wrap(self) -> None:
        """Moves the members into a group, where the last one was."""
        following, uses = self.members[-1].next_op, list(self.output.uses)
        assert following is not None
        for member in self.members:
            member.detach()
        Rewriter.insert_op(group := npu.GroupOp(list(self.members)), InsertPoint.before(following))
        for use in uses:
            use.operation.operands[use.index] = group.output
        group.tile, group.home = ints(self.tile), npu.MemoryAttr(self.home)
        group.stripe = integer(self.stripe) if self.stripe else None
        group.cycles = integer(self.cycles)
        group.properties.update({flag: UnitAttr() for flag in _FLAGS if getattr(self, flag)})

    @staticmethod
    def unwrap(group: npu.GroupOp) -> "Plan":
        """Leaves the members in the group's place."""
        members = tuple(group.members)
        for member in members:
            member.detach()
        Rewriter.replace_op(group, members, [members[-1].output])
        return Plan(
            members,
            group.tile.get_values(),
            group.home.data,
            stripe=group.stripe.value.data if group.stripe else None,
            **{flag: flag in group.properties for flag in _FLAGS},
        )


def bands(plans: Sequence[Plan]) -> Iterator[range]:
    """The indices of plans that take turns. Most are alone."""
    start = 0
    for stop, plan in enumerate(plans, 1):
        if not plan.on_demand or stop == len(plans):
            yield range(start, stop)
            start = stop


def lifetimes(plans: Sequence[Plan]) -> dict[SSAValue, range]:
    """For each result, the plans from the start of its band to the end of its last consumer's."""
    spans: dict[SSAValue, range] = {}
    for band in bands(plans):
        for plan in plans[band.start : band.stop]:
            spans[plan.output] = band
            spans |= {x: range(spans[x].start, band.stop) for x in plan.inputs if x in spans}
    return spans


def is_result(tensor: SSAValue) -> bool:
    """Of the network, or for its next run. Its buffer lies in no arena."""
    users = [use.operation for use in tensor.uses]
    views = [op.output for op in users if isinstance(op, npu.ReshapeOp | npu.PartOp)]
    return any(isinstance(op, npu.ResultOp | npu.KeepOp) for op in users) or any(
        map(is_result, views)
    )


def only_computed_with(tensor: SSAValue) -> bool:
    """Whether ops read it in its own shape, and nothing else needs it."""
    return all(isinstance(use.operation, npu.ComputeOp) for use in tensor.uses)
