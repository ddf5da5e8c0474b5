"""TensorFlow itself, which is optional and slow to import."""

import os
from functools import cache
from importlib import import_module
from typing import Any

from ...errors import GapforgeError


@cache
def library(name: str = "tensorflow") -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "-1")
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise GapforgeError(
            "this format needs the extra gapforge[tensorflow]: "
            "in a clone, run pip install '.[tensorflow]'"
        ) from None


def proto(name: str) -> Any:
    """One of TensorFlow's modules of protocol buffers."""
    library()
    return library(f"tensorflow.core.{name}_pb2")
