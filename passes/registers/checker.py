"""Checks an allocation by running the kernel on names. It shares no logic with the allocator."""

from xdsl.dialects import riscv_func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import xpulp
from ...errors import GapforgeError

_RESERVED = (0, 2)


def check(kernel: riscv_func.FuncOp) -> None:
    held: dict[int | None, SSAValue] = {}

    def fail(op: Operation, problem: str) -> GapforgeError:
        return GapforgeError(f"kernel @{kernel.sym_name.data}, at {op.name}: {problem}")

    def define(op: Operation, values: tuple[SSAValue, ...]) -> None:
        numbers = [xpulp.register(value) for value in values]
        if any(number is None or number < 0 or number in _RESERVED for number in numbers):
            raise fail(op, "a value has no register that it may use")
        if len(set(numbers)) < len(numbers):
            raise fail(op, "two values arrive in one register")
        held.update(zip(numbers, values, strict=True))

    def run(owner: Operation, block: Block) -> None:
        define(owner, block.args)
        for op in block.ops:
            for operand in op.operands:
                if held.get(xpulp.register(operand)) is not operand:
                    raise fail(op, f"{xpulp.register_name(operand)} no longer holds its value")
            if isinstance(op, xpulp.LoopOp):
                # The second iteration sees what the first overwrote.
                run(op, op.body.block)
                run(op, op.body.block)
            define(op, op.results)

    run(kernel, kernel.body.block)
    # The ops' own verifiers see to it that tied values share a register.
    for op in kernel.body.walk():
        op.verify_()
