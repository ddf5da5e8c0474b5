"""A matrix times a vector that is too long for L1, piece by piece."""

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from ..attributes import Shape, integer, require, shape_of
from .compute import LAYER, ComputeOp
from .products import FORM, ProductOp, require_offset
from .regions import Reach, ceil_div

_SUMS = 16
"""The bytes of a block's four sums."""


@irdl_op_definition
class PartialSumsOp(ComputeOp):
    """
    Each row of the input times its own blocks of four channels, as sums of 32 bits. A block has the
    channels' words in turn, each weight `offset` lower, and a spare word that keeps blocks off each
    other's banks.
    """

    name = "npu.partial_sums"

    input = operand_def(TensorType)
    weights = operand_def(TensorType)
    offset = prop_def(IntegerAttr[I64], default_value=integer(0))

    assembly_format = "$input `,` $weights (`offset` $offset^)?" + LAYER

    @property
    def granule(self) -> int:
        return _SUMS

    def infer_shape(self) -> Shape:
        require_offset(self.offset)
        input, weights = map(shape_of, self.operands)
        require(len(input) == 2 and input[1] % 4 == 0, "the input must be rows of whole words")
        require(weights[::2] == (input[0], 4 * input[1] + 4), "the weights have the wrong size")
        return input[0], _SUMS * weights[1]

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(0), Reach()], [Reach(0), Reach(1, granule=_SUMS), Reach()]]


@irdl_op_definition
class TotalOp(ProductOp):
    """Adds up rows of partial sums. Its weights are only the biases and the constants."""

    name = "npu.total"

    channels = prop_def(IntegerAttr[I64])

    assembly_format = "$input `,` $weights `channels` $channels" + FORM

    @property
    def block(self) -> int:
        return 4

    @property
    def words(self) -> int:
        return 0

    def infer_shape(self) -> Shape:
        blocks = ceil_div(channels := self.channels.value.data, self.block)
        require(shape_of(self.input)[1:] == (_SUMS * blocks,), "each channel needs a sum in a row")
        return (channels,)

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(), Reach(0, _SUMS, _SUMS, granule=self.block)], self.weights_reach()]
