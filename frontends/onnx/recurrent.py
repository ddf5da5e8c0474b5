"""ONNX's LSTM and GRU, in either direction or both."""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import require, shape_of
from .. import idioms
from .node import OnnxNode

_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


class _Layer:
    """One direction's operands, as the `tf` ops take them."""

    def __init__(self, node: OnnxNode, direction: int, gate_order: Sequence[int], states: int):
        batch_axis = 0 if node.attribute("layout") else 1
        x = node.move_axis(node.input(0), batch_axis, 0)
        units = shape_of(node.input(2))[-1]

        def own(index: int, axis: int, shape: Sequence[int]) -> SSAValue:
            if not node.has(index):
                return node.like(x, np.zeros(shape))
            return idioms.gather(node, node.input(index), node.indices(direction), axis)

        def reordered(value: SSAValue) -> SSAValue:
            gates = idioms.split(node, value, 0, len(gate_order))
            return node.concat([gates[gate] for gate in gate_order], 0)

        weights = [node.transpose(reordered(own(index, 0, ())), (1, 0)) for index in (1, 2)]
        self.start = [x, *weights]
        biases = idioms.split(node, own(3, 0, [2 * len(gate_order) * units]), 0, 2)
        self.biases = list(map(reordered, biases))
        self.states = [own(5 + i, 1 - batch_axis, (shape_of(x)[0], units)) for i in range(states)]


def _run(
    node: OnnxNode, activations: list[bytes], sequences: Callable[[int, bool], list[SSAValue]]
) -> list[SSAValue]:
    """`sequences` gives each state of a direction after every step."""
    directions = _DIRECTIONS[node.attribute("direction", "forward")]
    node.expect(activations=activations * len(directions))
    node.ignore("hidden_size")
    batch_first = bool(node.attribute("layout"))
    steps = shape_of(node.input(0))[batch_first]
    require(
        not node.has(4) or set(node.ints(4, "sequence lengths")) == {steps},
        "sequences of different lengths are not supported",
    )
    runs = [sequences(index, backwards) for index, backwards in enumerate(directions)]
    every_step = idioms.pack(node, [run[0] for run in runs], 2)
    results = [every_step if batch_first else node.move_axis(every_step, 0, 2)]
    for states in zip(*runs, strict=True):
        lasts = [
            idioms.gather(node, state, node.indices(0 if backwards else -1), 1)
            for state, backwards in zip(states, directions, strict=True)
        ]
        results.append(idioms.pack(node, lasts, int(batch_first)))
    return results


def lstm(node: OnnxNode) -> list[SSAValue]:
    node.expect(input_forget=0)
    require(not node.has(7) or not node.array(7, "peepholes").any(), "peepholes are not supported")

    def sequences(direction: int, backwards: bool) -> list[SSAValue]:
        layer = _Layer(node, direction, (0, 2, 3, 1), states=2)
        operands = *layer.start, node.add(tf.AddV2Op, *layer.biases), *layer.states
        return [
            node.add(tf.LSTMOp, *operands, backwards=backwards, emit_cell=cell)
            for cell in (False, True)
        ]

    return _run(node, [b"Sigmoid", b"Tanh", b"Tanh"], sequences)


def gru(node: OnnxNode) -> list[SSAValue]:
    def sequences(direction: int, backwards: bool) -> list[SSAValue]:
        layer, after = (
            _Layer(node, direction, (0, 1, 2), states=1),
            node.attribute("linear_before_reset"),
        )
        operands = *layer.start, layer.biases[0], *layer.states, layer.biases[1]
        return [node.add(tf.GRUOp, *operands, backwards=backwards, reset_after=bool(after))]

    return _run(node, [b"Sigmoid", b"Tanh"], sequences)
