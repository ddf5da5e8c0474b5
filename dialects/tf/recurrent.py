"""Recurrent layers over [batch, time, features]. The result has the state after each step."""

from abc import ABC
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from ..attributes import Shape, format_shape, require, shape_of
from ..reals import Real, real
from ..shaped import TYPES
from .base import TFOp, kind_of, require_alike

_COMMON = "$input `,` $weights `,` $recurrent `,` $bias `,` $hidden `,` "
_BACKWARDS = " (`backwards` $backwards^)?"


class RecurrentOp(TFOp, ABC):
    """
    The gates lie side by side in the last axis of the weights and the bias. `backwards` starts at
    the last step, and leaves each state at its own step's place.
    """

    GATES: ClassVar[int]

    backwards = opt_prop_def(UnitAttr)

    @property
    def macs(self) -> int:
        input, weights, recurrent = map(shape_of, self.operands[:3])
        return prod(input[:2]) * (prod(weights) + prod(recurrent))

    def infer_shape(self) -> Shape:
        input, weights, recurrent, bias, hidden = map(shape_of, self.operands[:5])
        require(len(input) == 3 and all(input), "the input must be [batch, time, features]")
        require(len(hidden) == 2 and hidden[0] == input[0], "the state must be [batch, units]")
        gates = self.GATES * hidden[1]
        require(
            (weights, recurrent, bias) == ((input[2], gates), (hidden[1], gates), (gates,)),
            f"the weights, {format_shape(weights)} and {format_shape(recurrent)}, and the bias, "
            f"{format_shape(bias)}, don't fit {input[2]} features and {hidden[1]} units",
        )
        return *input[:2], hidden[1]


@irdl_op_definition
class LSTMOp(RecurrentOp):
    """
    The gates are input, forget, candidate and output. The cell is held within a `clip` other than
    0. With `emit_cell` the result has the cell in place of the hidden state.

    A quantised one is tflite-micro's: an i32 bias, and a cell of i16 whose scale is a power of two.
    On the chip, one that is `stateful` starts where the run before ended, until it is reset.
    """

    name = "tf.LSTM"
    GATES: ClassVar = 4

    input = operand_def(TensorType)
    weights = operand_def(TensorType)
    recurrent = operand_def(TensorType)
    bias = operand_def(TensorType)
    hidden = operand_def(TensorType)
    cell = operand_def(TensorType)
    clip = prop_def(Real, default_value=real(0))
    emit_cell = opt_prop_def(UnitAttr)
    stateful = opt_prop_def(UnitAttr)

    assembly_format = (
        _COMMON
        + "$cell (`clip` $clip^)? (`emit_cell` $emit_cell^)? (`stateful` $stateful^)?"
        + _BACKWARDS
        + TYPES
    )

    def verify_elements(self) -> None:
        require(shape_of(self.cell) == shape_of(self.hidden), "the two states need one shape")
        if kind_of(self.input) != "q":
            require(self.stateful is None, "only a quantised one can be stateful")
            return require_alike("f", *self.operands, self.output)
        require_alike("q", self.input, self.hidden, self.output)
        kinds = "".join(map(kind_of, (self.weights, self.recurrent, self.bias, self.cell)))
        return require(kinds == "qqiq", "the weights and the cell must be quantised too")


@irdl_op_definition
class GRUOp(RecurrentOp):
    """
    The gates are update, reset and candidate. `reset_after` applies the reset gate to the recurrent
    product and its bias, where the default applies it to the state.
    """

    name = "tf.GRU"
    GATES: ClassVar = 3

    input = operand_def(TensorType)
    weights = operand_def(TensorType)
    recurrent = operand_def(TensorType)
    bias = operand_def(TensorType)
    hidden = operand_def(TensorType)
    recurrent_bias = operand_def(TensorType)
    reset_after = opt_prop_def(UnitAttr)

    assembly_format = (
        _COMMON + "$recurrent_bias (`reset_after` $reset_after^)?" + _BACKWARDS + TYPES
    )

    def verify_elements(self) -> None:
        require(shape_of(self.recurrent_bias) == shape_of(self.bias), "the biases need one shape")
        require_alike("f", *self.operands, self.output)
