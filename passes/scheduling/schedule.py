"""The pass that forms groups and schedules them."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...chip import GAP8
from ...dialects import npu
from ...dialects.network import functions
from .search import Search


@dataclass(frozen=True)
class SchedulePass(ModulePass):
    """
    Wraps the ops of each layer in an `npu.group`. Then it chooses each group's tile, and which
    results stay in L1, for the fewest estimated cycles within `l1` bytes.
    """

    name = "npu-schedule"

    l1: int = GAP8.default_l1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            if _form_groups(function):
                ops = function.body.ops
                results = {npu.root_of(op.input) for op in ops if isinstance(op, npu.ResultOp)}
                Search([op for op in ops if isinstance(op, npu.GroupOp)], results, self.l1).run()


def _form_groups(function: FuncOp) -> bool:
    """Returns whether there was an op outside a group."""
    loose = [op for op in function.body.ops if isinstance(op, npu.ComputeOp)]
    for last in reversed(loose):
        if last.parent_op() is not function:
            continue
        members, following = [last], last.next_op
        while (
            isinstance(producer := (first := members[0]).operands[0].owner, npu.ComputeOp)
            and producer.layer == first.layer
            and producer.output.has_one_use()
        ):
            members.insert(0, producer)
        uses = list(last.output.uses)
        for member in members:
            member.detach()
        assert following is not None
        Rewriter.insert_op(group := npu.GroupOp(members), InsertPoint.before(following))
        for use in uses:
            use.operation.operands[use.index] = group.output
    return bool(loose)
