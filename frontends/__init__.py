"""Importers, which turn a model's file into a `tf` module. Each loads only when it's needed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from .files import require_model
from .graph import ImportOptions


def _tflite(path: Path, options: ImportOptions) -> ModuleOp:
    from .tflite import import_tflite

    return import_tflite(require_model(path).read_bytes(), options)


def _onnx(path: Path, options: ImportOptions) -> ModuleOp:
    from .onnx import import_onnx, read_onnx

    return import_onnx(read_onnx(path), options)


def _tensorflow(path: Path, options: ImportOptions) -> ModuleOp:
    from .tensorflow import import_graph
    from .tensorflow.files import find_saved_model, read_graph_def, read_saved_model

    if path.is_dir():
        return import_graph(read_saved_model(find_saved_model(path)), options)
    is_saved_model = path.stem.lower() == "saved_model"
    return import_graph((read_saved_model if is_saved_model else read_graph_def)(path), options)


def _keras(path: Path, options: ImportOptions) -> ModuleOp:
    from .tensorflow import import_graph
    from .tensorflow.keras import read_keras

    return import_graph(*read_keras(require_model(path), options))


READERS: dict[str, Callable[[Path, ImportOptions], ModuleOp]] = {
    ".tflite": _tflite,
    ".onnx": _onnx,
    ".pb": _tensorflow,
    ".pbtxt": _tensorflow,
    ".keras": _keras,
    ".h5": _keras,
    ".hdf5": _keras,
}
"""By the file's suffix. A folder is a SavedModel, and goes with `.pb`."""


def xdsl_frontend(suffix: str) -> type[Frontend]:
    """Lets `xdsl-opt` read such files."""

    @dataclass(frozen=True)
    class ModelFrontend(Frontend):
        name = suffix.removeprefix(".")

        def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
            if Path(input_name).is_file():
                return READERS[suffix](Path(input_name), ImportOptions())
            with TemporaryDirectory() as folder:
                (path := Path(folder, f"model{suffix}")).write_bytes(input.read())
                return READERS[suffix](path, ImportOptions())

    return ModelFrontend
