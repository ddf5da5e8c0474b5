"""Builds a kernel as `riscv` and `xpulp` ops, from straight Python."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from xdsl.dialects import riscv, riscv_func, rv32
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects import xpulp
from ...dialects.attributes import integer


@dataclass(eq=False)
class Variable:
    """A value that may change. Loops carry it as needed."""

    value: SSAValue


@dataclass(eq=False)
class Pointer(Variable):
    """
    An address. Accesses name their offset from where the current iteration starts; the builder
    gets there for free, by giving the access before a post-increment.
    """

    position: int
    move: Callable[[int], None]


class Builder:
    def __init__(self, arguments: int):
        self._entry = self._block = Block(arg_types=riscv.Registers.A[:arguments])
        self.arguments = self._entry.args
        self._variables: list[Variable] = []
        self._constants: dict[int, SSAValue] = {}
        self._increments = Counter[Operation]()

    def emit(self, op: Operation) -> SSAValue:
        self._block.add_op(op)
        return op.results[0]

    def constant(self, value: int) -> SSAValue:
        """Made once, at the kernel's start. The allocator makes it anew if registers run out."""
        value = (value + 2**31) % 2**32 - 2**31
        if value not in self._constants:
            op = rv32.LiOp(value)
            if (first := self._entry.first_op) is None:
                self._entry.add_op(op)
            else:
                self._entry.insert_op_before(op, first)
            self._constants[value] = op.rd
        return self._constants[value]

    def variable(self, value: SSAValue) -> Variable:
        self._variables.append(variable := Variable(value))
        return variable

    def pointer(self, address: SSAValue) -> Pointer:
        self._variables.append(pointer := Pointer(address, 0, lambda _: None))
        self._leave_room_to_move(pointer)
        return pointer

    def address(self, pointer: Pointer, offset: int = 0) -> SSAValue:
        self._seek(pointer, offset)
        value = pointer.value
        self._leave_room_to_move(pointer)
        return value

    def load(self, kind: type[xpulp.LoadOp], pointer: Pointer, offset: int = 0) -> SSAValue:
        self._seek(pointer, offset)
        self._advance(pointer, op := kind(pointer.value))
        return op.rd

    def store(
        self, kind: type[xpulp.StoreOp], value: SSAValue, pointer: Pointer, offset: int = 0
    ) -> None:
        self._seek(pointer, offset)
        self._advance(pointer, kind(value, pointer.value))

    def loop(
        self, count: int | SSAValue | Variable, steps: Mapping[Pointer, int]
    ) -> Iterator[None]:
        """
        Use as `for _ in builder.loop(...)`. Each iteration starts `steps` further on. After a fixed
        count, offsets are from the first iteration's start again; otherwise from past the last.
        With a variable for a count, it ends once the body leaves that zero.
        """
        if count == 1:
            yield
            return
        outer, variables = self._block, sorted(self._variables, key=lambda v: v is not count)
        initial = [variable.value for variable in variables]
        body = self._block = Block(arg_types=[xpulp.VIRTUAL] * len(variables))
        for variable, argument in zip(variables, body.args, strict=True):
            variable.value = argument
        pointers = [variable for variable in variables if isinstance(variable, Pointer)]
        entries = {pointer: _Entry(pointer) for pointer in pointers}

        yield

        self._variables = variables
        used = [p for p in pointers if p.move != entries[p].move]
        for pointer in used:
            self._seek(pointer, entries[pointer].position + steps.get(pointer, 0))
        self._close(count, outer, dict(zip(variables, initial, strict=True)))
        for pointer in pointers:
            pointer.position, pointer.move = entries[pointer].position, entries[pointer].outer_move
        for pointer in used:
            pointer.position += steps.get(pointer, 0) * count if isinstance(count, int) else 0
            self._leave_room_to_move(pointer)

    def finish(self, name: str) -> riscv_func.FuncOp:
        for op, increment in self._increments.items():
            self._set_increment(op, increment)
        self._entry.add_op(riscv_func.ReturnOp())
        return riscv_func.FuncOp(name, Region(self._entry), (self._entry.arg_types, ()))

    def _close(
        self, count: int | SSAValue | Variable, outer: Block, initial: dict[Variable, SSAValue]
    ) -> None:
        """Wraps the current block in a loop that carries the variables it changed."""
        body = self._block
        for (variable, value), argument in zip(list(initial.items()), body.args, strict=True):
            if variable.value is argument:
                argument.replace_all_uses_with(value)
                body.erase_arg(argument)
                variable.value = initial.pop(variable)
        times = self.constant(count) if isinstance(count, int) else count
        yielded = [variable.value for variable in initial]
        if isinstance(times, Variable):
            body.add_op(xpulp.YieldOp(yielded))
            loop = xpulp.RepeatOp(list(initial.values()), body)
        elif xpulp.HardwareLoopOp.level_around(body) < xpulp.HardwareLoopOp.LEVELS:
            body.add_op(xpulp.YieldOp(yielded))
            loop = xpulp.HardwareLoopOp(times, list(initial.values()), body)
        else:
            left = self.emit(riscv.AddiOp(body.insert_arg(xpulp.VIRTUAL, 0), -1))
            body.add_op(xpulp.YieldOp([left, *yielded]))
            loop = xpulp.RepeatOp([times, *initial.values()], body)
        self._block = outer
        outer.add_op(loop)
        for variable, result in zip(reversed(initial), reversed(loop.finals), strict=False):
            variable.value = result

    def _seek(self, pointer: Pointer, offset: int) -> None:
        pointer.move(offset - pointer.position)
        pointer.position = offset

    def _advance(self, pointer: Pointer, op: Operation) -> None:
        self._block.add_op(op)
        self._increments[op] = 0
        pointer.value = op.results[-1]
        pointer.move = lambda distance: self._increments.update({op: distance})

    def _leave_room_to_move(self, pointer: Pointer) -> None:
        self._advance(pointer, riscv.AddiOp(pointer.value, 0))

    def _set_increment(self, op: Operation, increment: int) -> None:
        fits = increment in xpulp.IMMEDIATES
        if isinstance(op, xpulp.AccessOp):
            if fits:
                op.increment = integer(increment)
            else:
                op.operands = [*op.operands, self.constant(increment)]
        elif increment == 0:
            Rewriter.replace_op(op, [], op.operands)
        elif fits:
            Rewriter.replace_op(op, riscv.AddiOp(op.operands[0], increment))
        else:
            Rewriter.replace_op(op, riscv.AddOp(op.operands[0], self.constant(increment)))


class _Entry:
    """Where a pointer stands at the top of a loop: wherever the body first uses it."""

    def __init__(self, pointer: Pointer):
        self.position, self.outer_move = pointer.position, pointer.move
        pointer.move = self.move

    def move(self, distance: int) -> None:
        self.position += distance
        self.outer_move(distance)
