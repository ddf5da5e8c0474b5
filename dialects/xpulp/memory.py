"""Loads and stores."""

from abc import ABC, abstractmethod
from typing import ClassVar

from xdsl.backend.register_allocatable import RegisterConstraints
from xdsl.dialects.builtin import I64, IntegerAttr
from xdsl.dialects.riscv import AssemblyInstructionArg, IntRegisterType, RISCVInstruction
from xdsl.ir import OpResult, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect

from ..attributes import integer, require
from .arithmetic import BinaryOp
from .base import IMMEDIATES, REGISTERS, VIRTUAL, Instruction, fields, register_name

_ADVANCE = " (`plus` $increment^)? (`by` $step^)?" + REGISTERS


class AccessOp(Instruction, ABC):
    """Accesses `address`, then advances it by `increment` or by the register `step`."""

    FORM: ClassVar[int]
    """The width and the sign, as RISC-V's own loads and stores encode them."""

    increment = prop_def(IntegerAttr[I64], default_value=integer(0))

    @property
    @abstractmethod
    def parts(self) -> tuple[SSAValue, SSAValue, SSAValue | None, OpResult]:
        """The data, the address, the step and the advanced address."""

    def verify_(self) -> None:
        super().verify_()
        increment = self.increment.value.data
        require(increment in IMMEDIATES, "the increment must fit 12 bits")
        require(not increment or self.parts[2] is None, "give an increment or a step, not both")

    def get_register_constraints(self) -> RegisterConstraints:
        data, address, step, advanced = self.parts
        steps = [] if step is None else [step]
        if isinstance(data, OpResult) and data.op is self:
            return RegisterConstraints(steps, [data], [(address, advanced)])
        return RegisterConstraints([data, *steps], [], [(address, advanced)])

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        data, address, step, _ = self.parts
        amount = self.increment.value.data if step is None else register_name(step)
        return data, f"{amount}({register_name(address)}!)"


class LoadOp(AccessOp, ABC):
    BITS: ClassVar = 0x0B

    address = operand_def(IntRegisterType)
    step = opt_operand_def(IntRegisterType)
    rd = result_def(IntRegisterType)
    advanced = result_def(IntRegisterType)

    traits = traits_def(MemoryReadEffect())
    assembly_format = "$address" + _ADVANCE

    def __init__(self, address: SSAValue):
        super().__init__(operands=[address, None], result_types=[VIRTUAL, VIRTUAL])

    @property
    def parts(self) -> tuple[SSAValue, SSAValue, SSAValue | None, OpResult]:
        return self.rd, self.address, self.step, self.advanced

    @property
    def word(self) -> int:
        if self.step is not None:
            return self.BITS | 7 << 12 | fields(self.rd, self.address, self.step, self.FORM << 3)
        increment = self.increment.value.data
        return self.BITS | self.FORM << 12 | fields(self.rd, self.address, increment)


class StoreOp(AccessOp, ABC):
    BITS: ClassVar = 0x2B

    value = operand_def(IntRegisterType)
    address = operand_def(IntRegisterType)
    step = opt_operand_def(IntRegisterType)
    advanced = result_def(IntRegisterType)

    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$value `,` $address" + _ADVANCE

    def __init__(self, value: SSAValue, address: SSAValue):
        super().__init__(operands=[value, address, None], result_types=[VIRTUAL])

    @property
    def parts(self) -> tuple[SSAValue, SSAValue, SSAValue | None, OpResult]:
        return self.value, self.address, self.step, self.advanced

    @property
    def word(self) -> int:
        if self.step is not None:
            return self.BITS | (4 + self.FORM) << 12 | fields(self.step, self.address, self.value)
        high, low = divmod(self.increment.value.data, 32)
        return self.BITS | self.FORM << 12 | fields(low, self.address, self.value, high)


class LookUpOp(BinaryOp, ABC):
    """Loads from `rs1 + rs2`."""

    traits = traits_def(MemoryReadEffect())

    def assembly_instruction_name(self) -> str:
        return super().assembly_instruction_name().removesuffix(".indexed")

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, f"{register_name(self.rs2)}({register_name(self.rs1)})"


@irdl_op_definition
class LookUpByteOp(LookUpOp):
    name = "xpulp.p.lb.indexed"
    BITS: ClassVar = 0x0000_7003


@irdl_op_definition
class LookUpWordOp(LookUpOp):
    name = "xpulp.p.lw.indexed"
    BITS: ClassVar = 0x2000_7003


@irdl_op_definition
class LoadByteOp(LoadOp):
    name = "xpulp.p.lb"
    FORM: ClassVar = 0


@irdl_op_definition
class LoadHalfOp(LoadOp):
    name = "xpulp.p.lh"
    FORM: ClassVar = 1


@irdl_op_definition
class LoadWordOp(LoadOp):
    name = "xpulp.p.lw"
    FORM: ClassVar = 2


@irdl_op_definition
class LoadUnsignedByteOp(LoadOp):
    name = "xpulp.p.lbu"
    FORM: ClassVar = 4


@irdl_op_definition
class StoreByteOp(StoreOp):
    name = "xpulp.p.sb"
    FORM: ClassVar = 0


@irdl_op_definition
class StoreHalfOp(StoreOp):
    name = "xpulp.p.sh"
    FORM: ClassVar = 1


@irdl_op_definition
class StoreWordOp(StoreOp):
    name = "xpulp.p.sw"
    FORM: ClassVar = 2


@irdl_op_definition
class SpillOp(RISCVInstruction):
    """Saves a value in a word of the kernel's stack frame."""

    name = "xpulp.spill"

    value = operand_def(IntRegisterType)
    slot = prop_def(IntegerAttr[I64])

    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$value `to` $slot attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, slot: int):
        super().__init__(operands=[value], properties={"slot": integer(slot)})

    def assembly_instruction_name(self) -> str:
        return "sw"

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.value, f"{4 * self.slot.value.data}(sp)"


@irdl_op_definition
class ReloadOp(RISCVInstruction):
    """The value last spilled to a slot."""

    name = "xpulp.reload"

    slot = prop_def(IntegerAttr[I64])
    rd = result_def(IntRegisterType)

    traits = traits_def(MemoryReadEffect())
    assembly_format = "$slot attr-dict `:` type($rd)"

    def __init__(self, slot: int):
        super().__init__(result_types=[VIRTUAL], properties={"slot": integer(slot)})

    def assembly_instruction_name(self) -> str:
        return "lw"

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, f"{4 * self.slot.value.data}(sp)"
