"""Scalar and packed arithmetic. Each op has the name that the vendor's assembler uses."""

from abc import ABC
from typing import ClassVar

from xdsl.backend.register_allocatable import RegisterConstraints
from xdsl.dialects.builtin import I64, IntegerAttr
from xdsl.dialects.riscv import AssemblyInstructionArg, IntRegisterType
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, prop_def, result_def

from ..attributes import integer, require
from .base import REGISTERS, VIRTUAL, Instruction, fields


class UnaryOp(Instruction, ABC):
    rs1 = operand_def(IntRegisterType)
    rd = result_def(IntRegisterType)

    assembly_format = "$rs1" + REGISTERS

    def __init__(self, rs1: SSAValue):
        super().__init__(operands=[rs1], result_types=[VIRTUAL])

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, self.rs1

    @property
    def word(self) -> int:
        return self.BITS | fields(self.rd, self.rs1)


class BinaryOp(Instruction, ABC):
    rs1 = operand_def(IntRegisterType)
    rs2 = operand_def(IntRegisterType)
    rd = result_def(IntRegisterType)

    assembly_format = "$rs1 `,` $rs2" + REGISTERS

    def __init__(self, rs1: SSAValue, rs2: SSAValue):
        super().__init__(operands=[rs1, rs2], result_types=[VIRTUAL])

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, self.rs1, self.rs2

    @property
    def word(self) -> int:
        return self.BITS | fields(self.rd, self.rs1, self.rs2)


class UpdateOp(Instruction, ABC):
    """Reads its destination too: `rd` takes the register of `old`."""

    old = operand_def(IntRegisterType)
    rs1 = operand_def(IntRegisterType)
    rs2 = operand_def(IntRegisterType)
    rd = result_def(IntRegisterType)

    assembly_format = "$old `,` $rs1 `,` $rs2" + REGISTERS

    def __init__(self, old: SSAValue, rs1: SSAValue, rs2: SSAValue):
        super().__init__(operands=[old, rs1, rs2], result_types=[VIRTUAL])

    def get_register_constraints(self) -> RegisterConstraints:
        return RegisterConstraints((self.rs1, self.rs2), (), ((self.old, self.rd),))

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, self.rs1, self.rs2

    @property
    def word(self) -> int:
        return self.BITS | fields(self.rd, self.rs1, self.rs2)


@irdl_op_definition
class AddShiftOp(Instruction):
    """`(rs1 + rs2) >> shift`, signed."""

    name = "xpulp.p.addn"
    BITS: ClassVar = 0x0000_205B

    rs1 = operand_def(IntRegisterType)
    rs2 = operand_def(IntRegisterType)
    shift = prop_def(IntegerAttr[I64])
    rd = result_def(IntRegisterType)

    assembly_format = "$rs1 `,` $rs2 `,` $shift" + REGISTERS

    def __init__(self, rs1: SSAValue, rs2: SSAValue, shift: int):
        super().__init__(
            operands=[rs1, rs2], result_types=[VIRTUAL], properties={"shift": integer(shift)}
        )

    def verify_(self) -> None:
        require(self.shift.value.data in range(32), "the shift must lie in 0..31")

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, self.rs1, self.rs2, self.shift

    @property
    def word(self) -> int:
        return self.BITS | fields(self.rd, self.rs1, self.rs2, self.shift.value.data)


@irdl_op_definition
class CoreOp(Instruction):
    """The number of the core in the first cluster."""

    name = "xpulp.csrr"
    BITS: ClassVar = 0xF140_2073

    rd = result_def(IntRegisterType)

    assembly_format = "attr-dict `:` type($rd)"

    def __init__(self):
        super().__init__(result_types=[VIRTUAL])

    def assembly_line_args(self) -> tuple[AssemblyInstructionArg, ...]:
        return self.rd, hex(self.BITS >> 20)

    @property
    def word(self) -> int:
        return self.BITS | fields(self.rd)


@irdl_op_definition
class AbsOp(UnaryOp):
    """The magnitude."""

    name = "xpulp.p.abs"
    BITS: ClassVar = 0x0400_0033


@irdl_op_definition
class LastOneOp(UnaryOp):
    """The index of the highest set bit, or 32."""

    name = "xpulp.p.fl1"
    BITS: ClassVar = 0x1000_1033


@irdl_op_definition
class MinOp(BinaryOp):
    """The signed minimum."""

    name = "xpulp.p.min"
    BITS: ClassVar = 0x0400_4033


@irdl_op_definition
class MinUnsignedOp(BinaryOp):
    """The unsigned minimum."""

    name = "xpulp.p.minu"
    BITS: ClassVar = 0x0400_5033


@irdl_op_definition
class MaxOp(BinaryOp):
    """The signed maximum."""

    name = "xpulp.p.max"
    BITS: ClassVar = 0x0400_6033


@irdl_op_definition
class ClipOp(BinaryOp):
    """`rs1` clamped to `-rs2 - 1..rs2`."""

    name = "xpulp.p.clipr"
    BITS: ClassVar = 0x1400_5033


@irdl_op_definition
class ClipUnsignedOp(BinaryOp):
    """`rs1` clamped to `0..rs2`."""

    name = "xpulp.p.clipur"
    BITS: ClassVar = 0x1400_6033


@irdl_op_definition
class MacOp(UpdateOp):
    """`old + rs1 * rs2`."""

    name = "xpulp.p.mac"
    BITS: ClassVar = 0x4200_0033


@irdl_op_definition
class AddShiftByOp(UpdateOp):
    """`(old + rs1) >> rs2`, unsigned. Only the low five bits of `rs2` count."""

    name = "xpulp.p.addunr"
    BITS: ClassVar = 0xC000_205B


@irdl_op_definition
class AddShiftSignedByOp(UpdateOp):
    """The same, signed."""

    name = "xpulp.p.addnr"
    BITS: ClassVar = 0x4000_205B


@irdl_op_definition
class AddBytesOp(BinaryOp):
    """Four sums of bytes, which wrap."""

    name = "xpulp.pv.add.b"
    BITS: ClassVar = 0x0000_1057


@irdl_op_definition
class MinBytesOp(BinaryOp):
    """Four minima of signed bytes."""

    name = "xpulp.pv.min.b"
    BITS: ClassVar = 0x2000_1057


@irdl_op_definition
class MaxBytesOp(BinaryOp):
    """Four maxima of signed bytes."""

    name = "xpulp.pv.max.b"
    BITS: ClassVar = 0x3000_1057


@irdl_op_definition
class DotOp(BinaryOp):
    """The dot product of four signed bytes."""

    name = "xpulp.pv.dotsp.b"
    BITS: ClassVar = 0x9800_1057


@irdl_op_definition
class SumDotOp(UpdateOp):
    """`old` plus the dot product of four signed bytes."""

    name = "xpulp.pv.sdotsp.b"
    BITS: ClassVar = 0xB800_1057


@irdl_op_definition
class SumDotUnsignedOp(UpdateOp):
    """The same, but the bytes of `rs1` are unsigned."""

    name = "xpulp.pv.sdotusp.b"
    BITS: ClassVar = 0xA800_1057


@irdl_op_definition
class ShuffleOp(UpdateOp):
    """Each byte of `rs2` picks a byte: 0..3 of `old`, 4..7 of `rs1`."""

    name = "xpulp.pv.shuffle2.b"
    BITS: ClassVar = 0xC800_1057


@irdl_op_definition
class PackHalvesOp(BinaryOp):
    """The low half of `rs1` above the low half of `rs2`."""

    name = "xpulp.pv.pack.h"
    BITS: ClassVar = 0xD000_0057
