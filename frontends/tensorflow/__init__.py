"""Imports a TensorFlow graph, from any of its file formats, into the `tf` dialect."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp, TensorType, f32
from xdsl.ir import Attribute

from ...dialects.attributes import Shape
from ...errors import GapforgeError
from ..graph import (
    ImportOptions,
    SourceNode,
    find_named,
    fix_shape,
    nodes_between,
    require_known_inputs,
)
from ..importer import Importer, Marker, Values, reading
from .graph import Flattener, Graph, op_definition
from .library import library
from .node import TensorFlowNode, attribute_of, element_for_code
from .operators import OPERATORS

_NEVER_OUTPUTS = "Const", "Placeholder", "PlaceholderWithDefault", "Switch", "Exit"


def import_graph(graph: Graph, options: ImportOptions) -> ModuleOp:
    with reading("the graph"):
        flattener = Flattener(graph.definition)
        nodes = flattener.nodes(graph.definition.node)
    inputs = dict(graph.inputs or {n.name: n.name for n in nodes if n.kind == "Placeholder"})
    outputs = dict(graph.outputs or {name: name for name in _unread(graph.definition)})
    named = _names(nodes) | inputs | outputs

    cuts = dict(zip(options.input_nodes, find_named(named, options.input_nodes), strict=True))
    if options.output_nodes:
        outputs = dict(
            zip(options.output_nodes, find_named(named, options.output_nodes), strict=True)
        )
    producers = {output: node for node in nodes for output in node.outputs}
    nodes = nodes_between(nodes, {*cuts.values(), *inputs.values()}, outputs.values())
    if cuts or options.output_nodes:
        used = {tensor for node in nodes for tensor in node.inputs} | {*outputs.values()}
        used -= {*cuts.values()}
        inputs = cuts | {name: tensor for name, tensor in inputs.items() if tensor in used}
    require_known_inputs(inputs, options)

    importer = Importer(OPERATORS, TensorFlowNode, (graph, flattener))
    values: Values = {}
    failure = None
    for name, tensor in inputs.items():
        try:
            with reading(f"input {name!r}"):
                element, declared = _described(graph.definition, producers[tensor], tensor)
                values[tensor] = importer.argument(
                    name, TensorType(element, fix_shape(name, declared, options))
                )
        except GapforgeError as error:
            # An input such as a WAV file's bytes is better explained by the ops that read it.
            failure, values[tensor] = failure or error, Marker.UNKNOWN
    importer.run(nodes, values)
    if failure and not importer.unsupported:
        raise failure
    return importer.finish(list(outputs.items()), values)


def _unread(definition: Any) -> list[str]:
    read = {text.lstrip("^").partition(":")[0] for node in definition.node for text in node.input}
    return [
        node.name
        for node in definition.node
        if node.name not in read
        and node.op not in _NEVER_OUTPUTS
        and getattr(op_definition(node.op), "output_arg", True)
    ]


def _names(nodes: Sequence[SourceNode]) -> dict[str, str]:
    """A node in a called function also goes by its name there."""
    tensors = [str(output) for node in nodes for output in node.outputs]
    names = {tensor.rpartition("PartitionedCall/")[2]: tensor for tensor in tensors}
    names |= {tensor: tensor for tensor in tensors}
    return {f"{name}:0": tensor for name, tensor in names.items()} | names


def _described(definition: Any, node: SourceNode, tensor: str) -> tuple[Attribute, Shape | None]:
    """At a cut, TensorFlow's own inference tells. Where it can't, the cut is taken to be float."""
    if node.kind == "Placeholder":
        shape = attribute_of(node.details, "shape")
        # Old graphs give a scalar's shape where it is unknown.
        return attribute_of(
            node.details, "dtype"
        ), None if not shape and definition.versions.producer < 22 else shape
    tensorflow = library()
    try:
        with tensorflow.Graph().as_default():
            (found,) = tensorflow.import_graph_def(
                definition, return_elements=[tensor if ":" in tensor else f"{tensor}:0"]
            )
    except (ValueError, tensorflow.errors.OpError):
        return f32, None
    sizes = None if found.shape.rank is None else tuple(-1 if n is None else n for n in found.shape)
    return element_for_code(found.dtype), sizes
