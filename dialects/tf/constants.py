"""Constants."""

from typing import Self

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ..attributes import Array, Shape, array, dense, element_of, require
from ..quant import storage_dtype
from .base import TFOp


@irdl_op_definition
class ConstOp(TFOp):
    """
    A constant. A quantised one holds its stored integers, and states its type after an arrow.

        tf.Const dense<[1, 2]> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.5>>
    """

    name = "tf.Const"

    value = prop_def(DenseIntOrFPElementsAttr)

    @classmethod
    def of(cls, values: Array, element: Attribute | None = None) -> Self:
        value = dense(values)
        return cls.infer([], element or value.get_element_type(), value=value)

    def infer_shape(self) -> Shape:
        return self.value.get_shape()

    def verify_elements(self) -> None:
        require(
            array(self.value).dtype == storage_dtype(element_of(self.output)),
            "the value must have the result's storage type",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        value = parser.parse_attribute()
        if not isa(value, DenseIntOrFPElementsAttr):
            parser.raise_error("expected dense elements")
        result = parser.parse_type() if parser.parse_optional_punctuation("->") else value.type
        return cls.create(result_types=[result], properties={"value": value}, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        values = array(self.value)
        if (
            values.dtype.kind == "f"
            and (~np.isfinite(values) | (values == 0) & np.signbit(values)).any()
        ):
            # xDSL would read infinities back as other numbers, and drop the sign of a zero.
            printer.print_string(f'dense<"0x{values.tobytes().hex().upper()}"> : {self.value.type}')
        else:
            printer.print_attribute(self.value)
        if self.output.type != self.value.type:
            printer.print_string(" -> ")
            printer.print_attribute(self.output.type)


def constant_value(value: SSAValue) -> Array | None:
    """The stored elements of `value`, if it is a constant."""
    return array(value.owner.value) if isinstance(value.owner, ConstOp) else None


def constant_indices(value: SSAValue, role: str) -> Array:
    """The elements of an operand that must be a constant of int32 or int64."""
    values = constant_value(value)
    if values is None or values.dtype.kind != "i" or values.itemsize < 4:
        raise VerifyException(f"the {role} must be a constant of i32 or i64")
    return values
