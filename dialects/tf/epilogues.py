"""What an op can do to its own result: an activation, and a pool."""

from dataclasses import dataclass
from math import inf
from typing import Self

from xdsl.ir import Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..attributes import require
from ..reals import format_real, parse_real
from ..windows import Window

_CLAMPS = {"none": (-inf, inf), "relu": (0.0, inf), "relu6": (0.0, 6.0)}
_PARAMETERS = {
    **dict.fromkeys((*_CLAMPS, "gelu", "gelu_tanh", "sigmoid", "swish", "tanh"), 0),
    **dict.fromkeys(("elu", "leaky_relu"), 1),
    **dict.fromkeys(("clip", "hard_sigmoid", "hard_swish"), 2),
}


@dataclass(frozen=True)
class Activation:
    """Its name and parameters are those of an `ActivationOp`."""

    name: str = "none"
    parameters: tuple[float, ...] = ()

    @classmethod
    def clamp(cls, low: float, high: float) -> Self:
        """Under its own name, if it has one."""
        names = (name for name, limits in _CLAMPS.items() if limits == (low, high))
        return cls(name) if (name := next(names, None)) else cls("clip", (low, high))

    @property
    def limits(self) -> tuple[float, float] | None:
        """If it is a clamp."""
        return (
            (self.parameters[0], self.parameters[1])
            if self.name == "clip"
            else _CLAMPS.get(self.name)
        )

    @property
    def never_decreases(self) -> bool:
        if self.name in ("elu", "leaky_relu", "hard_sigmoid"):
            return self.parameters[0] >= 0
        return self.limits is not None or self.name in ("sigmoid", "tanh")

    @property
    def is_never_negative(self) -> bool:
        return min(self.limits) >= 0 if self.limits else self.name in ("hard_sigmoid", "sigmoid")

    def then(self, other: "Activation") -> "Activation | None":
        """The two in a row, if that is one activation."""
        if self == NONE:
            return other
        if self.limits is None or other.limits is None:
            return None
        low, high = other.limits
        return Activation.clamp(*(min(max(end, low), high) for end in self.limits))


NONE = Activation()


@irdl_attr_definition
class ActivationAttr(Data[Activation], SpacedOpaqueSyntaxAttribute):
    """As in `relu`, or `clip(-1.0, inf)`."""

    name = "tf.activation"

    def verify(self) -> None:
        name, count = self.data.name, len(self.data.parameters)
        require(
            _PARAMETERS.get(name) == count, f"there is no activation {name} of {count} parameters"
        )

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Activation:
        name = parser.parse_identifier()
        parameters = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parse_real(parser)
        )
        return Activation(name, tuple(parameters or ()))

    def print_parameter(self, printer: Printer) -> None:
        numbers = ", ".join(map(format_real, self.data.parameters))
        printer.print_string(f"{self.data.name}({numbers})" if numbers else self.data.name)


@dataclass(frozen=True)
class Pooling:
    """The kind is `max`, `avg`, or `avg_counting` where the padding counts as real zeros."""

    kind: str
    window: Window


@irdl_attr_definition
class PoolingAttr(Data[Pooling], SpacedOpaqueSyntaxAttribute):
    """The kind, size, strides and padding, as in `max [2, 2] [2, 2] [0, 0, 0, 0]`."""

    name = "tf.pooling"

    def verify(self) -> None:
        require(
            self.data.kind in ("max", "avg", "avg_counting"), f"there is no pool {self.data.kind}"
        )

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Pooling:
        kind = parser.parse_identifier()
        size, strides, padding = (
            tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer))
            for _ in range(3)
        )
        return Pooling(kind, Window(size, strides, padding=padding))

    def print_parameter(self, printer: Printer) -> None:
        window = self.data.window
        printer.print_string(
            f"{self.data.kind} {[*window.size]} {[*window.strides]} {[*window.padding]}"
        )
