"""
When values are live, as the bits of an integer. Op number `n` reads its operands at bit `2n` and
writes its results at bit `2n + 1`, so a result may take the register of a last use.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.dialects import riscv
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import xpulp

_ITERATIONS = 8
"""What a loop is taken to run, when costs are compared."""


@dataclass
class Liveness:
    ranges: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    weights: dict[Operation, int] = field(default_factory=dict[Operation, int])
    """How often each op is taken to run, in the order of the code."""
    _starts: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    _reads: dict[Operation, int] = field(default_factory=dict[Operation, int])

    @staticmethod
    def of(entry: Block) -> "Liveness":
        liveness = Liveness()
        liveness._number(entry, 1, 0)
        for value, start in liveness._starts.items():
            last = max(
                (liveness._last_bit(value, use.operation) for use in value.uses), default=start
            )
            liveness.ranges[value] = (2 << last) - (1 << start)
        return liveness

    def _number(self, block: Block, weight: int, bit: int) -> int:
        """The block's arguments appear after `bit`. Returns the bit of its last reads."""
        self._starts.update(dict.fromkeys(block.args, bit + 1))
        for op in block.ops:
            bit += 2
            self._reads[op], self.weights[op] = bit, weight
            if isinstance(op, xpulp.LoopOp):
                # One more step, which values from outside survive for the next iteration.
                bit = self._number(op.body.block, weight * _ITERATIONS, bit) + 2
            self._starts.update(dict.fromkeys(op.results, bit + 1))
        return bit

    def _last_bit(self, value: SSAValue, user: Operation) -> int:
        """A value that a loop uses, and does not define, lives through all of the loop."""
        home = value.owner if isinstance(value.owner, Block) else value.owner.parent
        bit = self._reads[user]
        while user.parent is not home and isinstance(loop := user.parent_op(), xpulp.LoopOp):
            user, bit = loop, self._reads[loop.terminator] + 2
        return bit


def ties(op: Operation) -> Iterator[tuple[int, SSAValue]]:
    """The index of each operand of `op` that must share a register, and with which value."""
    if isinstance(op, xpulp.LoopOp):
        yield from enumerate(op.body.block.args, len(op.operands) - len(op.finals))
    elif isinstance(op, xpulp.YieldOp):
        assert op.parent is not None
        yield from enumerate(op.parent.args)
    elif isinstance(op, xpulp.AccessOp):
        yield int(isinstance(op, xpulp.StoreOp)), op.parts[3]
    elif isinstance(op, riscv.RISCVInstruction):
        for operand, result in op.get_register_constraints().inouts:
            yield list(op.operands).index(operand), result
