"""Imports an ONNX model into the `tf` dialect. Its inputs and outputs keep their layout."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import inliner, shape_inference
from onnx.checker import ValidationError
from xdsl.dialects.builtin import ModuleOp, TensorType

from ...dialects.attributes import require
from ...errors import GapforgeError
from ..files import require_model, require_weights
from ..graph import ImportOptions, find_named, fix_shape, nodes_between, require_known_inputs
from ..importer import Importer, reading
from .node import Initializers, OnnxNode, element_for_code, require_text, source_nodes
from .operators import OPERATORS


def read_onnx(path: Path) -> onnx.ModelProto:
    """onnx itself refuses external data from outside the folder."""
    try:
        model = onnx.load_model_from_string(require_model(path).read_bytes())
    except (DecodeError, ValueError):
        raise GapforgeError("this is not an ONNX model, or it is damaged or cut short") from None
    if model.HasField("graph") and not model.opset_import and model.ir_version >= 3:
        raise GapforgeError("the ONNX model is cut short: it names no opset")
    folder = path.absolute().parent
    with reading("the model's external data"):
        entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
        files = {folder / entry.value for entry in entries if entry.key == "location"}
        require_weights(
            path,
            [
                file
                for file in files
                if file.is_file() and folder.resolve() in file.resolve().parents
            ],
        )
    try:
        onnx.load_external_data_for_model(model, str(folder))
        return inliner.inline_local_functions(model) if model.functions else model
    except (ValidationError, ValueError, RuntimeError, TypeError) as error:
        raise GapforgeError(
            f"the model's external data or functions can't be used: {error}"
        ) from None


def import_onnx(model: onnx.ModelProto, options: ImportOptions) -> ModuleOp:
    if not model.graph.output:
        raise GapforgeError("this is not an ONNX model with outputs, or it is cut short")
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=0)
    if opset > (newest := onnx.defs.onnx_opset_version()):
        raise GapforgeError(f"the model has opset {opset}, but the newest known is {newest}")

    graph, nodes = model.graph, source_nodes(model.graph)
    require_text(*(info.name for info in (*graph.input, *graph.output)))
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [info.name for info in graph.input if info.name not in constants]
    named = {node.name: str(node.outputs[0]) for node in nodes if node.outputs}
    named |= {str(name): str(name) for node in nodes for name in (*node.outputs, *inputs)}
    outputs = find_named(named, options.output_nodes) or [info.name for info in graph.output]
    cuts = find_named(named, options.input_nodes)
    nodes = nodes_between(nodes, cuts, outputs)
    if cuts or options.output_nodes:
        used = {name for node in nodes for name in (*node.inputs, *node.after)} | set(outputs)
        inputs = list(dict.fromkeys([*cuts, *(name for name in inputs if name in used)]))
    names = dict(zip(cuts, options.input_nodes, strict=True))
    require_known_inputs([names.get(name, name) for name in inputs], options)

    described = _with_shapes(model) if cuts else graph
    types = {i.name: i.type for i in (*described.value_info, *described.output, *described.input)}
    importer = Importer(OPERATORS, OnnxNode, opset)
    values = Initializers(importer, graph)
    for key in inputs:
        with reading(f"input {(name := names.get(key, key))!r}"):
            type = _tensor_type(name, types.get(key), options)
        values[key] = importer.argument(name, type)
    importer.run(nodes, values)
    return importer.finish(list(zip(options.output_nodes or outputs, outputs, strict=True)), values)


def _with_shapes(model: onnx.ModelProto) -> onnx.GraphProto:
    try:
        return shape_inference.infer_shapes(model, data_prop=True).graph
    except (shape_inference.InferenceError, ValidationError):
        return model.graph


def _tensor_type(name: str, type: onnx.TypeProto | None, options: ImportOptions) -> TensorType:
    """After an op that onnx doesn't know, a cut is taken to be float."""
    if type is None or not type.WhichOneof("value"):
        type = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    require(type.HasField("tensor_type"), "only tensors are supported")
    tensor = type.tensor_type
    sizes = [size.dim_value if size.HasField("dim_value") else -1 for size in tensor.shape.dim]
    shape = fix_shape(name, sizes if tensor.HasField("shape") else None, options)
    return TensorType(element_for_code(tensor.elem_type), shape)
