"""Elementwise ops on several tensors, which are broadcast as in NumPy."""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import TensorType, i1
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def

from ..attributes import Shape, broadcast, element_of, shape_of
from ..shaped import TYPES
from .base import ACTIVATION, ActivatedOp, TFOp, require_alike


class BroadcastOp(TFOp, ABC):
    def infer_shape(self) -> Shape:
        return broadcast(*map(shape_of, self.operands))


class BinaryOp(BroadcastOp, ABC):
    KINDS: ClassVar[str] = "iufq"
    """Of the elements that it takes, as `kind_of` names them."""

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)

    assembly_format = "$lhs `,` $rhs" + TYPES

    def verify_elements(self) -> None:
        require_alike(self.KINDS, self.lhs, self.rhs, self.output)


class ArithmeticOp(BinaryOp, ActivatedOp, ABC):
    assembly_format = "$lhs `,` $rhs" + ACTIVATION + TYPES


class ComparisonOp(BinaryOp, ABC):
    KINDS: ClassVar[str] = "biufq"

    def infer_element(self) -> Attribute:
        return i1

    def verify_elements(self) -> None:
        require_alike(self.KINDS, self.lhs, self.rhs)
        require_alike("b", self.output)


@irdl_op_definition
class AddV2Op(ArithmeticOp):
    name = "tf.AddV2"


@irdl_op_definition
class SubOp(ArithmeticOp):
    name = "tf.Sub"


@irdl_op_definition
class MulOp(ArithmeticOp):
    name = "tf.Mul"


@irdl_op_definition
class DivOp(ArithmeticOp):
    """Integers are rounded towards zero."""

    name = "tf.Div"


@irdl_op_definition
class FloorDivOp(BinaryOp):
    name = "tf.FloorDiv"


@irdl_op_definition
class FloorModOp(BinaryOp):
    """The remainder, with the sign of `rhs`."""

    name = "tf.FloorMod"


@irdl_op_definition
class PowOp(BinaryOp):
    name = "tf.Pow"


@irdl_op_definition
class MaximumOp(BinaryOp):
    name = "tf.Maximum"


@irdl_op_definition
class MinimumOp(BinaryOp):
    name = "tf.Minimum"


@irdl_op_definition
class SquaredDifferenceOp(BinaryOp):
    name = "tf.SquaredDifference"


@irdl_op_definition
class PReluOp(BinaryOp):
    """`lhs` above zero, and `lhs * rhs` below."""

    name = "tf.PRelu"


@irdl_op_definition
class LogicalAndOp(BinaryOp):
    name = "tf.LogicalAnd"
    KINDS: ClassVar = "b"


@irdl_op_definition
class LogicalOrOp(BinaryOp):
    name = "tf.LogicalOr"
    KINDS: ClassVar = "b"


@irdl_op_definition
class EqualOp(ComparisonOp):
    name = "tf.Equal"


@irdl_op_definition
class NotEqualOp(ComparisonOp):
    name = "tf.NotEqual"


@irdl_op_definition
class LessOp(ComparisonOp):
    name = "tf.Less"


@irdl_op_definition
class LessEqualOp(ComparisonOp):
    name = "tf.LessEqual"


@irdl_op_definition
class GreaterOp(ComparisonOp):
    name = "tf.Greater"


@irdl_op_definition
class GreaterEqualOp(ComparisonOp):
    name = "tf.GreaterEqual"


@irdl_op_definition
class SelectV2Op(BroadcastOp):
    name = "tf.SelectV2"

    condition = operand_def(TensorType)
    if_true = operand_def(TensorType)
    if_false = operand_def(TensorType)

    assembly_format = "$condition `,` $if_true `,` $if_false" + TYPES

    def infer_element(self) -> Attribute:
        return element_of(self.if_true)

    def verify_elements(self) -> None:
        require_alike("b", self.condition)
        require_alike("biufq", self.if_true, self.if_false, self.output)
