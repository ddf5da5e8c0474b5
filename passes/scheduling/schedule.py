"""The pass that forms groups and schedules them."""

from dataclasses import dataclass
from math import inf

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...chip import GAP8
from ...dialects import npu
from ...dialects.network import functions
from .candidates import Candidates
from .search import Search
from .tiles import Tiles


@dataclass(frozen=True)
class SchedulePass(ModulePass):
    """
    Wraps the ops of each layer in an `npu.group`, or in several if that is faster. Then it chooses
    each group's tile, and which results stay in L1, for the fewest estimated cycles within `l1`
    bytes.
    """

    name = "npu-schedule"

    l1: int = GAP8.default_l1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            if _form_groups(function, self.l1):
                ops = function.body.ops
                results = {npu.root_of(op.input) for op in ops if isinstance(op, npu.ResultOp)}
                Search([op for op in ops if isinstance(op, npu.GroupOp)], results, self.l1).run()


def _form_groups(function: FuncOp, l1: int) -> bool:
    """Returns whether there was an op outside a group."""
    loose = [op for op in function.body.ops if isinstance(op, npu.ComputeOp)]
    for last in reversed(loose):
        if last.parent_op() is function:
            members = _with_padding(last)
            while (producer := _producer(members[0])) and _pays(
                _with_padding(producer), members, l1
            ):
                members = _with_padding(producer) + members
            _wrap(members)
    return bool(loose)


def _producer(op: npu.ComputeOp) -> npu.ComputeOp | None:
    """The op of the same layer that only this one reads."""
    owners = (value.owner for value in op.operands if value.has_one_use())
    return next((o for o in owners if isinstance(o, npu.ComputeOp) and o.layer == op.layer), None)


def _with_padding(op: npu.ComputeOp) -> list[npu.ComputeOp]:
    return [pad, op] if isinstance(pad := _producer(op), npu.PadOp) else [op]


def _pays(first: list[npu.ComputeOp], second: list[npu.ComputeOp], l1: int) -> bool:
    """Together they may recompute halos, or need more of their input at once than L1 holds."""

    def cycles(members: list[npu.ComputeOp]) -> float:
        candidates = Candidates(Tiles(members, {}))
        fitting = candidates.fitting(l1 - npu.RESERVED_L1)
        return candidates.choice(fitting[0]).cycles if len(fitting) else inf

    return cycles(first + second) < cycles(first) + cycles(second)


def _wrap(members: list[npu.ComputeOp]) -> None:
    following, uses = members[-1].next_op, list(members[-1].output.uses)
    assert following is not None
    for member in members:
        member.detach()
    Rewriter.insert_op(group := npu.GroupOp(members), InsertPoint.before(following))
    for use in uses:
        use.operation.operands[use.index] = group.output
