"""Compares the simulated chip with the source framework, layer by layer."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, log10

import numpy as np
from xdsl.ir import SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, node_name
from ..interpreter.meaning import dequantize
from .frameworks import Framework
from .profile import source_ops
from .program import Program


@dataclass
class Agreement:
    """Summed over samples."""

    name: str
    op: str
    signal: float = 0
    noise: float = 0

    def add(self, expected: Array, actual: Array) -> None:
        expected = expected.astype(np.float64)
        self.signal += float(np.square(expected).sum())
        self.noise += float(np.square(expected - actual).sum())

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


def _compared(program: Program, framework: Framework) -> dict[int, SSAValue]:
    """
    By its index, each layer that holds a result of its node. Of the ops that one node became, that
    is the last; and where the node has several results, any that another node reads.
    """
    compared: dict[int, SSAValue] = {}
    sources = source_ops(program.module, program.source)
    lasts = {node_name(op): op for op in sources if op}
    for index, op in enumerate(sources):
        if op and tf.kind_of(op.output) != "f":
            name, readers = node_name(op), {node_name(use.operation) for use in op.output.uses}
            if op is lasts[name] or (framework.results.get(name, [])[1:] and readers != {name}):
                compared[index] = op.output
    return compared


def compare(program: Program, framework: Framework, samples: Iterable[list[Array]]) -> Comparison:
    compared = _compared(program, framework)
    layers: dict[str, Agreement] = {}
    outputs = [Agreement(port.name, "output") for port in program.outputs]
    classes: tuple[list[int], list[int]] = [], []
    for sample in samples:
        expected, tensors = framework.run(sample)
        result = program.run(sample)
        for index, value in compared.items():
            if (actual := (layer := result.layers[index]).values) is None:
                continue
            options = [
                x if x.dtype.kind == "f" else dequantize(value, x)
                for name in framework.results.get(layer.name, [layer.name])
                if name in tensors
                for x in framework.layouts(tensors[name], actual.shape)
            ]
            if options:
                actual = dequantize(value, actual).astype(np.float64)
                nearest = min(options, key=lambda x: np.square(x - actual).sum())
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
