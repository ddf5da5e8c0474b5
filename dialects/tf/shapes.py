"""Ops that move elements without computing."""

from abc import ABC
from math import prod

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, var_operand_def

from ..attributes import Ints, Shape, element_of, format_shape, joined, require, shape_of
from ..quant import storage_dtype
from ..reals import Real, real
from ..shaped import TYPES
from .base import MovementOp, kind_of, require_alike
from .constants import constant_indices


@irdl_op_definition
class IdentityOp(MovementOp):
    """Its input. A dropout is one too, at inference."""

    name = "tf.Identity"

    input = operand_def(TensorType)

    assembly_format = "$input" + TYPES

    def infer_shape(self) -> Shape:
        return shape_of(self.input)


@irdl_op_definition
class ReshapeOp(MovementOp):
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
            sizes.count(-1) <= 1 and min(shape, default=0) >= 0 and prod(shape) == count,
            f"{count} elements don't make a {format_shape(sizes)} tensor",
        )
        return shape


@irdl_op_definition
class TransposeOp(MovementOp):
    """Axis `i` of the result is axis `perm[i]` of the input."""

    name = "tf.Transpose"

    input = operand_def(TensorType)
    perm = operand_def(TensorType)

    assembly_format = "$input `,` $perm" + TYPES

    @property
    def order(self) -> Shape:
        return tuple(constant_indices(self.perm, "permutation").ravel().tolist())

    def infer_shape(self) -> Shape:
        shape, order = shape_of(self.input), self.order
        require(
            sorted(order) == [*range(len(shape))], f"{list(order)} is no permutation of the axes"
        )
        return tuple(shape[axis] for axis in order)


class PaddingOp(MovementOp, ABC):
    """Surrounds the input, with one (before, after) pair of counts for each axis."""

    input = operand_def(TensorType)
    paddings = operand_def(TensorType)

    @property
    def widths(self) -> list[list[int]]:
        return constant_indices(self.paddings, "paddings").tolist()

    def infer_shape(self) -> Shape:
        shape = shape_of(self.input)
        require(shape_of(self.paddings) == (len(shape), 2), "each axis needs a pair of paddings")
        require(all(min(pair) >= 0 for pair in self.widths), "paddings must not be negative")
        return tuple(size + sum(pair) for size, pair in zip(shape, self.widths, strict=True))


@irdl_op_definition
class PadOp(PaddingOp):
    """With a real `value`, by default zero."""

    name = "tf.Pad"

    value = prop_def(Real, default_value=real(0))

    assembly_format = "$input `,` $paddings (`with` $value^)?" + TYPES


@irdl_op_definition
class MirrorPadOp(PaddingOp):
    """With a mirror image. A `symmetric` one repeats the edge, and the default doesn't."""

    name = "tf.MirrorPad"

    symmetric = opt_prop_def(UnitAttr)

    assembly_format = "$input `,` $paddings (`symmetric` $symmetric^)?" + TYPES

    def infer_shape(self) -> Shape:
        require(all(shape_of(self.input)), "the input is empty")
        return super().infer_shape()


@irdl_op_definition
class ConcatV2Op(MovementOp):
    """As in LiteRT, one of uint8 also rescales its inputs."""

    name = "tf.ConcatV2"

    inputs = var_operand_def(TensorType)
    axis = prop_def(IntegerAttr[I64])

    assembly_format = "$inputs `axis` $axis" + TYPES

    def infer_shape(self) -> Shape:
        return joined(list(map(shape_of, self.inputs)), self.axis.value.data)

    def verify_elements(self) -> None:
        if kind_of(self.output) == "q" and storage_dtype(element_of(self.output)).kind == "u":
            require_alike("q", *self.inputs, self.output)
        else:
            for input in self.inputs:
                self.require_unchanged(input)


@irdl_op_definition
class StridedSliceOp(MovementOp):
    """Along each axis, the indices of `range(begin, end, stride)`. None counts from the end."""

    name = "tf.StridedSlice"

    input = operand_def(TensorType)
    begin = prop_def(Ints)
    end = prop_def(Ints)
    strides = opt_prop_def(Ints)

    assembly_format = "$input `from` $begin `to` $end (`by` $strides^)?" + TYPES

    @property
    def spans(self) -> list[range]:
        rank = len(shape_of(self.input))
        strides = self.strides.get_values() if self.strides is not None else (1,) * rank
        columns = self.begin.get_values(), self.end.get_values(), strides
        require(set(map(len, columns)) == {rank}, "each axis needs a begin, an end and a stride")
        require(all(strides), "a stride is 0")
        return list(map(range, *columns))

    def infer_shape(self) -> Shape:
        for span, size in zip(self.spans, shape_of(self.input), strict=True):
            require(
                not span or (0 <= span[0] < size and 0 <= span[-1] < size),
                f"the slice passes the end of an axis of {size}",
            )
        return tuple(map(len, self.spans))


@irdl_op_definition
class GatherV2Op(MovementOp):
    """Replaces an axis by the axes of the indices. A negative index counts from the end."""

    name = "tf.GatherV2"

    input = operand_def(TensorType)
    indices = operand_def(TensorType)
    axis = prop_def(IntegerAttr[I64])

    assembly_format = "$input `,` $indices `axis` $axis" + TYPES

    def infer_shape(self) -> Shape:
        shape, axis = shape_of(self.input), self.axis.value.data
        require(0 <= axis < len(shape), f"the input has no axis {axis}")
        require(kind_of(self.indices) in "iu", "the indices must be integers")
        return *shape[:axis], *shape_of(self.indices), *shape[axis + 1 :]


@irdl_op_definition
class TileOp(MovementOp):
    """Repeats the input along each axis."""

    name = "tf.Tile"

    input = operand_def(TensorType)
    multiples = prop_def(Ints)

    assembly_format = "$input `times` $multiples" + TYPES

    def infer_shape(self) -> Shape:
        shape, multiples = shape_of(self.input), self.multiples.get_values()
        require(len(multiples) == len(shape), "each axis needs a multiple")
        require(min(multiples, default=0) >= 0, "multiples must not be negative")
        return tuple(size * times for size, times in zip(shape, multiples, strict=True))
