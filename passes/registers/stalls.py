"""Hides the cycle that the result of a load or a `mul` is late."""

from xdsl.dialects import riscv
from xdsl.ir import Block, Operation
from xdsl.traits import IsTerminator

from ...dialects import xpulp

_LATE = xpulp.LoadOp, xpulp.LookUpOp, riscv.MulOp
_READS = xpulp.LoadOp, xpulp.LookUpOp, xpulp.ReloadOp
_WRITES = xpulp.StoreOp, xpulp.SpillOp
_LOOKAHEAD = 8
"""A move over few instructions needs few more registers."""


def _stalls(first: Operation | None, second: Operation | None) -> bool:
    return isinstance(first, _LATE) and second is not None and first.results[0] in second.operands


def _commute(first: Operation, second: Operation) -> bool:
    if not isinstance(first, riscv.RISCVInstruction) or not isinstance(
        second, riscv.RISCVInstruction
    ):
        return False
    if second.has_trait(IsTerminator) or any(r in second.operands for r in first.results):
        return False
    for a, b in (first, second), (second, first):
        if isinstance(a, _WRITES) and isinstance(b, (*_READS, *_WRITES)):
            return False
    # Updating a value in place before its last read would cost a copy.
    return not any(old in first.operands for old, _ in second.get_register_constraints().inouts)


def _hoist(op: Operation, block: Block) -> bool:
    """Moves `op` above the instruction before it, if that makes no other stall."""
    before = op.prev_op
    if before is None or not _commute(before, op):
        return False
    if _stalls(before.prev_op, op) or _stalls(before, op.next_op):
        return False
    op.detach()
    block.insert_op_before(op, before)
    return True


def _pull_filler(op: Operation, block: Block) -> None:
    """Moves the nearest instruction that can go there to just after `op`."""
    passed = [op]
    while len(passed) <= _LOOKAHEAD and (filler := passed[-1].next_op) is not None:
        if all(_commute(other, filler) for other in passed) and not _stalls(
            passed[-1], filler.next_op
        ):
            filler.detach()
            block.insert_op_after(filler, op)
            return
        passed.append(filler)


def fill_stalls(block: Block) -> None:
    for op in list(block.ops):
        if _stalls(op, op.next_op) and not _hoist(op, block):
            _pull_filler(op, block)
