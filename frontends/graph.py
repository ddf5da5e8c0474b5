"""What all frontends share: the user's cut of a graph, and the order in which nodes import."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import Protocol, TypeVar

from ..dialects.attributes import Shape
from ..errors import GapforgeError


@dataclass(frozen=True)
class ImportOptions:
    """Names are those of the source model. Without nodes, its own inputs or outputs apply."""

    input_shapes: Mapping[str, Shape] = field(default_factory=dict[str, Shape])
    input_nodes: Sequence[str] = ()
    output_nodes: Sequence[str] = ()


class SourceNode(Protocol):
    """An op of a source graph. Its inputs and outputs are whatever identifies a tensor there."""

    @property
    def inputs(self) -> Sequence[Hashable]: ...

    @property
    def outputs(self) -> Sequence[Hashable]: ...


_Node = TypeVar("_Node", bound=SourceNode)


def nodes_between(
    nodes: Sequence[_Node], inputs: Collection[Hashable], outputs: Collection[Hashable]
) -> list[_Node]:
    """The nodes that lead from `inputs` to `outputs`, as near the file's order as is valid."""
    producers = {t: i for i, node in enumerate(nodes) for t in node.outputs if t not in inputs}
    needs: dict[int, list[int]] = {}
    pending = [producers[tensor] for tensor in outputs if tensor in producers]
    while pending:
        if (index := pending.pop()) not in needs:
            needs[index] = [producers[t] for t in nodes[index].inputs if t in producers]
            pending += needs[index]

    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError:
        raise GapforgeError("the model's graph has a cycle") from None
    ready: list[int] = []
    order: list[_Node] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heappush(ready, index)
        sorter.done(index := heappop(ready))
        order.append(nodes[index])
    return order
