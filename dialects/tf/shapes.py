"""Constants, and ops that move elements without computing."""

from math import prod
from typing import Self

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ..attributes import Array, Shape, array, dense, element_of, format_shape, require, shape_of
from ..quant import storage_dtype
from ..shaped import TYPES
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
        return cls.infer([], element or value.get_element_type(), {"value": value})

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


@irdl_op_definition
class ReshapeOp(TFOp):
    """The same elements in another shape, of which one size may be -1."""

    name = "tf.Reshape"

    input = operand_def(TensorType)
    shape = operand_def(TensorType)

    assembly_format = "$input `,` $shape" + TYPES

    def infer_shape(self) -> Shape:
        sizes: list[int] = constant_indices(self.shape, "shape").ravel().tolist()
        count = prod(shape_of(self.input))
        known = prod(size for size in sizes if size != -1)
        shape = tuple(count // max(known, 1) if size == -1 else size for size in sizes)
        require(
            sizes.count(-1) <= 1 and min(shape, default=1) > 0 and prod(shape) == count,
            f"{count} elements don't make a {format_shape(sizes)} tensor",
        )
        return shape


@irdl_op_definition
class PadOp(TFOp):
    """Surrounds the input with real zeros: one (before, after) pair of counts for each axis."""

    name = "tf.Pad"

    input = operand_def(TensorType)
    paddings = operand_def(TensorType)

    assembly_format = "$input `,` $paddings" + TYPES

    @property
    def widths(self) -> list[list[int]]:
        return constant_indices(self.paddings, "paddings").tolist()

    def infer_shape(self) -> Shape:
        shape = shape_of(self.input)
        require(shape_of(self.paddings) == (len(shape), 2), "each axis needs a pair of paddings")
        require(all(min(pair) >= 0 for pair in self.widths), "paddings must not be negative")
        return tuple(size + sum(pair) for size, pair in zip(shape, self.widths, strict=True))
