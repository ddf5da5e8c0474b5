"""Reads a GraphDef or a SavedModel. Nothing in either is run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from ...dialects.attributes import Array, require
from ...dialects.shaped import require_size
from ...errors import GapforgeError
from ..files import require_model, require_weights
from ..graph import SourceNode
from ..importer import reading
from .graph import Flattener, Graph, key
from .library import library, proto


def _parse(path: Path, module: str, kind: str) -> Any:
    data = require_model(path).read_bytes()
    message = getattr(proto(module), kind)()
    try:
        if path.suffix.lower() == ".pbtxt":
            return text_format.Parse(data.decode("utf-8-sig"), message)
        message.ParseFromString(data)
    except (DecodeError, text_format.ParseError, UnicodeDecodeError, RecursionError) as error:
        raise GapforgeError(
            f"this is no {kind}, or it is damaged or cut short: {str(error)[:200]}"
        ) from None
    return message


def read_graph_def(path: Path) -> Graph:
    definition = _parse(path, "framework.graph", "GraphDef")
    if not definition.node:
        raise GapforgeError("the GraphDef has no nodes")
    return Graph(definition)


def find_saved_model(folder: Path) -> Path:
    for name in "saved_model.pbtxt", "saved_model.pb":
        if (folder / name).exists():
            return folder / name
    kind = ", but a checkpoint, which is weights without a graph" * any(folder.glob("*.index"))
    raise GapforgeError(f"{folder}: the folder has no saved_model.pb{kind}")


def read_saved_model(path: Path) -> Graph:
    """The signature is `serving_default`, or the only one. Its names are taken in sorted order."""
    saved, folder = _parse(path, "protobuf.saved_model", "SavedModel"), path.parent
    require_weights(path, list(folder.glob("variables/variables.*")))
    with reading("the SavedModel"):
        require(saved.meta_graphs, "it has no graph")
        meta = max(saved.meta_graphs, key=lambda meta: "serve" in meta.meta_info_def.tags)
        names = sorted(name for name in meta.signature_def if not name.startswith("__"))
        names = ["serving_default"] if "serving_default" in names else names
        require(
            len(names) == 1, f"it needs a signature serving_default, or only one; it has {names}"
        )
        signature = meta.signature_def[names[0]]
        inputs, outputs = (
            {name: key(tensors[name].name) for name in sorted(tensors)}
            for tensors in (signature.inputs, signature.outputs)
        )
        return Graph(meta.graph_def, inputs, outputs, _variables(meta.graph_def, folder))


def _variables(definition: Any, folder: Path) -> dict[str, Callable[[], Array]]:
    """The graph's own restore ops say which entry of the checkpoint each variable takes."""
    nodes = Flattener(definition).nodes(definition.node)
    producers = {output: node for node in nodes for output in node.outputs}

    def origin(tensor: Any) -> tuple[SourceNode, int]:
        for _ in nodes:
            if (node := producers[tensor]).kind not in ("Identity", "Snapshot"):
                return node, node.outputs.index(tensor)
            tensor = node.inputs[0]
        raise GapforgeError("the model's graph has a cycle")

    def read(entry: str) -> Array:
        tensorflow = library()
        try:
            reader = tensorflow.train.load_checkpoint(str(folder / "variables" / "variables"))
            require_size(tuple(reader.get_variable_to_shape_map()[entry]))
            return np.asarray(reader.get_tensor(entry))
        except (tensorflow.errors.OpError, ValueError) as error:
            raise GapforgeError(
                f"the SavedModel's variables can't be read: {str(error)[:200]}"
            ) from None

    variables: dict[str, Callable[[], Array]] = {}
    for node in nodes:
        if node.kind in ("Assign", "AssignVariableOp"):
            (variable, _), (source, index) = map(origin, node.inputs)
            if source.kind == "RestoreV2":
                entries = origin(source.inputs[1])[0].details.attr["value"].tensor.string_val
                variables[variable.name] = partial(read, entries[index].decode())
    return variables
