"""The base of ops that kernels compute, and those that need no weights."""

from abc import ABC, abstractmethod
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, SymbolRefAttr, TensorType, UnitAttr, i8
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, traits_def
from xdsl.traits import Pure

from ..attributes import Ints, Shape, broadcast, element_of, ints, require, shape_of
from ..shaped import TYPES, ShapedOp
from ..windows import Window
from .regions import Box, Reach

LAYER = " `in` $layer" + TYPES
"""The end of an assembly format."""
_POOL = "$input `ksize` $ksize `strides` $strides (`padding` $padding^)? `limits` $limits"


class ComputeOp(ShapedOp, ABC):
    """An op on tensors of bytes, of which any box of the result can be computed by itself."""

    layer = prop_def(SymbolRefAttr)

    traits = traits_def(Pure())

    @abstractmethod
    def reaches(self) -> list[list[Reach]]:
        """For each axis of each operand."""

    @property
    def granule(self) -> int:
        """A box starts at a multiple of this along the last axis."""
        return 1

    def operand_boxes(self, box: Box) -> list[Box]:
        return [
            tuple(reach.span(box, size) for reach, size in zip(axes, shape_of(value), strict=True))
            for value, axes in zip(self.operands, self.reaches(), strict=True)
        ]

    def verify_(self) -> None:
        for value in (*self.operands, self.output):
            require(element_of(value) == i8 and shape_of(value), "expected i8 with an axis or more")
            require(all(shape_of(value)), "the chip takes no empty tensor")
        super().verify_()


def pointwise(shape: Shape) -> list[Reach]:
    """An axis of one element is broadcast."""
    return [Reach(axis if size > 1 else None) for axis, size in enumerate(shape)]


def sliding(window: Window, channels: Reach) -> list[Reach]:
    spatial = zip((1, 2), window.strides, window.extent, window.padding[::2], strict=True)
    return [Reach(0), *(Reach(*axis) for axis in spatial), channels]


def require_limits(limits: Ints) -> None:
    values = limits.get_values()
    require(
        len(values) == 2 and -128 <= values[0] <= values[1] <= 127,
        "the limits must be a lowest and a highest byte",
    )


@irdl_op_definition
class PadOp(ComputeOp):
    """Surrounds the input with a byte. The widths are (before, after) for each axis in turn."""

    name = "npu.pad"

    input = operand_def(TensorType)
    widths = prop_def(Ints)
    value = prop_def(IntegerAttr[I64])

    assembly_format = "$input `by` $widths `with` $value" + LAYER

    @property
    def pairs(self) -> list[tuple[int, int]]:
        widths = self.widths.get_values()
        return list(zip(widths[::2], widths[1::2], strict=True))

    def infer_shape(self) -> Shape:
        shape, widths = shape_of(self.input), self.widths.get_values()
        require(
            len(widths) == 2 * len(shape) and min(widths) >= 0,
            "each axis needs two widths, none negative",
        )
        return tuple(size + sum(pair) for size, pair in zip(shape, self.pairs, strict=True))

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(axis, offset=before) for axis, (before, _) in enumerate(self.pairs)]]


class PoolOp(ComputeOp, ABC):
    """The padding takes no part in the result."""

    input = operand_def(TensorType)
    ksize = prop_def(Ints)
    strides = prop_def(Ints)
    padding = prop_def(Ints, default_value=ints((0, 0, 0, 0)))
    limits = prop_def(Ints)

    assembly_format = _POOL + LAYER

    @property
    def window(self) -> Window:
        return Window(
            self.ksize.get_values(), self.strides.get_values(), padding=self.padding.get_values()
        )

    @property
    def granule(self) -> int:
        return 4

    def infer_shape(self) -> Shape:
        require_limits(self.limits)
        return self.window.pooled_shape(shape_of(self.input))

    def reaches(self) -> list[list[Reach]]:
        return [sliding(self.window, Reach(3))]


@irdl_op_definition
class MaxPoolOp(PoolOp):
    name = "npu.max_pool"


@irdl_op_definition
class AvgPoolOp(PoolOp):
    """Rounds ties away from zero. In an `unsigned` one that is the lowest byte."""

    name = "npu.avg_pool"

    unsigned = opt_prop_def(UnitAttr)

    assembly_format = _POOL + " (`unsigned` $unsigned^)?" + LAYER


class BinaryOp(ComputeOp, ABC):
    """Of two tensors of one rank. An axis of one element is broadcast."""

    def infer_shape(self) -> Shape:
        lhs, rhs = map(shape_of, self.operands[:2])
        require(len(lhs) == len(rhs), "the operands need one rank")
        return broadcast(lhs, rhs)

    def reaches(self) -> list[list[Reach]]:
        return [pointwise(shape_of(value)) for value in self.operands[:2]]


@irdl_op_definition
class AddOp(BinaryOp):
    """`(a * lhs + b * rhs + c) >> shift` within limits, with the `terms` (a, b, c, shift)."""

    name = "npu.add"

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    terms = prop_def(Ints)
    limits = prop_def(Ints)

    assembly_format = "$lhs `,` $rhs `terms` $terms `limits` $limits" + LAYER

    def infer_shape(self) -> Shape:
        require(len(self.terms) == 4, "the terms are two factors, an offset and a shift")
        require_limits(self.limits)
        return super().infer_shape()


@irdl_op_definition
class InvertOp(ComputeOp):
    """Inverts the bits of a `mask` in each byte."""

    name = "npu.invert"

    input = operand_def(TensorType)
    mask = prop_def(IntegerAttr[I64])

    assembly_format = "$input `mask` $mask" + LAYER

    def infer_shape(self) -> Shape:
        require(self.mask.value.data in range(256), "the mask must be a byte")
        return shape_of(self.input)

    def reaches(self) -> list[list[Reach]]:
        return [pointwise(shape_of(self.input))]


@irdl_op_definition
class TableAddOp(BinaryOp):
    """
    Adds a word for each operand's byte, maybe `squares` that, and requantises. The table has 256
    words for each operand, indexed by the unsigned byte, and a record of the general form.

    With `terms` of (jump, offset, shift, lowest, highest) the record is unused: the result is
    `(sum - jump * (sum < 0) + offset) >> shift`, within those limits.
    """

    name = "npu.table_add"
    TABLE_BYTES: ClassVar = 2 * 1024 + 12

    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    table = operand_def(TensorType)
    squares = opt_prop_def(UnitAttr)
    terms = opt_prop_def(Ints)

    assembly_format = "$lhs `,` $rhs `,` $table (`squares` $squares^)? (`terms` $terms^)?" + LAYER

    def infer_shape(self) -> Shape:
        require(shape_of(self.table) == (self.TABLE_BYTES,), "the table has the wrong size")
        require(self.terms is None or len(self.terms) == 5, "it takes five terms")
        return super().infer_shape()

    def reaches(self) -> list[list[Reach]]:
        return [*super().reaches(), [Reach()]]


class TableOp(ComputeOp, ABC):
    """
    The table is one for all, or one for each channel, over which an input of one is broadcast.
    """

    TABLE_BYTES: ClassVar[int]

    input = operand_def(TensorType)
    table = operand_def(TensorType)

    assembly_format = "$input `,` $table" + LAYER

    def infer_shape(self) -> Shape:
        shape, (*channels, size) = shape_of(self.input), shape_of(self.table)
        require(
            size == self.TABLE_BYTES
            and len(channels) < 2
            and shape[-1] in (1, *(channels or shape)),
            "the table has the wrong size",
        )
        return *shape[:-1], *(channels or shape[-1:])

    def reaches(self) -> list[list[Reach]]:
        shape, channels = shape_of(self.input), shape_of(self.table)[:-1]
        return [pointwise(shape), [*(Reach(len(shape) - 1) for _ in channels), Reach()]]


@irdl_op_definition
class LookUpOp(TableOp):
    """Maps each byte, taken as unsigned, through a table."""

    name = "npu.look_up"
    TABLE_BYTES: ClassVar = 256


@irdl_op_definition
class SoftmaxOp(TableOp):
    """Along the last axis. The table has a word for each distance from a row's maximum."""

    name = "npu.softmax"
    TABLE_BYTES: ClassVar = 1024

    @property
    def granule(self) -> int:
        return shape_of(self.input)[-1]
