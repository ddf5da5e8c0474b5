"""Functions of one element, and of one row."""

from abc import ABC
from math import isfinite
from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from ..attributes import Shape, element_of, require, shape_of
from ..quant import UniformType
from ..reals import Real, real
from ..shaped import TYPES
from .base import TFOp, require_alike


class UnaryOp(TFOp, ABC):
    """An op that keeps its input's shape, and may change its scale."""

    KINDS: ClassVar[str] = "fq"
    """Of the elements that it takes, as `kind_of` names them."""

    input = operand_def(TensorType)

    assembly_format = "$input" + TYPES

    def infer_shape(self) -> Shape:
        return shape_of(self.input)

    def verify_elements(self) -> None:
        require_alike(self.KINDS, self.input, self.output)


class PointwiseOp(UnaryOp, ABC):
    """Each element of the result depends on one of the input."""


@irdl_op_definition
class SoftplusOp(PointwiseOp):
    """`log(1 + exp(x))`."""

    name = "tf.Softplus"


@irdl_op_definition
class AbsOp(PointwiseOp):
    name = "tf.Abs"
    KINDS: ClassVar = "iufq"


@irdl_op_definition
class NegOp(PointwiseOp):
    name = "tf.Neg"
    KINDS: ClassVar = "ifq"


@irdl_op_definition
class SignOp(PointwiseOp):
    name = "tf.Sign"
    KINDS: ClassVar = "iufq"


@irdl_op_definition
class SquareOp(PointwiseOp):
    name = "tf.Square"
    KINDS: ClassVar = "iufq"


@irdl_op_definition
class SqrtOp(PointwiseOp):
    name = "tf.Sqrt"


@irdl_op_definition
class RsqrtOp(PointwiseOp):
    name = "tf.Rsqrt"


@irdl_op_definition
class ReciprocalOp(PointwiseOp):
    name = "tf.Reciprocal"


@irdl_op_definition
class ExpOp(PointwiseOp):
    name = "tf.Exp"


@irdl_op_definition
class LogOp(PointwiseOp):
    name = "tf.Log"


@irdl_op_definition
class ErfOp(PointwiseOp):
    name = "tf.Erf"


@irdl_op_definition
class SinOp(PointwiseOp):
    name = "tf.Sin"


@irdl_op_definition
class CosOp(PointwiseOp):
    name = "tf.Cos"


@irdl_op_definition
class FloorOp(PointwiseOp):
    name = "tf.Floor"


@irdl_op_definition
class CeilOp(PointwiseOp):
    name = "tf.Ceil"


@irdl_op_definition
class RoundOp(PointwiseOp):
    """Ties go to the even number."""

    name = "tf.Round"


@irdl_op_definition
class LogicalNotOp(PointwiseOp):
    name = "tf.LogicalNot"
    KINDS: ClassVar = "b"


@irdl_op_definition
class SoftmaxOp(UnaryOp):
    """`exp(beta * x)`, normalised along the last axis."""

    name = "tf.Softmax"

    beta = prop_def(Real, default_value=real(1))

    assembly_format = "$input (`beta` $beta^)?" + TYPES

    def verify_elements(self) -> None:
        super().verify_elements()
        require(shape_of(self.input), "the input needs an axis")
        beta = self.beta.data
        require(isfinite(beta) and beta > 0, "beta must be positive and finite")
        if isinstance(result := element_of(self.output), UniformType):
            require(
                result.scale == 1 / 256 and result.zero_point == result.limits[0],
                "a quantised result must have scale 1/256 and the lowest zero point",
            )


@irdl_op_definition
class LogSoftmaxOp(UnaryOp):
    """The logarithm of softmax, along the last axis."""

    name = "tf.LogSoftmax"

    def verify_elements(self) -> None:
        super().verify_elements()
        require(shape_of(self.input), "the input needs an axis")
