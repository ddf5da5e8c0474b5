"""Says what a file is, where it is not what its name promises."""

import re
import zlib
from collections.abc import Collection
from pathlib import Path
from stat import S_ISREG
from typing import NoReturn
from zipfile import BadZipFile

from ..errors import GapforgeError

MAX_BYTES = 2**30
"""Of a model. The chip's flash holds a sixteenth of that."""

ZIP_ERRORS = BadZipFile, zlib.error, EOFError, RuntimeError
"""What a damaged archive raises. The last is for an unknown method or a password."""

_WEIGHTS = "weights without a graph; export the whole model to ONNX, TFLite or Keras"
_PYTORCH = "a PyTorch checkpoint or another pickle, which is never loaded; export the model to ONNX"
_TEXT = rb"(\xef\xbb\xbf)?\s*"

_STAND_INS = {
    _TEXT + rb"version https://\S*(git-lfs|hawser)": "a Git LFS pointer; run `git lfs pull`",
    rb"[./]*(git/)?annex/objects/": "a git-annex pointer; run `git annex get`",
    _TEXT + rb"(?i:<!doctype html|<html|<head|<body|<!-- |<\?xml|From: <Saved by)": (
        "a saved web page (HTML or XML); download the raw file instead"
    ),
    rb"(?i:([45]\d\d:? )?((entry )?not found|forbidden|unauthorized))\s*\Z": (
        "a server's error message; download the file again"
    ),
}
"""What a download or a clone leaves in place of a file, by how it starts."""

_FORMATS: list[tuple[bytes, str, Collection[str]]] = [
    (rb"\Z", "empty, as after a download that failed", ()),
    (rb"\0{512}", "blank, as after a download that didn't finish", ()),
    (rb".{4}TFL3", "a TFLite model, and must end in .tflite", (".tflite",)),
    (rb'\{\s*"', "JSON, such as a server's answer or a model's description without weights", ()),
    (rb"PK\x03\x04.{26}[^/]*/data\.pkl|\x80[\x02-\x05][\x8a\x95c}\]]", _PYTORCH, ()),
    (rb'.{3}\0{5}\{"', f"safetensors, which is {_WEIGHTS}", ()),
    (rb"PK\x03\x04.{26}[ -~]*\.npy", f"NumPy arrays, such as {_WEIGHTS}", (".npz",)),
    (rb"PK\x03\x04.{26}metadata\.json", "a Keras model, and must end in .keras", (".keras",)),
    (rb"PK\x03\x04", "a zip archive; unpack it first", (".keras", ".npz")),
    (rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|.{257}ustar", "an archive; unpack it first", ()),
    (rb"\x93NUMPY", "a NumPy array", (".npy",)),
    (rb"\x89HDF", "HDF5; a Keras model in that format must end in .h5", (".h5", ".hdf5")),
]
"""How a file starts, what that makes it, and the suffixes for which it is right."""

_SUFFIXES = {
    r"\.(crdownload|download|part|partial)": "a download that didn't finish",
    r"\.(pt|pth|pkl)": _PYTORCH,
    r"\.(ckpt|index|data-\d+-of-\d+|data|onnx_data|weights|safetensors|npz)": _WEIGHTS,
}


def _refuse(path: Path, kind: str) -> NoReturn:
    raise GapforgeError(f"{path}: the file is {kind}")


def _start(path: Path) -> bytes:
    if not S_ISREG(path.stat().st_mode):
        _refuse(path, "a folder, a pipe or a device")
    with path.open("rb") as file:
        start = file.read(512)
    for pattern, kind in _STAND_INS.items():
        if re.match(pattern, start):
            _refuse(path, kind)
    return start


def require_format(path: Path) -> None:
    """Refuses a model or data that is known to be something other than its suffix says."""
    start = _start(path)
    for pattern, kind, suffixes in _FORMATS:
        if re.match(pattern, start, re.DOTALL):
            return None if path.suffix.lower() in suffixes else _refuse(path, kind)
    return None


def require_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise GapforgeError(f"{path}: {size:,} bytes are past the limit of {MAX_BYTES:,}")


def require_model(path: Path) -> Path:
    require_bytes(path, path.stat().st_size)
    for pattern, kind in _SUFFIXES.items():
        if re.fullmatch(pattern, path.suffix.lower()):
            _refuse(path, kind)
    require_format(path)
    return path


def require_weights(model: Path, files: Collection[Path]) -> None:
    """Of the files beside a model, which may start with any bytes."""
    require_bytes(model, sum(file.stat().st_size for file in files))
    for file in files:
        _start(file)
