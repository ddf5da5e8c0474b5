"""Merges tied values into webs, and gives each web the first register that is free throughout."""

from dataclasses import dataclass
from typing import TypeGuard

from xdsl.dialects import riscv, riscv_func, rv32
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import xpulp
from ...errors import GapforgeError
from .liveness import Liveness, ties
from .spills import share_slots, spill

_ORDER = (*range(10, 32), *range(5, 10), 1, 3, 4)
"""All registers but zero and sp. A kernel must save the last three if it uses them."""
_REACHES = 5, 0
"""A spilled value first keeps its register between near uses, and only then not even so."""


@dataclass(eq=False)
class _Web:
    """Values that share a register, because each takes over from another."""

    values: list[SSAValue]
    live: int

    @property
    def start(self) -> int:
        """The lowest bit of `live`."""
        return self.live & -self.live

    @property
    def fixed(self) -> int | None:
        return next((n for n in map(xpulp.register, self.values) if n is not None), None)


def allocate(kernel: riscv_func.FuncOp) -> None:
    entry = kernel.body.block
    slots = 0
    spilled: dict[SSAValue, int] = {}
    # Arguments arrive in fixed registers. A copy that ends up in the same one is dropped.
    for argument in entry.args:
        copy = riscv.MVOp(argument)
        argument.replace_uses_with_if(copy.rd, lambda use, copy=copy: use.operation is not copy)
        Rewriter.insert_op(copy, InsertPoint.at_start(entry))

    while True:
        liveness = Liveness.of(entry)
        if (webs := _merge(liveness)) is None:
            continue
        numbers, stuck = _colour(webs)
        if stuck is None:
            share_slots(entry)
            return _assign(entry, numbers)
        rounds = {
            web: min(spilled.get(value, 0) for value in web.values)
            for web in webs
            if web.live & stuck.start and web.fixed is None
        }
        candidates = [web for web in rounds if rounds[web] < len(_REACHES)]
        if not candidates:
            raise GapforgeError(f"kernel @{kernel.sym_name.data} needs too many registers at once")
        cheapest = min(candidates, key=lambda web: (rounds[web], _spill_cost(web, liveness)))
        remains = spill(cheapest.values, slots, _REACHES[rounds[cheapest]])
        spilled.update(dict.fromkeys(remains, rounds[cheapest] + 1))
        slots += not isinstance(cheapest.values[0].owner, rv32.LiOp) or len(cheapest.values) > 1


def _merge(liveness: Liveness) -> list[_Web] | None:
    """The webs; or None, after inserting copies where tied values are live at once."""
    webs = {value: _Web([value], live) for value, live in liveness.ranges.items()}

    def join(a: SSAValue, b: SSAValue) -> bool:
        kept, merged = webs[a], webs[b]
        if kept is not merged:
            if kept.live & merged.live:
                return False
            kept.values += merged.values
            kept.live |= merged.live
            webs.update(dict.fromkeys(merged.values, kept))
        return True

    for op in liveness.weights:
        if isinstance(op, xpulp.LoopOp):
            for _, argument, _, result in op.carried:
                join(argument, result)
    # The innermost ties go first, so that copies land outside the loops.
    conflicts = [
        (op, index)
        for op in sorted(liveness.weights, key=liveness.weights.__getitem__)[::-1]
        for index, partner in ties(op)
        if not join(op.operands[index], partner)
    ]
    for op, index in conflicts:
        source = op.operands[index].owner
        copy = source.clone() if _is_cheap_constant(source) else riscv.MVOp(op.operands[index])
        Rewriter.insert_op(copy, InsertPoint.before(op))
        op.operands[index] = copy.results[0]
    return None if conflicts else list(dict.fromkeys(webs.values()))


def _is_cheap_constant(source: Operation | Block) -> TypeGuard[rv32.LiOp]:
    return isinstance(source, rv32.LiOp) and xpulp.constant_of(source) in xpulp.IMMEDIATES


def _colour(webs: list[_Web]) -> tuple[dict[_Web, int], _Web | None]:
    """The registers, as far as they go, and the first web that finds none."""
    busy = dict.fromkeys(_ORDER, 0)
    numbers: dict[_Web, int] = {}
    of_value: dict[SSAValue, int] = {}
    for web in sorted(webs, key=lambda web: (web.fixed is None, web.start)):
        copied = [
            v.op.rs for v in web.values if isinstance(v, OpResult) and isinstance(v.op, riscv.MVOp)
        ]
        wishes = [of_value[value] for value in copied if value in of_value]
        choices = (*wishes, *_ORDER) if web.fixed is None else (web.fixed,)
        number = next((n for n in choices if not busy.get(n, 0) & web.live), None)
        if number is None:
            return numbers, web
        busy[number] = busy.get(number, 0) | web.live
        numbers[web] = number
        of_value.update(dict.fromkeys(web.values, number))
    return numbers, None


def _spill_cost(web: _Web, liveness: Liveness) -> float:
    """The cycles that spilling adds, for each step of the code that it relieves."""
    ops = [use.operation for value in web.values for use in value.uses]
    ops += [value.op for value in web.values if isinstance(value, OpResult)]
    cycles = sum(
        liveness.weights[op]
        for op in ops
        if not isinstance(op, xpulp.YieldOp | xpulp.RepeatOp | rv32.LiOp)
    )
    return cycles / web.live.bit_count()


def _assign(entry: Block, numbers: dict[_Web, int]) -> None:
    types = {number: riscv.IntRegisterType.from_index(number) for number in numbers.values()}
    for web, number in numbers.items():
        for value in web.values:
            Rewriter.replace_value_with_new_type(value, types[number])
    for op in list(entry.walk()):
        if isinstance(op, riscv.MVOp) and op.rd.type == op.rs.type:
            Rewriter.replace_op(op, [], [op.rs])
        elif isinstance(op, rv32.LiOp) and op.rd.first_use is None:
            Rewriter.erase_op(op)
