"""The two halves of a step of an LSTM. Their 16-bit numbers are pairs of bytes."""

from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from ..attributes import Shape, require, shape_of
from .compute import LAYER, ComputeOp
from .regions import Reach, ceil_div


@irdl_op_definition
class GatesOp(ComputeOp):
    """
    The gates before their curves, for row `step` of the input. Each gate's row of weights has a
    bias, words and a general record for the input, and then the same for the hidden state.
    """

    name = "npu.gates"

    input = operand_def(TensorType)
    hidden = operand_def(TensorType)
    weights = operand_def(TensorType)
    step = prop_def(IntegerAttr[I64])

    assembly_format = "$input `[` $step `]` `,` $hidden `,` $weights" + LAYER

    @property
    def words(self) -> Shape:
        return tuple(ceil_div(shape_of(value)[-1], 4) for value in (self.input, self.hidden))

    @property
    def granule(self) -> int:
        return 2

    def infer_shape(self) -> Shape:
        input, hidden, weights = map(shape_of, self.operands)
        require(
            len(input) == 2 and self.step.value.data in range(input[0]), "the input has no such row"
        )
        require(
            weights == (4 * prod(hidden), 32 + 4 * sum(self.words)),
            "the weights have the wrong size",
        )
        return weights[0], 2

    def reaches(self) -> list[list[Reach]]:
        row = Reach(0, stride=0, offset=-self.step.value.data)
        return [[row, Reach()], [Reach()] * len(shape_of(self.hidden)), [Reach(0), Reach()]]


@irdl_op_definition
class CellOp(ComputeOp):
    """
    From each unit's four gates and its state, the next state: the cell, the hidden byte and a
    spare. The table has 256 words of a sigmoid, and three general records.
    """

    name = "npu.cell"
    TABLE_BYTES: ClassVar = 1024 + 3 * 12

    gates = operand_def(TensorType)
    state = operand_def(TensorType)
    table = operand_def(TensorType)
    limit = prop_def(IntegerAttr[I64])
    shift = prop_def(IntegerAttr[I64])

    assembly_format = "$gates `,` $state `,` $table `limit` $limit `shift` $shift" + LAYER

    @property
    def granule(self) -> int:
        return 4

    def infer_shape(self) -> Shape:
        gates, state, table = map(shape_of, self.operands)
        require(
            (gates[1:], state, table) == ((8,), (gates[0], 4), (self.TABLE_BYTES,)),
            "an operand has the wrong size",
        )
        return state

    def reaches(self) -> list[list[Reach]]:
        return [[Reach(0), Reach()], [Reach(0), Reach()], [Reach()]]
