"""A function as nodes and edges, for whatever draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ..dialects import npu, tf
from ..dialects.attributes import format_shape, node_name
from ..dialects.network import input_ports, output_ports, returned


@dataclass(frozen=True)
class Node:
    name: str
    steps: Sequence[str]
    """The op, and what is fused into it. A port has none."""
    shape: str
    sources: Sequence[int]
    """The nodes that it reads, by index."""


def _steps(op: Operation) -> list[str]:
    fused = (op.properties.get(name) for name in ("activation", "pool", "last_activation"))
    return [op.name] + [
        f"{attr.data.kind} pool" if isinstance(attr, tf.PoolingAttr) else attr.data.name
        for attr in fused
        if isinstance(attr, tf.PoolingAttr)
        or (isinstance(attr, tf.ActivationAttr) and attr.data != tf.NONE)
    ]


def nodes_of(function: FuncOp) -> list[Node]:
    """In order: the inputs, each op but the constants, and the outputs."""
    nodes: list[Node] = []
    made: dict[SSAValue, int] = {}

    def add(
        name: str, steps: list[str], reads: Sequence[SSAValue], makes: Sequence[SSAValue]
    ) -> None:
        type = next((value.type for value in (*makes, *reads)), None)
        shape = format_shape(type.get_shape()) if isa(type, TensorType) else ""
        nodes.append(Node(name, steps, shape, [made[value] for value in reads if value in made]))
        made.update(dict.fromkeys(makes, len(nodes) - 1))

    for port, argument in zip(input_ports(function), function.args, strict=True):
        add(port.name, [], (), [argument])
    for op in list(function.body.ops)[:-1]:
        reads = [value for inner in op.walk() for value in inner.operands]
        is_weight = isinstance(op, tf.TFOp) and made.keys().isdisjoint(reads)
        if not is_weight and not isinstance(op, npu.ConstantOp):
            add(node_name(op), _steps(op), reads, op.results)
    for port, value in zip(output_ports(function), returned(function), strict=True):
        add(port.name, [], [value], ())
    return nodes


def lanes_of(nodes: Sequence[Node]) -> list[int]:
    """With a row for each node, its column: the first in which no edge passes by."""
    last_reader = {source: row for row, node in enumerate(nodes) for source in node.sources}
    lanes: list[int] = []
    busy_until: dict[int, int] = {}
    for row in range(len(nodes)):
        lanes.append(next(lane for lane in count() if busy_until.get(lane, 0) <= row))
        busy_until[lanes[-1]] = last_reader.get(row, row)
    return lanes
