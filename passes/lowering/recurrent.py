"""Lowers tflite-micro's LSTM, step by step."""

import numpy as np
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import Array, require, shape_of
from ...interpreter.fixed_point import SIGMOID_TABLE
from ...interpreter.recurrent import CellArithmetic, gate_requantization
from .context import Lowering, byte_for, shift_of
from .requantization import general_constants


def _constant(value: SSAValue) -> Array:
    if (values := tf.constant_value(value)) is None:
        raise VerifyException("its weights and its first state must be constant")
    return values


def _gate_rows(input: SSAValue, weights: SSAValue, bias: Array | int) -> Array:
    rows = _constant(weights).T
    biases = (bias - byte_for(input) * rows.sum(axis=1)).astype("<i4")[:, None]
    records = general_constants(gate_requantization(input, weights)).records
    records = np.broadcast_to(records, (len(rows), records.shape[1])).astype(np.int8)
    return np.hstack(
        [biases.view(np.int8), np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))), records]
    )


def lower_lstm(op: tf.LSTMOp, lowering: Lowering) -> SSAValue:
    require(not shift_of(op.input), "it needs int8")
    (batch, steps, units), arithmetic = shape_of(op.output), CellArithmetic.of(op)
    rows = np.hstack(
        [
            _gate_rows(op.input, op.weights, _constant(op.bias)),
            _gate_rows(op.hidden, op.recurrent, 0),
        ]
    )
    weights = lowering.constant(rows.reshape(4, units, -1).swapaxes(0, 1).reshape(4 * units, -1))
    records = (
        general_constants(r).records[0]
        for r in (arithmetic.kept, arithmetic.added, arithmetic.emitted)
    )
    table = lowering.constant(
        np.concatenate([SIGMOID_TABLE.astype("<i4").view(np.uint8), *records])
    )
    input = lowering.operand(op.input, (batch * steps, shape_of(op.input)[2]))

    def hidden_of(state: SSAValue) -> SSAValue:
        return lowering.reshape(lowering.slice(state, [range(units), range(2, 3)]), (units,))

    states: dict[int, SSAValue] = {}
    for row, cell, first in zip(
        range(0, batch * steps, steps), _constant(op.cell), _constant(op.hidden), strict=True
    ):
        start = np.stack([cell, first], axis=1).astype("<i2")
        state = kept = lowering.constant(start) if op.stateful is None else lowering.state(start)
        hidden = hidden_of(state)
        for step in range(row, row + steps)[:: 1 if op.backwards is None else -1]:
            gates = lowering.reshape(
                lowering.compute(npu.GatesOp, input, hidden, weights, step=step), (units, 8)
            )
            state = lowering.compute(
                npu.CellOp, gates, state, table, limit=arithmetic.limit, shift=arithmetic.shift
            )
            states[step] = hidden = hidden_of(state)
        if op.stateful is not None:
            lowering.states[kept] = state
    return lowering.compute(npu.ConcatOp, [states[step] for step in sorted(states)], axis=0)
