"""Ops that change the element type."""

from abc import ABC
from enum import auto

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, operand_def, prop_def
from xdsl.utils.str_enum import StrEnum

from ..attributes import Shape, element_of, require, shape_of
from ..quant import storage_dtype
from ..shaped import TYPES
from .base import TFOp, kind_of


class Ties(StrEnum):
    """Where a value goes that lies halfway between two steps."""

    AWAY = auto()
    """From zero, as in TFLite."""
    EVEN = auto()
    """As in ONNX."""
    UP = auto()
    """As in TensorFlow's fake-quant."""


@irdl_attr_definition
class TiesAttr(EnumAttribute[Ties], SpacedOpaqueSyntaxAttribute):
    name = "tf.ties"


class ConversionOp(TFOp, ABC):
    input = operand_def(TensorType)

    assembly_format = "$input" + TYPES

    def infer_shape(self) -> Shape:
        return shape_of(self.input)


@irdl_op_definition
class CastOp(ConversionOp):
    """Between plain types. A float is rounded towards zero, and an integer wraps."""

    name = "tf.Cast"

    def verify_elements(self) -> None:
        require("q" not in map(kind_of, (self.input, self.output)), "a cast takes plain types")


@irdl_op_definition
class BitcastOp(ConversionOp):
    """The same stored integers, with another scale or with none."""

    name = "tf.Bitcast"

    def verify_elements(self) -> None:
        stored = {storage_dtype(element_of(value)) for value in (self.input, self.output)}
        require(len(stored) == 1, "the input and the result must be stored alike")


@irdl_op_definition
class QuantizeOp(ConversionOp):
    """From float, or from another quantised type with TFLite's integer arithmetic."""

    name = "tf.Quantize"

    ties = prop_def(TiesAttr, default_value=TiesAttr(Ties.AWAY))

    assembly_format = "$input (`ties` $ties^)?" + TYPES

    def verify_elements(self) -> None:
        require(kind_of(self.input) in "fq", "the input must be float or quantised")
        require(kind_of(self.output) == "q", "the result must be quantised")


@irdl_op_definition
class DequantizeOp(ConversionOp):
    name = "tf.Dequantize"

    def verify_elements(self) -> None:
        require(kind_of(self.input) + kind_of(self.output) == "qf", "it turns quantised into float")
