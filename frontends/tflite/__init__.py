"""Imports a TFLite flatbuffer into the `tf` dialect."""

from xdsl.dialects.builtin import ModuleOp, TensorType

from ..graph import ImportOptions, find_named, fix_shape, nodes_between, require_known_inputs
from ..importer import Importer, reading
from .model import read_model
from .node import Constants, TFLiteNode
from .operators import OPERATORS


def import_tflite(data: bytes, options: ImportOptions) -> ModuleOp:
    graphs = read_model(data)
    graph, named = graphs[0], {tensor.name: tensor for tensor in graphs[0].tensors}
    outputs = find_named(named, options.output_nodes) or graph.outputs
    cuts = find_named(named, options.input_nodes)
    nodes = nodes_between(graph.nodes, cuts, outputs)
    inputs = graph.inputs
    if cuts or options.output_nodes:
        used = {tensor for node in nodes for tensor in node.inputs} | set(outputs)
        inputs = list(dict.fromkeys([*cuts, *(tensor for tensor in inputs if tensor in used)]))
    require_known_inputs([tensor.name for tensor in inputs], options)

    importer = Importer(OPERATORS, TFLiteNode, (graphs, not options.input_shapes))
    values = Constants(importer)
    for tensor in inputs:
        with reading(f"input {tensor.name!r}"):
            # What the converter leaves open inside a model has its true size at a batch of 1.
            declared = (
                tensor.shape if tensor in cuts else (*tensor.shape[:1], *tensor.signature[1:])
            )
            type = TensorType(tensor.element(), fix_shape(tensor.name, declared, options))
        values[tensor] = importer.argument(tensor.name, type)
    importer.run(nodes, values)
    return importer.finish([(tensor.name, tensor) for tensor in outputs], values)
