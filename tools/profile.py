"""Each layer's figures and values, from watching the unchanged program at its barriers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ..backends.commands import Command, Kind, offset_of
from ..chip import GAP8
from ..dialects import npu, tf
from ..dialects.attributes import Array, node_name
from ..dialects.network import main_function
from .floor import layer_floors
from .models import is_tf
from .results import Breakdown, Layer, Memory

if TYPE_CHECKING:
    from ..simulator.machine import Machine


@dataclass
class _Interval:
    """What happens before a barrier."""

    layers: list[str] = field(default_factory=list[str])
    observed: list[npu.ObserveOp] = field(default_factory=list[npu.ObserveOp])


def declared_layers(module: ModuleOp) -> list[npu.LayerOp]:
    return [op for op in module.ops if isinstance(op, npu.LayerOp)]


def source_ops(module: ModuleOp, source: ModuleOp) -> list[tf.TFOp | None]:
    """For each layer of a lowered module, the op that it was made from, if there is one."""
    ops = defaultdict[tuple[str, str], list[tf.TFOp | None]](list)
    for op in main_function(source).body.ops:
        if isinstance(op, tf.TFOp):
            ops[node_name(op), op.kind].append(op)
    return [(ops[op.node.data, op.kind.data] or [None]).pop(0) for op in declared_layers(module)]


class Profile:
    """What is known of a lowered module's layers before it runs."""

    def __init__(self, module: ModuleOp, source: ModuleOp, pages: Sequence[Sequence[Command]]):
        self._pages = pages
        self._launches = defaultdict[str, list[npu.LaunchOp]](list)
        for op in main_function(module).body.ops:
            if isinstance(op, npu.LaunchOp):
                self._launches[op.layer.string_value()].append(op)

        floors = layer_floors(source) if is_tf(source) else {}
        self._declared = declared_layers(module)
        self.layers = [
            Layer(
                op.node.data,
                op.kind.data,
                op.shape.get_values(),
                op.macs.value.data,
                memory=_memory(self._launches[op.sym_name.data]),
                floor=floors.get(origin) if origin else None,
            )
            for op, origin in zip(self._declared, source_ops(module, source), strict=True)
        ]

    def watch(self) -> "Watch":
        kernels = {
            layer: {op.kernel.string_value() for op in launches}
            for layer, launches in self._launches.items()
        }
        return Watch(dict(zip(self._declared, self.layers, strict=True)), kernels, self._pages)


class Watch:
    """Follows one run. Layers are keyed by their symbols."""

    def __init__(
        self,
        layers: Mapping[npu.LayerOp, Layer],
        kernels: Mapping[str, set[str]],
        pages: Sequence[Sequence[Command]],
    ):
        self._layers, self._kernels = layers, kernels
        self._intervals, self._timer = iter(_intervals(pages)), 0
        self._cycles = defaultdict[str, int](int)
        self._spent = defaultdict[str, Array](lambda: np.zeros(len(fields(Breakdown))))
        self._values: dict[str, Array] = {}

    def at_barrier(self, machine: "Machine") -> None:
        interval, counters = next(self._intervals), machine.counters
        if interval.layers:
            rows = [[counters.rows[k] for k in self._kernels[layer]] for layer in interval.layers]
            shares = _share(counters.spent, rows)
            cycles = _apportion(machine.timer - self._timer, shares.sum(1))
            for layer, share, count in zip(interval.layers, shares, cycles, strict=True):
                self._spent[layer] += share
                self._cycles[layer] += count
        self._timer = machine.timer
        for op in interval.observed:
            sizes, address = op.sizes.get_values(), offset_of(op.buffer) + op.offset.value.data
            seen = machine.memory.view(GAP8.l1_base + address, sizes, op.strides.get_values())
            box = tuple(
                slice(at, at + n) for at, n in zip(op.origin.get_values(), sizes, strict=True)
            )
            if (layer := op.layer.string_value()) not in self._values:
                self._values[layer] = np.zeros(op.shape.get_values(), np.int8)
            self._values[layer][box] = seen.view(np.int8)

    def layers(self, cycles: int) -> list[Layer]:
        """Ends the run with the program's own reading of the timer, just after its last barrier."""
        for last in next(self._intervals).layers[-1:]:
            self._cycles[last] += cycles - self._timer
            self._spent[last][-1] += GAP8.cores * (cycles - self._timer)
        return [
            replace(
                layer,
                cycles=(count := self._cycles[op.sym_name.data]),
                breakdown=Breakdown(*_apportion(count, self._spent[op.sym_name.data])),
                values=self._result_of(op),
            )
            for op, layer in self._layers.items()
        ]

    def _result_of(self, layer: npu.LayerOp) -> Array | None:
        """
        None for a copy at a port, and for a layer that is part of the next or needs no kernel.
        """
        values, dtype = self._values.get(layer.sym_name.data), np.dtype(layer.dtype.data)
        if values is None or layer.kind.data == "Copy":
            return None
        return (
            (values ^ -128 if dtype == np.uint8 else values)
            .view(dtype)
            .reshape(layer.shape.get_values())
        )


def _intervals(pages: Sequence[Sequence[Command]]) -> list[_Interval]:
    """The first is the wait for the first page. One without a launch goes to the next layer."""
    intervals = [_Interval(), _Interval()]
    for command in (command for page in pages for command in page):
        if command.layer and command.layer not in intervals[-1].layers:
            intervals[-1].layers.append(command.layer)
        intervals[-1].observed += command.observed
        if command.kind & Kind.BARRIER:
            intervals.append(_Interval())
    following = [layer for interval in intervals for layer in interval.layers][-1:]
    for interval in reversed(intervals):
        interval.layers = interval.layers or following
        following = interval.layers[:1]
    return intervals


def _share(spent: Array, rows: Sequence[Sequence[int]]) -> Array:
    """
    The cycles of layers that run between the same barriers. Each has those of its kernels' rows,
    and as much of the rest as is in proportion.
    """
    total = spent.sum(0, keepdims=True)
    if len(rows) == 1:
        return total
    uses = np.zeros((len(rows), len(spent)))
    for use, used in zip(uses, rows, strict=True):
        use[used] = 1
    own = uses / np.maximum(uses.sum(0), 1) @ spent
    weights = own.sum(1, keepdims=True) + 1
    return own + weights / weights.sum() * (total - own.sum(0))


def _apportion(total: int, weights: Array) -> list[int]:
    """Whole numbers in proportion, which sum to the total."""
    ends = np.cumsum(weights)
    return np.diff(np.rint(ends * (total / (ends[-1] or 1))).astype(int), prepend=0).tolist()


def _memory(launches: Iterable[npu.LaunchOp]) -> Memory:
    near = {buffer for op in launches for buffer in op.buffers}
    users = (use.operation for buffer in near for use in buffer.uses)
    far = {op.l2 for op in users if isinstance(op, npu.TransferOp)}
    users = (use.operation for buffer in far for use in buffer.uses)
    external = {op.l3 for op in users if isinstance(op, npu.ExternalOp)}
    arena = {b for b in far if isinstance(b.owner, npu.AllocOp) and b.owner.offset is not None}
    l2, l3 = (sum(npu.describe_buffer(b)[0] for b in own) for own in (far - arena, external))
    return Memory(_covered(near), _covered(arena) + l2, l3)


def _covered(buffers: Iterable[SSAValue]) -> int:
    """Bytes that serve several buffers in turn count once."""
    total = end = 0
    for start, size in sorted((offset_of(b), npu.describe_buffer(b)[0]) for b in buffers):
        total, end = total + max(start + size - max(start, end), 0), max(end, start + size)
    return total
