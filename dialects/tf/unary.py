"""Functions of one element, and of one row."""

from abc import ABC
from math import isfinite
from typing import ClassVar

from xdsl.dialects.builtin import TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from ..attributes import Real, Shape, element_of, real, require, shape_of
from ..quant import UniformType
from ..shaped import TYPES
from .base import Activation, TFOp, require_alike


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


class ActivationOp(PointwiseOp, ABC):
    """An activation that an `ActivatedOp` can absorb."""

    KINDS: ClassVar[str] = "iufq"
    KIND: ClassVar[Activation]


@irdl_op_definition
class ReluOp(ActivationOp):
    """`max(x, 0)`."""

    name = "tf.Relu"
    KIND: ClassVar = Activation.RELU


@irdl_op_definition
class Relu6Op(ActivationOp):
    """`min(max(x, 0), 6)`. As in tflite-micro, an int8 one clamps and does not rescale."""

    name = "tf.Relu6"
    KIND: ClassVar = Activation.RELU6


@irdl_op_definition
class ClipByValueOp(PointwiseOp):
    """`min(max(x, low), high)`. A limit may be infinite."""

    name = "tf.ClipByValue"

    low = prop_def(Real)
    high = prop_def(Real)

    assembly_format = "$input `between` $low `and` $high" + TYPES


@irdl_op_definition
class LeakyReluOp(PointwiseOp):
    """`x` above zero, and `alpha * x` below."""

    name = "tf.LeakyRelu"

    alpha = prop_def(Real)

    assembly_format = "$input `alpha` $alpha" + TYPES


@irdl_op_definition
class EluOp(PointwiseOp):
    """`x` above zero, and `alpha * (exp(x) - 1)` below."""

    name = "tf.Elu"

    alpha = prop_def(Real)

    assembly_format = "$input `alpha` $alpha" + TYPES


class RampOp(PointwiseOp, ABC):
    """Built on the ramp `clip(slope * (x + offset), 0, 1)`."""

    slope = prop_def(Real)
    offset = prop_def(Real)

    assembly_format = "$input `slope` $slope `offset` $offset" + TYPES


@irdl_op_definition
class HardSigmoidOp(RampOp):
    """The ramp."""

    name = "tf.HardSigmoid"


@irdl_op_definition
class HardSwishOp(RampOp):
    """`x` times the ramp."""

    name = "tf.HardSwish"


@irdl_op_definition
class GeluOp(PointwiseOp):
    """`x` times the normal distribution function, or the `approximate` form with tanh."""

    name = "tf.Gelu"

    approximate = opt_prop_def(UnitAttr)

    assembly_format = "$input (`approximate` $approximate^)?" + TYPES


@irdl_op_definition
class SigmoidOp(PointwiseOp):
    name = "tf.Sigmoid"


@irdl_op_definition
class TanhOp(PointwiseOp):
    name = "tf.Tanh"


@irdl_op_definition
class SwishOp(PointwiseOp):
    """`x * sigmoid(x)`, or SiLU."""

    name = "tf.Swish"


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
        beta = self.beta.value.data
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
