"""Elementwise ops and activations."""

from abc import ABC
from itertools import zip_longest
from math import isfinite
from typing import ClassVar

from xdsl.dialects.builtin import Float32Type, FloatAttr, TensorType, f32
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from ..attributes import Shape, element_of, format_shape, require, shape_of
from ..quant import UniformType
from ..shaped import TYPES
from .base import ACTIVATION, ActivatedOp, Activation, TFOp, require_like_activations


@irdl_op_definition
class AddV2Op(ActivatedOp):
    """The sum of two tensors, broadcast as in NumPy."""

    name = "tf.AddV2"

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)

    assembly_format = "$lhs `,` $rhs" + ACTIVATION + TYPES

    def infer_shape(self) -> Shape:
        lhs, rhs = shape_of(self.lhs), shape_of(self.rhs)
        pairs = list(zip_longest(lhs[::-1], rhs[::-1], fillvalue=1))[::-1]
        require(
            all(a == b or 1 in (a, b) for a, b in pairs),
            f"{format_shape(lhs)} and {format_shape(rhs)} don't broadcast",
        )
        return tuple(max(pair) for pair in pairs)

    def verify_elements(self) -> None:
        require_like_activations(self.lhs, self.rhs, self.output)


class UnaryOp(TFOp, ABC):
    """An op that keeps its input's shape, and may change its scale."""

    input = operand_def(TensorType)

    def infer_shape(self) -> Shape:
        return shape_of(self.input)

    def verify_elements(self) -> None:
        require_like_activations(self.input, self.output)


class ActivationOp(UnaryOp, ABC):
    """An activation that an `ActivatedOp` can absorb."""

    KIND: ClassVar[Activation]

    assembly_format = "$input" + TYPES


@irdl_op_definition
class ReluOp(ActivationOp):
    """`max(x, 0)`."""

    name = "tf.Relu"
    KIND: ClassVar = Activation.RELU


@irdl_op_definition
class Relu6Op(ActivationOp):
    """`min(max(x, 0), 6)`. As in tflite-micro, a quantised one clamps and does not rescale."""

    name = "tf.Relu6"
    KIND: ClassVar = Activation.RELU6


@irdl_op_definition
class SoftmaxOp(UnaryOp):
    """`exp(beta * x)`, normalised along the last axis."""

    name = "tf.Softmax"

    beta = prop_def(FloatAttr[Float32Type], default_value=FloatAttr(1.0, f32))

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
