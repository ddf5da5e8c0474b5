"""
Loops that run their body at least once. A carried value keeps one register as the initial
operand, the block argument, the yielded operand and the result.
"""

from abc import ABC
from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.riscv import IntRegisterType
from xdsl.ir import Block, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator, RecursiveMemoryEffect, SingleBlockImplicitTerminator

from ..attributes import require
from .base import REGISTERS, VIRTUAL, fields, require_tied


@irdl_op_definition
class YieldOp(IRDLOperation):
    """Hands the carried values to the next iteration, or to the loop's results."""

    name = "xpulp.yield"

    values = var_operand_def(IntRegisterType)

    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict ($values^ `:` type($values))?"

    def __init__(self, values: Sequence[SSAValue] = ()):
        super().__init__(operands=[values])


class LoopOp(IRDLOperation, ABC):
    body = region_def("single_block")
    finals = var_result_def(IntRegisterType)

    traits = traits_def(RecursiveMemoryEffect(), SingleBlockImplicitTerminator(YieldOp))

    @property
    def initial(self) -> Sequence[SSAValue]:
        return self.operands[len(self.operands) - len(self.finals) :]

    @property
    def terminator(self) -> YieldOp:
        last = self.body.block.last_op
        assert isinstance(last, YieldOp)
        return last

    @property
    def carried(self) -> Iterator[tuple[SSAValue, SSAValue, SSAValue, SSAValue]]:
        """Each carried value as (initial, argument, yielded, result)."""
        args, yielded = self.body.block.args, self.terminator.values
        return zip(self.initial, args, yielded, self.finals, strict=True)

    def verify_carried(self, initial: Sequence[SSAValue]) -> None:
        require(isinstance(self.body.block.last_op, YieldOp), "the body must end in xpulp.yield")
        counts = initial, self.body.block.args, self.terminator.values, self.finals
        require(
            len(set(map(len, counts))) == 1,
            "each carried value needs an operand, an argument, a yield and a result",
        )
        for values in self.carried:
            require_tied(*values)


@irdl_op_definition
class HardwareLoopOp(LoopOp):
    """Runs `count` times at no cost for an iteration. The core nests two, with no branch inside."""

    name = "xpulp.loop"
    LEVELS: ClassVar = 2

    count = operand_def(IntRegisterType)
    inits = var_operand_def(IntRegisterType)

    assembly_format = "$count (`carrying` $inits^)?" + REGISTERS + " $body"

    def __init__(self, count: SSAValue, inits: Sequence[SSAValue], body: Block):
        super().__init__(
            operands=[count, inits], result_types=[[VIRTUAL] * len(inits)], regions=[Region(body)]
        )

    @property
    def level(self) -> int:
        return self.level_around(self.body.block)

    @staticmethod
    def level_around(body: Block) -> int:
        """Which of the core's loops a body needs: 0 is the innermost. A branch rules all out."""
        levels = [
            op.level if isinstance(op, HardwareLoopOp) else HardwareLoopOp.LEVELS
            for op in body.ops
            if isinstance(op, LoopOp)
        ]
        return max(levels, default=-1) + 1

    def word(self, instructions: int) -> int:
        """Of the `lp.setup` before a body of this length."""
        require(instructions < 2048, "a hardware loop holds at most 2047 instructions")
        return 0x407B | fields(self.level, self.count, 2 * instructions)

    def verify_(self) -> None:
        self.verify_carried(self.inits)
        require(self.level < self.LEVELS, "a hardware loop holds one more at most, and no branch")


@irdl_op_definition
class RepeatOp(LoopOp):
    """Branches back until the first yielded value is zero."""

    name = "xpulp.repeat"

    inits = var_operand_def(IntRegisterType)

    assembly_format = "`carrying` $inits" + REGISTERS + " $body"

    def __init__(self, inits: Sequence[SSAValue], body: Block):
        super().__init__(
            operands=[inits], result_types=[[VIRTUAL] * len(inits)], regions=[Region(body)]
        )

    def verify_(self) -> None:
        require(self.inits, "the first carried value is the condition, and is missing")
        self.verify_carried(self.inits)
