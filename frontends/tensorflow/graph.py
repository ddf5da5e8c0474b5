"""A GraphDef as source nodes, with calls inlined and each TF1 while loop made one node."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from ...dialects.attributes import Array, require
from ..graph import MAX_NODES, SourceNode, nodes_between, require_count
from ..importer import MAX_DEPTH
from .library import library

LOOP = "while loop"
_PIVOTS = "Enter", "Identity", "LoopCond", "Merge", "NoOp"
_CALLS = "PartitionedCall", "StatefulPartitionedCall"


@dataclass(frozen=True)
class Graph:
    """Without a signature, the inputs are the placeholders and the outputs what nothing reads."""

    definition: Any
    inputs: Mapping[str, str] | None = None
    outputs: Mapping[str, str] | None = None
    variables: Mapping[str, Callable[[], Array]] = field(
        default_factory=dict[str, Callable[[], Array]]
    )
    """By the node that stands for each."""


@dataclass(frozen=True)
class Loop:
    """The details of a `LOOP` node. Its inputs are those of `enters`."""

    enters: Sequence[SourceNode]
    merges: Sequence[SourceNode]
    """Each with the inputs (first, next)."""
    body: Sequence[SourceNode]


def key(name: str, index: int | str = 0) -> str:
    """As TensorFlow names a tensor, except that the first output needs no index."""
    return (name if str(index) == "0" else f"{name}:{index}").removesuffix(":0")


@cache
def op_definition(kind: str) -> Any:
    return library("tensorflow.python.framework.op_def_registry").get(kind)


def _output_counts(node: Any) -> dict[str, int]:
    """For each named output, how many tensors it is."""
    return {
        output.name: min(node.attr[output.number_attr].i, MAX_NODES)
        if output.number_attr
        else len(node.attr[output.type_list_attr].list.type)
        if output.type_list_attr
        else 1
        for output in getattr(op_definition(node.op), "output_arg", ())
    }


class Flattener:
    def __init__(self, definition: Any):
        self.functions = {
            function.signature.name: function for function in definition.library.function
        }
        self._count = 0
        self.function = cache(self._function)

    def nodes(self, definitions: Sequence[Any]) -> list[SourceNode]:
        return _collapse_loops(list(self._flatten(definitions, key, "", 0)))

    def _function(self, name: str) -> tuple[list[str], list[SourceNode], list[str]]:
        """The keys of its arguments, its nodes in order, and the keys of its results."""
        arguments = [f"argument {arg.name}" for arg in self.functions[name].signature.input_arg]
        nodes, results = self._inline(name, arguments, f"{name}/", 0)
        return arguments, nodes_between(nodes, arguments, results), results

    def _inline(
        self, name: str, arguments: Sequence[str], prefix: str, depth: int
    ) -> tuple[list[SourceNode], list[str]]:
        require(depth < MAX_DEPTH, "its functions call each other without end")
        function = self.functions[name]
        bound = dict(
            zip((arg.name for arg in function.signature.input_arg), arguments, strict=True)
        )
        by_name = {node.name: node for node in function.node_def}

        def resolve(reference: str) -> str:
            """In a function a tensor is `node:output:index`."""
            if reference in bound:
                return bound[reference]
            node, output, index = (*reference.split(":"), "", "0")[:3]
            counts = _output_counts(by_name[node])
            before = list(counts)[: list(counts).index(output)] if output in counts else []
            return key(prefix + node, sum(counts[name] for name in before) + int(index or 0))

        nodes = list(self._flatten(function.node_def, resolve, prefix, depth + 1))
        return nodes, [resolve(function.ret[arg.name]) for arg in function.signature.output_arg]

    def _flatten(
        self, definitions: Sequence[Any], resolve: Callable[[str], str], prefix: str, depth: int
    ) -> Iterator[SourceNode]:
        kinds = {node.name: node.op for node in definitions}
        self._count += len(definitions)
        require_count(self._count)
        for node in definitions:
            name = prefix + node.name
            inputs = [resolve(text) for text in node.input if not text.startswith("^")]
            if node.op in _CALLS or node.op in self.functions:
                callee = node.attr["f"].func.name if node.op in _CALLS else node.op
                inner, results = self._inline(callee, inputs, f"{name}/", depth)
                yield from inner
                for index, result in enumerate(results):
                    yield SourceNode(key(name, index), "Snapshot", [result], [key(name, index)])
                continue
            # A control input matters where it puts a constant in a branch, or a read after a write.
            controls = [text[1:] for text in node.input if text.startswith("^")]
            after = [
                prefix + control
                for control in controls
                if kinds.get(control, "").startswith("Assign")
                or (not inputs and kinds.get(control) in _PIVOTS)
            ]
            count = sum(_output_counts(node).values()) if op_definition(node.op) else 8
            yield SourceNode(
                name, node.op, inputs, [key(name, i) for i in range(max(count, 1))], node, after
            )


def _collapse_loops(nodes: list[SourceNode]) -> list[SourceNode]:
    nexts = {node.outputs[0] for node in nodes if node.kind == "NextIteration"}
    if not nexts:
        return nodes
    merges = {
        replace(node, inputs=[k for k in node.inputs if k not in nexts]): node
        for node in nodes
        if node.kind == "Merge" and not nexts.isdisjoint(node.inputs)
    }
    acyclic = [*(set(nodes) - set(merges.values())), *merges]
    position = {node.name: index for index, node in enumerate(nodes)}
    acyclic.sort(key=lambda node: position[node.name])

    frames: dict[SourceNode, tuple[str, ...]] = {}
    seen_from: dict[Hashable | None, tuple[str, ...]] = {}
    for node in nodes_between(acyclic, (), [node.outputs[0] for node in acyclic]):
        path = max((seen_from.get(k, ()) for k in (*node.inputs, *node.after)), key=len, default=())
        if node.kind == "Enter":
            path += (node.details.attr["frame_name"].s.decode(),)
        frames[merges.get(node, node)] = path
        seen_from |= dict.fromkeys(node.outputs, path[:-1] if node.kind == "Exit" else path)

    def collapse(members: Sequence[SourceNode], depth: int) -> list[SourceNode]:
        loops = defaultdict[str, list[SourceNode]](list)
        for node in members:
            if len(frames[node]) > depth:
                loops[frames[node][depth]].append(node)
        result = [node for node in members if len(frames[node]) == depth]
        for name, inside in loops.items():
            inside = collapse(inside, depth + 1)
            enters = [node for node in inside if node.kind == "Enter"]
            carried = [
                replace(node, inputs=sorted(node.inputs, key=nexts.__contains__))
                for node in inside
                if node in merges.values()
            ]
            exits = [node.outputs[0] for node in inside if node.kind == "Exit"]
            given = [node.outputs[0] for node in (*enters, *carried)]
            body = nodes_between(inside, given, [*exits, *(node.inputs[1] for node in carried)])
            inputs = [node.inputs[0] for node in enters]
            result.append(SourceNode(name, LOOP, inputs, exits, Loop(enters, carried, body)))
        return result

    return collapse(list(frames), 0)
