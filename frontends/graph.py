"""What all frontends share: the user's cut of a graph, and the order in which nodes import."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import Any, TypeVar

from xdsl.utils.exceptions import VerifyException

from ..dialects.attributes import Shape
from ..dialects.shaped import require_size
from ..errors import GapforgeError

_Found = TypeVar("_Found")

MAX_NODES = 200_000
"""With functions inlined and loops unrolled."""


@dataclass(frozen=True)
class ImportOptions:
    """Names are those of the source model. Without nodes, its own inputs or outputs apply."""

    input_shapes: Mapping[str, Shape] = field(default_factory=dict[str, Shape])
    input_nodes: Sequence[str] = ()
    output_nodes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class SourceNode:
    """An op of a source graph. Its inputs and outputs are whatever identifies a tensor there."""

    name: str
    kind: str
    inputs: Sequence[Hashable | None]
    outputs: Sequence[Hashable]
    details: Any = None
    after: Sequence[Hashable] = ()
    """What it needs beside its inputs."""


def require_count(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise GapforgeError(f"the model, unrolled, is past the limit of {MAX_NODES:,} nodes")


def fix_shape(name: str, declared: Sequence[int] | None, options: ImportOptions) -> Shape:
    """An input's shape. Open sizes are negative, and an open batch becomes 1."""
    if name in options.input_shapes:
        return require_size(options.input_shapes[name])
    if declared is None or min(declared[1:], default=0) < 0:
        shape = (
            "unknown" if declared is None else "x".join("?" if n < 0 else str(n) for n in declared)
        )
        raise VerifyException(f"its shape is {shape}; give it with --input-shape {name}=...")
    return require_size(tuple(1 if size < 0 else size for size in declared))


def require_known_inputs(names: Collection[str], options: ImportOptions) -> None:
    if unknown := options.input_shapes.keys() - set(names):
        raise GapforgeError(f"the model has no input named {min(unknown)!r}; it has {list(names)}")


def find_named(named: Mapping[str, _Found], names: Sequence[str]) -> list[_Found]:
    for name in names:
        if name not in named:
            close = "".join(f"; is it {n!r}?" for n in get_close_matches(name, named, 1))
            raise GapforgeError(f"the model has no node named {name!r}{close}")
    return [named[name] for name in names]


def nodes_between(
    nodes: Sequence[SourceNode], inputs: Collection[Hashable], outputs: Collection[Hashable]
) -> list[SourceNode]:
    """The nodes that lead from `inputs` to `outputs`, as near the file's order as is valid."""
    producers = {t: i for i, node in enumerate(nodes) for t in node.outputs if t not in inputs}
    needs: dict[int, list[int]] = {}
    pending = [producers[tensor] for tensor in outputs if tensor in producers]
    while pending:
        if (index := pending.pop()) not in needs:
            needs[index] = [
                producers[t] for t in (*nodes[index].inputs, *nodes[index].after) if t in producers
            ]
            pending += needs[index]

    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError:
        raise GapforgeError("the model's graph has a cycle") from None
    ready: list[int] = []
    order: list[SourceNode] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heappush(ready, index)
        sorter.done(index := heappop(ready))
        order.append(nodes[index])
    return order
