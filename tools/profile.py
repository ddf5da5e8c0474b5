"""Each layer's cycles and values, from watching the unchanged program at its barriers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..backends.commands import Command, Kind, offset_of
from ..chip import GAP8
from ..dialects import npu
from ..dialects.attributes import Array
from ..simulator.machine import Machine


@dataclass
class _Interval:
    """What happens before a barrier."""

    layer: str | None = None
    observed: list[npu.ObserveOp] = field(default_factory=list[npu.ObserveOp])


def _intervals(pages: Sequence[Sequence[Command]]) -> list[_Interval]:
    """The first is the wait for the first page. One without a launch goes to the next layer."""
    intervals = [_Interval(), _Interval()]
    for command in (command for page in pages for command in page):
        intervals[-1].layer = command.layer or intervals[-1].layer
        intervals[-1].observed += command.observed
        if command.kind & Kind.BARRIER:
            intervals.append(_Interval())
    layer = next((interval.layer for interval in reversed(intervals) if interval.layer), None)
    for interval in reversed(intervals):
        layer = interval.layer = interval.layer or layer
    return intervals


class Profile:
    """Layers are keyed by their symbols."""

    def __init__(self, pages: Sequence[Sequence[Command]]):
        self.cycles = Counter[str | None]()
        self.values: dict[str, Array] = {}
        self._intervals = iter(_intervals(pages))

    def at_barrier(self, machine: Machine) -> None:
        interval = self.account(machine.timer)
        for op in interval.observed:
            sizes, address = op.sizes.get_values(), offset_of(op.buffer) + op.offset.value.data
            seen = machine.memory.view(GAP8.l1_base + address, sizes, op.strides.get_values())
            box = tuple(
                slice(at, at + n) for at, n in zip(op.origin.get_values(), sizes, strict=True)
            )
            if (layer := op.layer.string_value()) not in self.values:
                self.values[layer] = np.zeros(op.shape.get_values(), np.int8)
            self.values[layer][box] = seen.view(np.int8)

    def result_of(self, layer: npu.LayerOp) -> Array | None:
        """
        None for a copy at a port, and for a layer that is part of the next or needs no kernel.
        """
        values, dtype = self.values.get(layer.sym_name.data), np.dtype(layer.dtype.data)
        if values is None or layer.kind.data == "Copy":
            return None
        return (
            (values ^ -128 if dtype == np.uint8 else values)
            .view(dtype)
            .reshape(layer.shape.get_values())
        )

    def account(self, timer: int) -> _Interval:
        """Ends an interval. The last one ends with the program's own reading of the timer."""
        interval = next(self._intervals)
        self.cycles[interval.layer] += timer - self.cycles.total()
        return interval
