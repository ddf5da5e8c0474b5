"""
Ops with weights. The weights are a matrix with a row of bytes for each block of channels: the
biases, then the weights in their order of use, then the constants of the requantisation.
"""

from abc import ABC, abstractmethod
from math import prod

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from ..attributes import Ints, Shape, format_shape, integer, ints, require, shape_of
from ..windows import Window
from .compute import LAYER, ComputeOp, sliding
from .regions import Reach, ceil_div
from .requantization import FormAttr

FORM = " `requantize` $form" + LAYER
"""The end of an assembly format."""


def require_offset(offset: IntegerAttr[I64]) -> None:
    require(offset.value.data in range(-128, 256), "the offset must lie in -128..255")


class ProductOp(ComputeOp, ABC):
    input = operand_def(TensorType)
    weights = operand_def(TensorType)
    form = prop_def(FormAttr)

    @property
    @abstractmethod
    def block(self) -> int:
        """The channels in a row of the weights."""

    @property
    @abstractmethod
    def words(self) -> int:
        """The words of weights of one channel."""

    @property
    def granule(self) -> int:
        return self.block

    @property
    def extra_bytes(self) -> int:
        """What else a row holds."""
        return 0

    @property
    def block_bytes(self) -> int:
        constants = self.form.data.block_bytes(self.block)
        return 4 * self.block * (1 + self.words) + self.extra_bytes + constants

    def weights_reach(self) -> list[Reach]:
        blocks, last_axis = self.granule // self.block, len(shape_of(self.output)) - 1
        return [Reach(last_axis, blocks, blocks, granule=self.granule), Reach()]

    def verify_(self) -> None:
        super().verify_()
        expected = ceil_div(shape_of(self.output)[-1], self.block), self.block_bytes
        require(shape_of(self.weights) == expected, f"the weights must be {format_shape(expected)}")


@irdl_op_definition
class Conv2DOp(ProductOp):
    """
    A convolution without padding. With `groups` of (inputs, outputs), each so many output channels
    read the next so many input channels. A word of weights is four bytes of a run of the input,
    and the four channels of a block take turns. The input's bytes may be `unsigned`.

    Weights wider than a byte are all stored `offset` lower, or take several `passes`, or have room
    for a few `repeats` in each block. A run then comes in pieces, each a count and so many words of
    each channel, and ends in a count of zero. A piece starts with the input word at which the one
    before it ended. After the last run, a word says how many unused bytes follow. If there is
    one run, `repeated` may list the block and the word of every repeat in turn.
    """

    name = "npu.conv2d"

    channels = prop_def(IntegerAttr[I64])
    ksize = prop_def(Ints, default_value=ints((1, 1)))
    strides = prop_def(Ints, default_value=ints((1, 1)))
    dilations = prop_def(Ints, default_value=ints((1, 1)))
    groups = opt_prop_def(Ints)
    passes = prop_def(IntegerAttr[I64], default_value=integer(1))
    offset = prop_def(IntegerAttr[I64], default_value=integer(0))
    repeats = prop_def(IntegerAttr[I64], default_value=integer(0))
    repeated = opt_prop_def(Ints)
    unsigned = opt_prop_def(UnitAttr)

    assembly_format = (
        "$input `,` $weights `channels` $channels (`ksize` $ksize^)? (`strides` $strides^)?"
        " (`dilations` $dilations^)? (`groups` $groups^)? (`passes` $passes^)?"
        " (`offset` $offset^)? (`repeats` $repeats^)? (`repeated` $repeated^)?"
        " (`unsigned` $unsigned^)?" + FORM
    )

    @staticmethod
    def runs_of(window: Window, depth: int, grouped: bool) -> tuple[int, int, int]:
        """What a window reads: rows, runs in a row, and adjacent bytes in a run."""
        height, width = window.size
        if grouped or window.dilations[1] > 1:
            return height, width, depth
        return height, 1, width * depth

    @property
    def window(self) -> Window:
        return Window(
            self.ksize.get_values(), self.strides.get_values(), self.dilations.get_values()
        )

    @property
    def runs(self) -> tuple[int, int, int]:
        depth = self.groups.get_values()[0] if self.groups else shape_of(self.input)[3]
        return self.runs_of(self.window, depth, self.groups is not None)

    @property
    def block(self) -> int:
        return 4

    @property
    def words(self) -> int:
        rows, runs, length = self.runs
        return self.passes.value.data * rows * runs * ceil_div(length, 4)

    @property
    def extra_bytes(self) -> int:
        repeats = self.repeats.value.data
        return repeats and 8 * prod(self.runs[:2]) + 20 * repeats + 4

    @property
    def granule(self) -> int:
        return self.groups.get_values()[1] if self.groups else self.block

    def infer_shape(self) -> Shape:
        require_offset(self.offset)
        ways = self.passes.value.data - 1, self.offset.value.data, self.repeats.value.data
        require(sum(map(bool, ways)) <= 1, "passes, an offset and repeats exclude each other")
        if self.repeated is not None:
            require(ways[2] and self.runs[:2] == (1, 1), "only repeats in one run can be listed")
            require(len(self.repeated) % 2 == 0, "each repeat needs a block and a word")
        require(self.unsigned is None or ways[1] < 128, "unsigned bytes need an offset below 128")
        if self.groups is not None:
            groups = self.groups.get_values()
            require(
                len(groups) == 2 and min(groups) > 0 and groups[1] % self.block == 0,
                "a group has some inputs, and whole blocks of outputs",
            )
        return self.window.output_shape(shape_of(self.input), self.channels.value.data)

    def reaches(self) -> list[list[Reach]]:
        channels = Reach()
        if self.groups is not None:
            inputs, outputs = self.groups.get_values()
            channels = Reach(3, inputs, inputs, granule=outputs)
        return [sliding(self.window, channels), self.weights_reach()]


@irdl_op_definition
class MatVecOp(ProductOp):
    """
    A matrix times one vector. Each row of the weights starts with the number of words, so that
    layers of any size share one kernel. With `offset`, a second word says what each weight lacks.
    """

    name = "npu.matvec"

    channels = prop_def(IntegerAttr[I64])
    offset = opt_prop_def(UnitAttr)

    assembly_format = "$input `,` $weights `channels` $channels (`offset` $offset^)?" + FORM

    @property
    def block(self) -> int:
        return 4

    @property
    def words(self) -> int:
        return ceil_div(shape_of(self.input)[-1], 4)

    @property
    def extra_bytes(self) -> int:
        return 4 if self.offset is None else 8

    def infer_shape(self) -> Shape:
        *rows, _ = shape_of(self.input)
        require(prod(rows) == 1, "the input must be one vector")
        return *rows, self.channels.value.data

    def reaches(self) -> list[list[Reach]]:
        return [[Reach()] * len(shape_of(self.input)), self.weights_reach()]
