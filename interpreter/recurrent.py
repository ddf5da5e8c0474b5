"""What LSTM and GRU compute."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log2

import numpy as np
from xdsl.ir import SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, require
from .arithmetic import sigmoid
from .fixed_point import Multiplier, sigmoid16, tanh16
from .meaning import evaluate, evaluate_quantized
from .quantized import Requantization, quantization

_INT16 = -(2**15), 2**15 - 1


def _scan(op: tf.RecurrentOp, inputs: Array, step: Callable[[Array], Array]) -> Array:
    direction = 1 if op.backwards is None else -1
    return np.stack([step(x) for x in inputs.swapaxes(0, 1)[::direction]][::direction], axis=1)


@evaluate.register
def _(
    op: tf.LSTMOp,
    x: Array,
    weights: Array,
    recurrent: Array,
    bias: Array,
    hidden: Array,
    cell: Array,
) -> Array:
    limit = op.clip.data or np.inf

    def step(products: Array) -> Array:
        nonlocal hidden, cell
        input, forget, candidate, output = np.split(products + hidden @ recurrent, 4, axis=1)
        cell = np.clip(sigmoid(forget) * cell + sigmoid(input) * np.tanh(candidate), -limit, limit)
        hidden = sigmoid(output) * np.tanh(cell)
        return hidden if op.emit_cell is None else cell

    return _scan(op, x.astype(np.float64) @ weights + bias, step)


@evaluate.register
def _(
    op: tf.GRUOp,
    x: Array,
    weights: Array,
    recurrent: Array,
    bias: Array,
    hidden: Array,
    recurrent_bias: Array,
) -> Array:
    units = hidden.shape[1]

    def step(products: Array) -> Array:
        nonlocal hidden
        own = hidden @ recurrent + recurrent_bias
        update, reset = np.split(sigmoid(products + own)[:, : 2 * units], 2, axis=1)
        if op.reset_after is None:
            own = (reset * hidden) @ recurrent + recurrent_bias
        else:
            own = np.tile(reset, 3) * own
        hidden = update * hidden + (1 - update) * np.tanh(products + own)[:, 2 * units :]
        return hidden

    return _scan(op, x.astype(np.float64) @ weights + bias, step)


def gate_requantization(input: SSAValue, weights: SSAValue) -> Requantization:
    """To Q3.12."""
    product = quantization(input).scale * quantization(weights).scales.astype(np.float64)
    return Requantization(Multiplier.of(product * 2**12), 0, *_INT16)


@dataclass(frozen=True)
class CellArithmetic:
    """How an integer LSTM scales its three products, bounds its cell, and brings that to Q3.12."""

    kept: Requantization
    added: Requantization
    emitted: Requantization
    limit: int
    shift: int

    @staticmethod
    def of(op: tf.LSTMOp) -> "CellArithmetic":
        state, scale = quantization(op.hidden), quantization(op.cell).scale
        require(log2(scale) in range(-30, 1), "the cell's scale must be a power of two")
        require(op.emit_cell is None, "a quantised cell can't be the result")
        return CellArithmetic(
            Requantization(Multiplier.of(2.0**-15), 0, *_INT16),
            Requantization(Multiplier.of(2.0**-30 / scale), 0, *_INT16),
            Requantization(Multiplier.of(2.0**-30 / state.scale), state.zero_point, *state.limits),
            int(min(op.clip.data / scale, _INT16[1])) if op.clip.data > 0 else 2**15,
            12 + int(log2(scale)),
        )


@evaluate_quantized.register
def _(
    op: tf.LSTMOp,
    x: Array,
    weights: Array,
    recurrent: Array,
    bias: Array,
    hidden: Array,
    cell: Array,
) -> Array:
    state, numbers = quantization(op.hidden), CellArithmetic.of(op)
    from_hidden = gate_requantization(op.hidden, op.recurrent)

    def step(products: Array) -> Array:
        nonlocal hidden, cell
        gates = np.clip(
            products + from_hidden.apply((hidden - state.zero_point) @ recurrent), *_INT16
        )
        input, forget, candidate, output = np.split(gates, 4, axis=1)
        cell = numbers.kept.apply(sigmoid16(forget) * cell) + numbers.added.apply(
            sigmoid16(input) * tanh16(candidate)
        )
        cell = np.clip(np.clip(cell, *_INT16), -numbers.limit, numbers.limit)
        hidden = numbers.emitted.apply(sigmoid16(output) * tanh16(cell, numbers.shift))
        return hidden

    sums = (x - quantization(op.input).zero_point) @ weights + bias
    return _scan(op, gate_requantization(op.input, op.weights).apply(sums), step)
