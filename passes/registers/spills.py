"""Moves a web of tied values out of the registers."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf

from xdsl.dialects import rv32
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import xpulp
from ...dialects.attributes import integer

_CARRIERS = xpulp.LoopOp, xpulp.YieldOp


def spill(web: Sequence[SSAValue], slot: int, reach: int) -> list[SSAValue]:
    """
    Keeps the web in a stack slot, or makes it anew for its uses if it is one constant. A use within
    `reach` ops of the one before keeps the register. Returns the short-lived values that remain.
    """
    source = web[0].owner
    if len(web) == 1 and isinstance(source, rv32.LiOp):
        temporaries = _before_uses(web[0], source, reach, None)
        Rewriter.erase_op(source)
        return temporaries

    temporaries: list[SSAValue] = []
    for value in web:
        op = value.op if isinstance(value, OpResult) else None
        op = None if isinstance(op, xpulp.LoopOp) else op
        is_carried = any(isinstance(use.operation, _CARRIERS) for use in value.uses)
        reloads = _before_uses(value, xpulp.ReloadOp(slot), reach, op)
        if op and (reloads or is_carried):
            Rewriter.insert_op(xpulp.SpillOp(value, slot), InsertPoint.after(op))
        temporaries += reloads
    for value in web:
        loop = value.owner
        if isinstance(loop, xpulp.LoopOp) and not _is_condition(loop, loop.results.index(value)):
            _stop_carrying(loop, loop.results.index(value))
    return [*temporaries, *web]


def _is_condition(op: Operation, index: int) -> bool:
    """Of a branch, which stays carried."""
    loop = op.parent_op() if isinstance(op, xpulp.YieldOp) else op
    return isinstance(loop, xpulp.RepeatOp) and index == 0


def share_slots(entry: Block) -> None:
    """Renumbers the slots, so that values that are never on the stack at once take the same."""
    places = {op: place for place, op in enumerate(entry.walk())}
    accesses = defaultdict[int, list[xpulp.SpillOp | xpulp.ReloadOp]](list)
    for op in places:
        if isinstance(op, xpulp.SpillOp | xpulp.ReloadOp):
            accesses[op.slot.value.data].append(op)
    ends: list[int] = []
    for ops in accesses.values():
        # A value that enters a loop on the stack stays there to the loop's end.
        last = ops[-1]
        while isinstance(loop := last.parent_op(), xpulp.LoopOp) and not loop.is_ancestor(ops[0]):
            last = loop
        slot = next((i for i, end in enumerate(ends) if end < places[ops[0]]), len(ends))
        ends[slot : slot + 1] = [max(map(places.__getitem__, last.walk()))]
        for op in ops:
            op.slot = integer(slot)


def _before_uses(
    value: SSAValue, maker: Operation, reach: int, latest: Operation | None
) -> list[SSAValue]:
    """Gives the users of `value` copies of `maker`. It is in a register just after `latest`."""
    users, made, held = {use.operation: use.index for use in value.uses}, list[SSAValue](), value
    for block in dict.fromkeys(user.parent for user in users):
        assert block is not None
        idle = inf
        for op in list(block.ops):
            if op in users:
                is_dropped = isinstance(op, _CARRIERS) and not _is_condition(op, users[op])
                if idle >= reach or is_dropped:
                    Rewriter.insert_op(copy := maker.clone(), InsertPoint.before(op))
                    made.append(held := copy.results[0])
                op.operands = [held if old is value else old for old in op.operands]
            held = value if op is latest else held
            idle = inf if op.regions else 0 if op in users or op is latest else idle + 1
    return made


def _stop_carrying(loop: xpulp.LoopOp, index: int) -> None:
    """The value must have been reloaded for the loop and for its yield."""
    initial, _, yielded, result = list(loop.carried)[index]
    for op, reloaded in (loop, initial), (loop.terminator, yielded):
        op.operands = [value for value in op.operands if value is not reloaded]
        assert isinstance(reloaded, OpResult)
        Rewriter.erase_op(reloaded.op)
    loop.body.block.erase_arg(loop.body.block.args[index])
    shorter = loop.create(
        operands=loop.operands,
        result_types=[value.type for value in loop.results if value is not result],
        regions=[loop.detach_region(loop.body)],
    )
    results: list[SSAValue | None] = [*shorter.results]
    results.insert(index, None)
    Rewriter.replace_op(loop, shorter, results)
