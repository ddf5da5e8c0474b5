"""Float32 numbers in IR. xDSL's own can't be read back from an assembly format if infinite."""

import numpy as np
from xdsl.ir import Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer


def format_real(value: float | np.float32) -> str:
    """The shortest decimal that reads back as the same float32. It always has a point."""
    single = np.float32(value)
    style = (
        np.format_float_positional
        if value == 0 or 1e-7 < abs(value) < 1e9
        else np.format_float_scientific
    )
    text = style(single, trim="0")
    # Reading through float64 rounds twice, which moves a few values by a step.
    return text if np.float32(float(text)) == single else style(float(single), trim="0")


def parse_real(parser: AttrParser) -> float:
    sign = -1.0 if parser.parse_optional_punctuation("-") else 1.0
    word = parser.parse_optional_keyword("inf") or parser.parse_optional_keyword("nan")
    return real(sign * float(word or parser.parse_number())).data


@irdl_attr_definition
class Real(Data[float], SpacedOpaqueSyntaxAttribute):
    name = "tf.real"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> float:
        return parse_real(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(format_real(self.data))


def real(value: float) -> Real:
    with np.errstate(over="ignore"):
        return Real(float(np.float32(value)))
