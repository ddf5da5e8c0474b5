"""Compares the simulated chip with the source framework, layer by layer."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, log10

import numpy as np

from ..dialects import tf
from ..dialects.attributes import Array, node_name
from ..dialects.network import main_function
from ..interpreter.meaning import dequantize
from .frameworks import Framework
from .program import Program


@dataclass
class Agreement:
    """Summed over samples."""

    name: str
    op: str
    signal: float = 0
    noise: float = 0

    def add(self, expected: Array, actual: Array) -> None:
        self.signal += float(np.square(expected, dtype=np.float64).sum())
        self.noise += float(np.square(np.subtract(expected, actual, dtype=np.float64)).sum())

    @property
    def decibels(self) -> float:
        return (
            inf if not self.noise else 10 * log10(self.signal / self.noise) if self.signal else -inf
        )


@dataclass
class Comparison:
    layers: list[Agreement]
    outputs: list[Agreement]
    classes: tuple[list[int], list[int]]
    """For each sample, the largest element of the first output: the source's, and the chip's."""

    @property
    def is_identical(self) -> bool:
        return not any(agreement.noise for agreement in (*self.layers, *self.outputs))


def compare(program: Program, framework: Framework, samples: Iterable[list[Array]]) -> Comparison:
    values = {
        node_name(op): op.output
        for op in main_function(program.source).body.ops
        if isinstance(op, tf.TFOp) and tf.kind_of(op.output) != "f"
    }
    layers: dict[str, Agreement] = {}
    outputs = [Agreement(port.name, "output") for port in program.outputs]
    classes: tuple[list[int], list[int]] = [], []
    for sample in samples:
        expected, tensors = framework.run(sample)
        result = program.run(sample)
        # Of the ops that one node became, the last has the node's result.
        for layer in {layer.name: layer for layer in result.layers if layer.op != "Copy"}.values():
            if layer.values is None or layer.name not in values or layer.name not in tensors:
                continue
            value, actual = values[layer.name], layer.values
            options = [
                x if x.dtype.kind == "f" else dequantize(value, x)
                for name in framework.results.get(layer.name, [layer.name])
                if name in tensors
                for x in framework.layouts(tensors[name], actual.shape)
            ]
            if options:
                actual = dequantize(value, actual)
                nearest = min(options, key=lambda x: np.square(x - actual, dtype=np.float64).sum())
                layers.setdefault(layer.name, Agreement(layer.name, layer.op)).add(nearest, actual)
        for agreement, wanted, actual in zip(
            outputs, expected, result.outputs.values(), strict=True
        ):
            agreement.add(wanted.reshape(actual.shape), actual)
        for found, first in zip(
            classes, (expected[0], next(iter(result.outputs.values()))), strict=True
        ):
            found.append(int(first.argmax()) if first.size > 1 else int(first.item() > 0.5))
    return Comparison(list(layers.values()), outputs, classes)
