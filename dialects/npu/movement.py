"""Ops that rearrange bytes."""

from itertools import accumulate
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, var_operand_def

from ..attributes import Ints, Shape, integer, ints, joined, require, shape_of
from ..windows import Window
from .compute import LAYER, ComputeOp, sliding
from .regions import Reach, ceil_div


@irdl_op_definition
class CopyOp(ComputeOp):
    """
    A transpose, a slice and a broadcast in one. Axis `i` of the input follows the result's axis
    `axes[i]`, from `starts[i]` in `steps[i]`. Along any other axis, the result repeats.
    """

    name = "npu.copy"

    input = operand_def(TensorType)
    shape = prop_def(Ints)
    axes = prop_def(Ints)
    starts = prop_def(Ints)
    steps = prop_def(Ints)

    assembly_format = "$input `to` $shape `axes` $axes `from` $starts `by` $steps" + LAYER

    def infer_shape(self) -> Shape:
        shape, input = self.shape.get_values(), shape_of(self.input)
        lengths = {len(input), len(self.axes), len(self.starts), len(self.steps)}
        require(len(lengths) == 1, "each axis of the input needs an axis, a start and a step")
        for reach, size in zip(self.reaches()[0], input, strict=True):
            require(
                reach.axis in range(len(shape)) and reach.stride > 0, "an axis or a step is wrong"
            )
            last = (shape[reach.axis or 0] - 1) * reach.stride - reach.offset
            require(reach.offset <= 0 and last < size, "it reads outside the input")
        return shape

    def reaches(self) -> list[list[Reach]]:
        columns = (attr.get_values() for attr in (self.axes, self.starts, self.steps))
        return [
            [Reach(axis, step, offset=-start) for axis, start, step in zip(*columns, strict=True)]
        ]


@irdl_op_definition
class ConcatOp(ComputeOp):
    name = "npu.concat"

    inputs = var_operand_def(TensorType)
    axis = prop_def(IntegerAttr[I64])

    assembly_format = "$inputs `axis` $axis" + LAYER

    @property
    def starts(self) -> list[int]:
        """Of each input along the axis, and then the end."""
        return [0, *accumulate(shape_of(x)[self.axis.value.data] for x in self.inputs)]

    def infer_shape(self) -> Shape:
        return joined(list(map(shape_of, self.inputs)), self.axis.value.data)

    def reaches(self) -> list[list[Reach]]:
        axes, along = range(len(shape_of(self.output))), self.axis.value.data
        return [[Reach(a, offset=start * (a == along)) for a in axes] for start in self.starts[:-1]]


@irdl_op_definition
class PatchesOp(ComputeOp):
    """
    The bytes of each window as one pixel, over columns padded (left, right) with `value`. Any bytes
    fill it up to whole words.
    """

    name = "npu.patches"

    input = operand_def(TensorType)
    ksize = prop_def(Ints)
    strides = prop_def(Ints)
    dilations = prop_def(Ints)
    padding = prop_def(Ints, default_value=ints((0, 0)))
    value = prop_def(IntegerAttr[I64], default_value=integer(0))

    assembly_format = (
        "$input `ksize` $ksize `strides` $strides `dilations` $dilations"
        " (`padding` $padding^)? (`with` $value^)?" + LAYER
    )

    @property
    def window(self) -> Window:
        size, strides, dilations = (
            x.get_values() for x in (self.ksize, self.strides, self.dilations)
        )
        return Window(size, strides, dilations, (0, 0, *self.padding.get_values()))

    @property
    def granule(self) -> int:
        return shape_of(self.output)[3]

    def infer_shape(self) -> Shape:
        size = prod(self.window.size) * shape_of(self.input)[-1]
        shape = self.window.output_shape(shape_of(self.input), 4 * ceil_div(size, 4))
        require(max(self.window.padding) < self.window.extent[1], "the padding exceeds the window")
        return shape

    def reaches(self) -> list[list[Reach]]:
        return [sliding(self.window, Reach())]


@irdl_op_definition
class GatherOp(ComputeOp):
    """Picks along the middle one of three axes. Each row of the table is an index, as a word."""

    name = "npu.gather"

    input = operand_def(TensorType)
    table = operand_def(TensorType)

    assembly_format = "$input `,` $table" + LAYER

    def infer_shape(self) -> Shape:
        input, table = shape_of(self.input), shape_of(self.table)
        require(len(input) == 3 and table[1:] == (4,), "it takes three axes, and rows of one word")
        return input[0], table[0], input[2]

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(0), Reach(), Reach(2)], [Reach(1), Reach()]]


@irdl_op_definition
class BilinearOp(ComputeOp):
    """
    Resizes an image. For each row and column of the result a table has three words: the indices of
    two neighbours, and the second one's share in 1024ths. Ties round away from zero, or up if it is
    `unsigned`. With `floats`, both shares follow the indices as float32, and so is every step.

    With a `slope` of (step, first, extent), row `i` of the result reads `extent` rows from the one
    at `(first + i * step) / PARTS`. Its indices count from the first of them that there is.
    """

    name = "npu.bilinear"
    PARTS: ClassVar = 2**16

    input = operand_def(TensorType)
    rows = operand_def(TensorType)
    columns = operand_def(TensorType)
    slope = opt_prop_def(Ints)
    unsigned = opt_prop_def(UnitAttr)
    floats = opt_prop_def(UnitAttr)

    assembly_format = (
        "$input `,` $rows `,` $columns (`slope` $slope^)? (`unsigned` $unsigned^)?"
        " (`floats` $floats^)?" + LAYER
    )

    def infer_shape(self) -> Shape:
        (input, rows, columns), size = (
            map(shape_of, self.operands),
            12 if self.floats is None else 16,
        )
        require(
            len(input) == 4 and rows[1:] == columns[1:] == (size,),
            f"it takes NHWC, and tables with rows of {size} bytes",
        )
        require(self.slope is None or len(self.slope) == 3, "a slope has three numbers")
        require(self.floats is None or self.unsigned is not None, "floats are for unsigned bytes")
        return input[0], rows[0], columns[0], input[3]

    def reaches(self) -> list[list[Reach]]:
        rows = Reach()
        if self.slope is not None:
            step, first, extent = self.slope.get_values()
            rows = Reach(1, step, extent, -first, parts=self.PARTS)
        return [[Reach(0), rows, Reach(), Reach(3)], [Reach(1), Reach()], [Reach(2), Reach()]]
