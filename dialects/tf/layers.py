"""Convolutions and matrix products."""

from abc import ABC, abstractmethod
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import TensorType, i32
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def

from ..attributes import Ints, Shape, broadcast, element_of, format_shape, ints, require, shape_of
from ..quant import UniformType
from ..shaped import TYPES
from ..windows import Window
from .base import ACTIVATION, ActivatedOp, require_alike
from .epilogues import NONE, ActivationAttr, PoolingAttr

GEOMETRY = " (`strides` $strides^)? (`padding` $padding^)?"
_WEIGHTED = "$input `,` $weights (`,` $bias^)?"


class WeightedOp(ActivatedOp, ABC):
    """
    Sums of inputs times weights, plus a bias. The last axis of the weights is the output
    channel. A quantised op has a plain i32 bias, in units of the input's scale times the weights'.
    """

    WEIGHTS: ClassVar[tuple[str, ...]]
    """The axes of the weights."""

    input = operand_def(TensorType)
    weights = operand_def(TensorType)
    bias = opt_operand_def(TensorType)

    @property
    def macs(self) -> int:
        return prod(shape_of(self.output)) * prod(shape_of(self.weights)[:-1])

    @abstractmethod
    def product_shape(self, input: Shape, weights: Shape) -> Shape: ...

    def infer_shape(self) -> Shape:
        weights = shape_of(self.weights)
        require(
            len(weights) == len(self.WEIGHTS) and min(weights) > 0,
            f"the weights must be [{', '.join(self.WEIGHTS)}], not {format_shape(weights)}",
        )
        require(shape_of(self.input), "the input needs an axis")
        if self.bias is not None:
            require(shape_of(self.bias) == weights[-1:], f"the bias needs {weights[-1]} elements")
        return self.product_shape(shape_of(self.input), weights)

    def verify_elements(self) -> None:
        require_alike("fq", self.input, self.output)
        input, weights = element_of(self.input), element_of(self.weights)
        bias = input
        if isinstance(input, UniformType):
            bias = i32
            require(
                isinstance(weights, UniformType)
                and weights.storage == input.storage
                and weights.axis in (None, len(self.WEIGHTS) - 1),
                "the weights must be stored like the input, with scales along the output channels",
            )
        else:
            require(weights == input, "a float input needs float weights")
        require(self.bias is None or element_of(self.bias) == bias, f"the bias must be {bias}")


class ConvolutionOp(WeightedOp, ABC):
    """
    The padding is (top, bottom, left, right) and holds real zeros. After the activation may come a
    pool, and `finally` another activation.
    """

    WEIGHTS: ClassVar = ("height", "width", "input channels", "output channels")

    strides = prop_def(Ints, default_value=ints((1, 1)))
    dilations = prop_def(Ints, default_value=ints((1, 1)))
    padding = prop_def(Ints, default_value=ints((0, 0, 0, 0)))
    pool = opt_prop_def(PoolingAttr)
    last_activation = prop_def(ActivationAttr, default_value=ActivationAttr(NONE))

    assembly_format = (
        f"{_WEIGHTED}{GEOMETRY} (`dilations` $dilations^)?{ACTIVATION}"
        f" (`pool` $pool^)? (`finally` $last_activation^)?{TYPES}"
    )

    @property
    def macs(self) -> int:
        weights = shape_of(self.weights)
        return prod(self.window.output_shape(shape_of(self.input), 1)) * prod(weights)

    def verify_(self) -> None:
        super().verify_()
        self.verify_activation(self.last_activation)
        require(self.pool or self.last_activation.data == NONE, "`finally` follows a pool")

    @property
    def window(self) -> Window:
        return Window(
            shape_of(self.weights)[:2],
            self.strides.get_values(),
            self.dilations.get_values(),
            self.padding.get_values(),
        )

    def product_shape(self, input: Shape, weights: Shape) -> Shape:
        shape = self.window.output_shape(input, weights[3])
        _require_groups(input, weights)
        return self.pool.data.window.pooled_shape(shape) if self.pool else shape


@irdl_op_definition
class Conv2DOp(ConvolutionOp):
    """A convolution. Weights with fewer channels than the input make it a grouped one."""

    name = "tf.Conv2D"


@irdl_op_definition
class DepthwiseConv2dNativeOp(ConvolutionOp):
    """
    A convolution of each channel by itself. The weights are [height, width, 1, channels *
    multiplier], so that one axis can carry their scales.
    """

    name = "tf.DepthwiseConv2dNative"

    def product_shape(self, input: Shape, weights: Shape) -> Shape:
        require(weights[2] == 1, "depthwise weights have one input channel")
        return super().product_shape(input, weights)


@irdl_op_definition
class FullyConnectedOp(WeightedOp):
    """A matrix product over the last axis of the input."""

    name = "tf.FullyConnected"
    WEIGHTS: ClassVar = ("input channels", "output channels")

    assembly_format = _WEIGHTED + ACTIVATION + TYPES

    def product_shape(self, input: Shape, weights: Shape) -> Shape:
        require(
            input[-1] == weights[0],
            f"weights of {format_shape(weights)} don't fit an input of {input[-1]} channels",
        )
        return (*input[:-1], weights[1])


@irdl_op_definition
class Conv2DTransposeOp(WeightedOp):
    """
    Spreads each pixel, times the weights, over the result. `crops` are the rows and columns (top,
    bottom, left, right) to take off that; a negative one adds some. With `groups`, the weights have
    the input channels of one group, as a convolution's do.
    """

    name = "tf.Conv2DTranspose"
    WEIGHTS: ClassVar = ConvolutionOp.WEIGHTS

    strides = prop_def(Ints, default_value=ints((1, 1)))
    dilations = prop_def(Ints, default_value=ints((1, 1)))
    crops = prop_def(Ints, default_value=ints((0, 0, 0, 0)))

    assembly_format = (
        _WEIGHTED
        + " (`strides` $strides^)? (`crops` $crops^)? (`dilations` $dilations^)?"
        + ACTIVATION
        + TYPES
    )

    @property
    def window(self) -> Window:
        return Window(
            shape_of(self.weights)[:2], self.strides.get_values(), self.dilations.get_values()
        )

    @property
    def macs(self) -> int:
        return prod(shape_of(self.input)[:3]) * prod(shape_of(self.weights))

    def product_shape(self, input: Shape, weights: Shape) -> Shape:
        spread, crops = self.window.spread_shape(input, weights[3]), self.crops.get_values()
        _require_groups(input, weights)
        require(len(crops) == 4, "the crops must be four numbers")
        return spread[0], spread[1] - sum(crops[:2]), spread[2] - sum(crops[2:]), spread[3]


@irdl_op_definition
class MatMulOp(ActivatedOp):
    """A product of matrices in the last two axes. The axes before them are broadcast."""

    name = "tf.MatMul"

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)

    assembly_format = "$lhs `,` $rhs" + ACTIVATION + TYPES

    @property
    def macs(self) -> int:
        return prod(shape_of(self.output)) * shape_of(self.lhs)[-1]

    def infer_shape(self) -> Shape:
        lhs, rhs = shape_of(self.lhs), shape_of(self.rhs)
        require(
            min(len(lhs), len(rhs)) >= 2 and lhs[-1] == rhs[-2],
            f"{format_shape(lhs)} can't be multiplied by {format_shape(rhs)}",
        )
        return *broadcast(lhs[:-2], rhs[:-2]), lhs[-2], rhs[-1]

    def verify_elements(self) -> None:
        require_alike("iufq", self.lhs, self.rhs, self.output)


def _require_groups(input: Shape, weights: Shape) -> None:
    groups, rest = divmod(input[3], weights[2])
    require(
        groups and not rest and weights[3] % groups == 0,
        f"weights of {format_shape(weights)} don't fit an input of {input[3]} channels",
    )
