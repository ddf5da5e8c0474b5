"""What all XpulpV2 instructions share: an assembly line and a machine word."""

from abc import ABC, abstractmethod
from typing import ClassVar

from xdsl.dialects import rv32
from xdsl.dialects.builtin import IntAttr, IntegerAttr
from xdsl.dialects.riscv import IntRegisterType, Registers, RISCVInstruction
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ..attributes import require

VIRTUAL = Registers.UNALLOCATED_INT
IMMEDIATES = range(-2048, 2048)
"""What fits the 12 bits of a load, a store or `addi`."""

REGISTERS = " attr-dict `:` functional-type(operands, results)"
"""The end of an assembly format."""


def register(value: SSAValue) -> int | None:
    """The number of the register that holds `value`, once it has one."""
    type = value.type
    if isinstance(type, IntRegisterType) and isinstance(type.index, IntAttr):
        return type.index.data
    return None


def register_name(value: SSAValue) -> str:
    assert isinstance(value.type, IntRegisterType)
    return value.type.register_name


def constant_of(op: rv32.LiOp) -> int:
    if not isinstance(op.immediate, IntegerAttr):
        raise VerifyException("a kernel has no addresses of its own")
    return op.immediate.value.data


def fields(
    rd: SSAValue | int = 0, rs1: SSAValue | int = 0, rs2: SSAValue | int = 0, top: int = 0
) -> int:
    """The operand bits of a word. `rs2` may run on into the top seven bits."""
    d, s1, s2 = (x if isinstance(x, int) else register(x) or 0 for x in (rd, rs1, rs2))
    return (d << 7 | s1 << 15 | s2 << 20 | top << 25) & 0xFFFF_FFFF


def require_tied(*values: SSAValue) -> None:
    numbers = {register(value) for value in values} - {None}
    require(len(numbers) <= 1, "values that are updated in place must share a register")


class Instruction(RISCVInstruction, ABC):
    """An instruction that clang's assembler lacks, so that it also needs a `word`."""

    BITS: ClassVar[int]
    """The word with all operands zero."""

    @property
    @abstractmethod
    def word(self) -> int: ...

    def verify_(self) -> None:
        for pair in self.get_register_constraints().inouts:
            require_tied(*pair)
