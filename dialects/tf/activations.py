"""The functions that a layer can absorb."""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def

from ..attributes import Property, require
from ..reals import Real
from ..shaped import TYPES
from .epilogues import Activation
from .unary import PointwiseOp


class ActivationOp(PointwiseOp, ABC):
    NAME: ClassVar[str]
    PARAMETERS: ClassVar[tuple[str, ...]] = ()
    """The properties that are its parameters as an `Activation`."""

    @property
    def function(self) -> Activation:
        return Activation(self.NAME, tuple(getattr(self, name).data for name in self.PARAMETERS))


@irdl_op_definition
class ReluOp(ActivationOp):
    """`max(x, 0)`."""

    name = "tf.Relu"
    NAME: ClassVar = "relu"
    KINDS: ClassVar = "iufq"


@irdl_op_definition
class Relu6Op(ActivationOp):
    """`min(max(x, 0), 6)`. As in tflite-micro, an int8 one clamps and does not rescale."""

    name = "tf.Relu6"
    NAME: ClassVar = "relu6"
    KINDS: ClassVar = "iufq"


@irdl_op_definition
class ClipByValueOp(ActivationOp):
    """`min(max(x, low), high)`. A limit may be infinite."""

    name = "tf.ClipByValue"
    NAME: ClassVar = "clip"
    PARAMETERS: ClassVar = ("low", "high")

    low = prop_def(Real)
    high = prop_def(Real)

    assembly_format = "$input `between` $low `and` $high" + TYPES

    def verify_elements(self) -> None:
        super().verify_elements()
        require(self.low.data <= self.high.data, "the limits must be in order")


@irdl_op_definition
class LeakyReluOp(ActivationOp):
    """`x` above zero, and `alpha * x` below."""

    name = "tf.LeakyRelu"
    NAME: ClassVar = "leaky_relu"
    PARAMETERS: ClassVar = ("alpha",)

    alpha = prop_def(Real)

    assembly_format = "$input `alpha` $alpha" + TYPES


@irdl_op_definition
class EluOp(ActivationOp):
    """`x` above zero, and `alpha * (exp(x) - 1)` below."""

    name = "tf.Elu"
    NAME: ClassVar = "elu"
    PARAMETERS: ClassVar = ("alpha",)

    alpha = prop_def(Real)

    assembly_format = "$input `alpha` $alpha" + TYPES


class RampOp(ActivationOp, ABC):
    """Built on the ramp `clip(slope * (x + offset), 0, 1)`."""

    PARAMETERS: ClassVar = ("slope", "offset")

    slope = prop_def(Real)
    offset = prop_def(Real)

    assembly_format = "$input `slope` $slope `offset` $offset" + TYPES


@irdl_op_definition
class HardSigmoidOp(RampOp):
    """The ramp."""

    name = "tf.HardSigmoid"
    NAME: ClassVar = "hard_sigmoid"


@irdl_op_definition
class HardSwishOp(RampOp):
    """`x` times the ramp."""

    name = "tf.HardSwish"
    NAME: ClassVar = "hard_swish"


@irdl_op_definition
class GeluOp(ActivationOp):
    """`x` times the normal distribution function, or the `approximate` form with tanh."""

    name = "tf.Gelu"
    NAME: ClassVar = "gelu"

    approximate = opt_prop_def(UnitAttr)

    assembly_format = "$input (`approximate` $approximate^)?" + TYPES

    @property
    def function(self) -> Activation:
        return Activation("gelu" if self.approximate is None else "gelu_tanh")


@irdl_op_definition
class SigmoidOp(ActivationOp):
    name = "tf.Sigmoid"
    NAME: ClassVar = "sigmoid"


@irdl_op_definition
class TanhOp(ActivationOp):
    name = "tf.Tanh"
    NAME: ClassVar = "tanh"


@irdl_op_definition
class SwishOp(ActivationOp):
    """`x * sigmoid(x)`, or SiLU."""

    name = "tf.Swish"
    NAME: ClassVar = "swish"


_BY_NAME = {
    kind.NAME: kind
    for kind in (
        ClipByValueOp,
        EluOp,
        GeluOp,
        HardSigmoidOp,
        HardSwishOp,
        LeakyReluOp,
        Relu6Op,
        ReluOp,
        SigmoidOp,
        SwishOp,
        TanhOp,
    )
}


def op_for(function: Activation) -> tuple[type[ActivationOp], dict[str, Property]]:
    """The op that computes an activation, and its properties."""
    if function.name == "gelu_tanh":
        return GeluOp, {"approximate": True}
    kind = _BY_NAME[function.name]
    return kind, dict(zip(kind.PARAMETERS, map(float, function.parameters), strict=True))
