"""gapforge compiles neural networks for GAP8-style microcontrollers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import GapforgeError, SimulationError

if TYPE_CHECKING:
    from .passes.camera import Camera
    from .tools.api import compile, load
    from .tools.program import Program
    from .tools.results import Result

__all__ = ["Camera", "GapforgeError", "Program", "Result", "SimulationError", "compile", "load"]

_LAZY = {
    "Camera": "api",
    "compile": "api",
    "load": "api",
    "Program": "program",
    "Result": "results",
}
"""`xdsl-opt` and `gapforge --help` import this package too, and must start quickly."""


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".tools.{_LAZY[name]}", __name__), name)
