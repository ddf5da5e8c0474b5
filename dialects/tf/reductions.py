"""Reductions and normalisations."""

from abc import ABC
from typing import ClassVar

from xdsl.dialects.builtin import TensorType, UnitAttr, i64
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from ..attributes import Shape, axis_in, format_shape, require, shape_of
from ..reals import Real
from ..shaped import TYPES
from .base import TFOp, require_alike
from .constants import constant_indices


class ReductionOp(TFOp, ABC):
    """
    Over the axes in a constant of i32 or i64. They may be negative or repeated. With none, nothing
    is reduced, as in TensorFlow.
    """

    KINDS: ClassVar[str] = "iufq"

    input = operand_def(TensorType)
    axes = operand_def(TensorType)
    keep_dims = opt_prop_def(UnitAttr)

    assembly_format = "$input `,` $axes (`keep_dims` $keep_dims^)?" + TYPES

    @property
    def reduced(self) -> Shape:
        """The axes in order, once each, and counted from the start."""
        axes, rank = constant_indices(self.axes, "axes"), len(shape_of(self.input))
        require(axes.ndim <= 1, "the axes must be a scalar or a vector")
        return tuple(sorted({axis_in(axis, rank) for axis in axes.ravel().tolist()}))

    def infer_shape(self) -> Shape:
        reduced, keep = self.reduced, self.keep_dims is not None
        sizes = enumerate(shape_of(self.input))
        return tuple(1 if i in reduced else size for i, size in sizes if keep or i not in reduced)

    def verify_elements(self) -> None:
        require_alike(self.KINDS, self.input, self.output)


@irdl_op_definition
class AllOp(ReductionOp):
    name = "tf.All"
    KINDS: ClassVar = "b"


@irdl_op_definition
class AnyOp(ReductionOp):
    name = "tf.Any"
    KINDS: ClassVar = "b"


@irdl_op_definition
class MaxOp(ReductionOp):
    name = "tf.Max"


@irdl_op_definition
class MinOp(ReductionOp):
    name = "tf.Min"


@irdl_op_definition
class MeanOp(ReductionOp):
    """Integers are rounded towards zero."""

    name = "tf.Mean"


@irdl_op_definition
class ProdOp(ReductionOp):
    name = "tf.Prod"


@irdl_op_definition
class SumOp(ReductionOp):
    name = "tf.Sum"


class ArgOp(ReductionOp, ABC):
    """The first index of an extreme along one axis."""

    def infer_element(self) -> Attribute:
        return i64

    def verify_elements(self) -> None:
        require(len(self.reduced) == 1, "it takes exactly one axis")
        require(shape_of(self.input)[self.reduced[0]], "the axis is empty")
        require_alike("biufq", self.input)
        require_alike("i", self.output)


@irdl_op_definition
class ArgMaxOp(ArgOp):
    name = "tf.ArgMax"


@irdl_op_definition
class ArgMinOp(ArgOp):
    name = "tf.ArgMin"


@irdl_op_definition
class FusedBatchNormOp(TFOp):
    """`(x - mean) / sqrt(variance + epsilon) * scale + offset`, for each channel."""

    name = "tf.FusedBatchNorm"

    input = operand_def(TensorType)
    scale = operand_def(TensorType)
    offset = operand_def(TensorType)
    mean = operand_def(TensorType)
    variance = operand_def(TensorType)
    epsilon = prop_def(Real)

    assembly_format = (
        "$input `,` $scale `,` $offset `,` $mean `,` $variance `epsilon` $epsilon" + TYPES
    )

    def infer_shape(self) -> Shape:
        shape = shape_of(self.input)
        require(
            shape and all(shape_of(value) == shape[-1:] for value in self.operands[1:]),
            "each statistic needs an element for each channel",
        )
        return shape

    def verify_elements(self) -> None:
        require_alike("f", *self.operands, self.output)


class NormOp(TFOp, ABC):
    """Normalises over the last axes, as many as `gamma` has. Then it scales and shifts."""

    input = operand_def(TensorType)
    gamma = operand_def(TensorType)
    beta = operand_def(TensorType)
    epsilon = prop_def(Real)

    assembly_format = "$input `,` $gamma `,` $beta `epsilon` $epsilon" + TYPES

    def infer_shape(self) -> Shape:
        shape, gamma = shape_of(self.input), shape_of(self.gamma)
        require(
            gamma and shape[-len(gamma) :] == gamma == shape_of(self.beta),
            f"gamma and beta must span the last axes of {format_shape(shape)}",
        )
        return shape

    def verify_elements(self) -> None:
        require_alike("fq", self.input, self.output)
        require_alike("f", self.gamma, self.beta)


@irdl_op_definition
class LayerNormOp(NormOp):
    """`(x - mean) / sqrt(variance + epsilon) * gamma + beta`."""

    name = "tf.LayerNorm"


@irdl_op_definition
class RMSNormOp(NormOp):
    """`x / sqrt(mean(x**2) + epsilon) * gamma + beta`."""

    name = "tf.RMSNorm"
