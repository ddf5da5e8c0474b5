"""Ops on two activations or along an axis, most of which requantise with one multiplier."""

from abc import ABC

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from ..attributes import Ints, Shape, broadcast, require, shape_of
from .compute import LAYER, BinaryOp, ComputeOp, pointwise
from .regions import Reach
from .requantization import FormAttr

_REQUANTIZE = " `plus` $offset `requantize` $form" + LAYER
_PAIR = "$lhs `,` $rhs `,` $table `zeros` $zero_points"


class RequantizedOp(ComputeOp, ABC):
    """Adds `offset` to each sum. Its last operand has the constants of one channel."""

    offset = prop_def(IntegerAttr[I64])
    form = prop_def(FormAttr)

    def verify_(self) -> None:
        super().verify_()
        size = self.form.data.block_bytes(1)
        require(shape_of(self.operands[-1]) == (size,), f"the table must have {size} bytes")


@irdl_op_definition
class MulOp(RequantizedOp, BinaryOp):
    """The product of two operands, each less its zero point."""

    name = "npu.mul"

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    table = operand_def(TensorType)
    zero_points = prop_def(Ints)

    assembly_format = _PAIR + _REQUANTIZE

    def reaches(self) -> list[list[Reach]]:
        return [*super().reaches(), [Reach()]]


@irdl_op_definition
class DotOp(RequantizedOp):
    """Each row of `lhs` times each row of `rhs`, less their zero points. A row is whole words."""

    name = "npu.dot"

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    table = operand_def(TensorType)
    zero_points = prop_def(Ints)

    assembly_format = _PAIR + _REQUANTIZE

    def infer_shape(self) -> Shape:
        lhs, rhs = shape_of(self.lhs), shape_of(self.rhs)
        require(
            len(lhs) == len(rhs) >= 2 and lhs[-1] == rhs[-1] and lhs[-1] % 4 == 0,
            "the operands need one rank, and rows of one length in words",
        )
        return *broadcast(lhs[:-2], rhs[:-2]), lhs[-2], rhs[-2]

    def reaches(self) -> list[list[Reach]]:
        lhs, rhs = shape_of(self.lhs)[:-2], shape_of(self.rhs)[:-2]
        rows, columns = Reach(len(lhs)), Reach(len(lhs) + 1)
        return [[*pointwise(lhs), rows, Reach()], [*pointwise(rhs), columns, Reach()], [Reach()]]


@irdl_op_definition
class SumOp(RequantizedOp):
    """Along the middle one of three axes."""

    name = "npu.sum"

    input = operand_def(TensorType)
    table = operand_def(TensorType)

    assembly_format = "$input `,` $table" + _REQUANTIZE

    @property
    def granule(self) -> int:
        return 4

    def infer_shape(self) -> Shape:
        require(len(shape := shape_of(self.input)) == 3, "it takes three axes")
        return shape[0], shape[2]

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(0), Reach(), Reach(1)], [Reach()]]


@irdl_op_definition
class ArgMaxOp(ComputeOp):
    """The first index of the maximum along the middle one of three axes, in `width` bytes."""

    name = "npu.arg_max"

    input = operand_def(TensorType)
    width = prop_def(IntegerAttr[I64])

    assembly_format = "$input `width` $width" + LAYER

    @property
    def granule(self) -> int:
        return self.width.value.data

    def infer_shape(self) -> Shape:
        require(len(shape := shape_of(self.input)) == 3, "it takes three axes")
        require(self.granule in (4, 8), "an index has 4 or 8 bytes")
        return shape[0], shape[2], self.granule

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(0), Reach(), Reach(1)]]


@irdl_op_definition
class ExtremeOp(BinaryOp):
    """The higher of two bytes, or the `lower`."""

    name = "npu.extreme"

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    lower = opt_prop_def(UnitAttr)

    assembly_format = "$lhs `,` $rhs (`lower` $lower^)?" + LAYER
