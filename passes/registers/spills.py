"""Moves a web of tied values out of the registers."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import rv32
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import xpulp
from ...dialects.attributes import integer


def spill(web: Sequence[SSAValue], slot: int) -> list[SSAValue]:
    """
    Keeps the web in a stack slot, or makes it anew for each use if it is one constant. Returns the
    short-lived values that take its place.
    """
    source = web[0].owner
    if len(web) == 1 and isinstance(source, rv32.LiOp):
        temporaries = _before_uses(web[0], source)
        Rewriter.erase_op(source)
        return temporaries

    temporaries: list[SSAValue] = []
    for value in web:
        temporaries += _before_uses(value, xpulp.ReloadOp(slot))
    for value in web:
        if not isinstance(value, OpResult):
            continue
        if not isinstance(value.op, xpulp.LoopOp):
            Rewriter.insert_op(xpulp.SpillOp(value, slot), InsertPoint.after(value.op))
        elif isinstance(value.op, xpulp.HardwareLoopOp) or value.index > 0:
            # A branch's condition stays carried, from a reload straight to the branch.
            _stop_carrying(value.op, value.index)
    return [*temporaries, *web]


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


def _before_uses(value: SSAValue, maker: Operation) -> list[SSAValue]:
    """Gives each user of `value` its own copy of `maker`."""
    made: list[SSAValue] = []
    for user in dict.fromkeys(use.operation for use in value.uses):
        Rewriter.insert_op(copy := maker.clone(), InsertPoint.before(user))
        user.operands = [copy.results[0] if old is value else old for old in user.operands]
        made.append(copy.results[0])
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
