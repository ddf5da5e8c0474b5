"""Reads a Keras 2 or Keras 3 model, by tracing its inference. No code in the file is loaded."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import Any, cast
from zipfile import ZipFile

from ...dialects.attributes import require
from ...dialects.shaped import require_size
from ...errors import GapforgeError
from ..files import ZIP_ERRORS, require_bytes
from ..graph import ImportOptions, fix_shape, require_known_inputs
from ..importer import reading
from .graph import Graph, key
from .library import library

_HOLD_CODE = "Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"
_ONLY_WEIGHTS = "it holds weights alone; save it with model.save"
_OWN_PACKAGES = "keras", "tf_keras", "tensorflow", "builtins"


def _description(path: Path) -> tuple[str, Any]:
    """The version of Keras that saved the file, and the model's configuration."""
    try:
        if path.suffix.lower() == ".keras":
            with ZipFile(path) as archive:
                require_bytes(path, sum(member.file_size for member in archive.infolist()))
                require("config.json" in archive.namelist(), _ONLY_WEIGHTS)
                metadata, config = (
                    json.loads(archive.read(f"{n}.json")) for n in ("metadata", "config")
                )
            return metadata["keras_version"], config
        with library("h5py").File(path) as file:
            require("model_config" in file.attrs, _ONLY_WEIGHTS)
            version = file.attrs.get("keras_version", "2")
            return version.decode() if isinstance(version, bytes) else version, json.loads(
                file.attrs["model_config"]
            )
    except (*ZIP_ERRORS, OSError) as error:
        raise GapforgeError(
            f"this is no Keras model, or it is damaged or cut short: {error}"
        ) from None


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict):
        yield cast(dict[str, Any], config)
        config = list(cast(dict[str, Any], config).values())
    for child in cast(list[Any], config) if isinstance(config, list) else ():
        yield from _objects(child)


def _refuse_code(config: Any) -> None:
    for item in _objects(config):
        kind, package = item.get("class_name"), str(item.get("module") or "keras").partition(".")[0]
        if kind in _HOLD_CODE or (kind and package not in _OWN_PACKAGES):
            name = next((c["name"] for c in _objects(item.get("config")) if "name" in c), kind)
            raise GapforgeError(
                f"layer {name!r} ({kind}) is Python code, which is never loaded from a model; "
                "export the model as a SavedModel or to TFLite"
            )


def _within_limits(create: Any, **variable: Any) -> Any:
    """Keras fills the variables that the configuration asks for before it looks at the weights."""
    with reading(f"weight {variable.get('name')!r}"):
        require_size(tuple(variable.get("shape") or ()))
    return create(**variable)


def read_keras(path: Path, options: ImportOptions) -> tuple[Graph, ImportOptions]:
    """Cuts at layers are made here. The options that remain name nodes of the traced graph."""
    with reading("the Keras model"):
        version, config = _description(path)
        _refuse_code(config)
    library()
    keras = library("tf_keras" if version.startswith(("1", "2")) else "keras")
    try:
        with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as folder:
            # Keras goes by the name: it knows suffixes in lower case only.
            copy = copyfile(path, Path(folder, f"model{path.suffix.lower()}"))
            with library().variable_creator_scope(_within_limits):
                model = keras.models.load_model(copy, compile=False)
            return _trace(keras, model, options)
    except GapforgeError:
        raise
    except Exception as error:  # Keras raises every kind.
        lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
        raise GapforgeError(
            f"Keras {keras.__version__} can't load the model: {lines[-1][:300]}"
        ) from None


def _trace(keras: Any, model: Any, options: ImportOptions) -> tuple[Graph, ImportOptions]:
    tensorflow, layers = library(), {layer.name: layer for layer in model.layers}
    inputs = {tensor.name.partition(":")[0]: tensor for tensor in model.inputs}
    names = getattr(model, "output_names", None) or [model.layers[-1].name]
    outputs = dict(zip(names, model.outputs, strict=True))
    if layers.keys() >= {*options.input_nodes, *options.output_nodes}:
        inputs = {name: layers[name].output for name in options.input_nodes} or inputs
        outputs = {name: layers[name].output for name in options.output_nodes} or outputs
        options = replace(options, input_nodes=(), output_nodes=())
    if not options.input_nodes:
        require_known_inputs(inputs, options)

    specs: list[Any] = []
    for index, (name, tensor) in enumerate(inputs.items()):
        with reading(f"input {name!r}"):
            shape = fix_shape(
                name, [-1 if size is None else size for size in tensor.shape], options
            )
        specs.append(tensorflow.TensorSpec(shape, tensor.dtype, f"input_{index}"))
    network = keras.Model(list(inputs.values()), list(outputs.values()))

    def infer(*arguments: Any) -> Any:
        return tensorflow.nest.flatten(network(list(arguments), training=False))

    function = tensorflow.function(infer, autograph=False).get_concrete_function(*specs)
    handles = {id(variable.handle): variable for variable in function.variables}
    captured = {
        inner.op.name: handles.get(id(outer), outer).numpy
        for outer, inner in function.graph.captures
    }
    placeholders, results = (
        [key(t.name) for t in ends] for ends in (function.inputs, function.outputs)
    )
    return Graph(
        function.graph.as_graph_def(),
        dict(zip(inputs, placeholders, strict=False)),
        dict(zip(outputs, results, strict=True)),
        captured,
    ), options
