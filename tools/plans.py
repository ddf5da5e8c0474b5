"""A lowered module over time: which layers take turns, and where each buffer lies."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ..dialects import npu
from ..dialects.network import main_function


@dataclass
class Span:
    """In fractions of the whole run."""

    start: float
    end: float = 1
    layers: dict[str, None] = field(default_factory=dict[str, None])
    """By symbol, in order."""


@dataclass
class Placement(Span):
    offset: int = 0
    size: int = 0
    holds_weights: bool = False

    @property
    def top(self) -> int:
        return self.offset + self.size


@dataclass
class Plan:
    groups: list[Span]
    """Layers that take turns, stripe by stripe, are one group."""
    buffers: dict[npu.Memory, list[Placement]]


def plan_of(module: ModuleOp, cycles: Mapping[str, int]) -> Plan:
    """A layer's cycles are spread over its launches by their items."""
    ops, items = list(main_function(module).body.ops), Counter[str]()
    for op in ops:
        if isinstance(op, npu.LaunchOp):
            items[op.layer.string_value()] += prod(op.counts.get_values())
    total, now, left = sum(cycles[layer] or 1 for layer in items), 0.0, items.copy()

    plan, placed = Plan([], {}), dict[SSAValue, Placement]()
    links: dict[tuple[SSAValue, SSAValue], None] = {}
    for op in ops:
        if isinstance(op, npu.AllocOp) and op.offset is not None:
            size, memory = npu.describe_buffer(op.output)
            placed[op.output] = Placement(now, offset=op.offset.value.data, size=size)
            plan.buffers.setdefault(memory, []).append(placed[op.output])
        elif isinstance(op, npu.FreeOp) and op.buffer in placed:
            placed[op.buffer].end = now
        elif isinstance(op, npu.TransferOp | npu.ExternalOp):
            near, far = op.operands[:2]
            links[near, far] = None
            if near in placed:
                placed[near].holds_weights |= isinstance(far.owner, npu.ConstantOp) or (
                    far in placed and placed[far].holds_weights
                )
        elif isinstance(op, npu.LaunchOp):
            layer, count = op.layer.string_value(), prod(op.counts.get_values())
            if not plan.groups or not any(left[member] for member in plan.groups[-1].layers):
                plan.groups.append(Span(now))
            left[layer] -= count
            now += (cycles[layer] or 1) / total * count / items[layer]
            plan.groups[-1].end, plan.groups[-1].layers[layer] = now, None
            for buffer in filter(placed.__contains__, op.buffers):
                placed[buffer].layers[layer] = None
    for near, far in sorted(links, key=lambda pair: npu.describe_buffer(pair[0])[1]):
        if near in placed and far in placed:
            placed[far].layers |= placed[near].layers
    return plan
