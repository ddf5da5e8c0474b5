"""numba's decorators, typed so that a function keeps its signature."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])
_njit = cast(Any, numba).njit


def compiled(function: _Function) -> _Function:
    """Compiled on its first call, and cached on disk. Arrays are not reference-counted."""
    # numba watches only the function's own file, so the cache's name stands for the others.
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    return _njit(cache=True, error_model="numpy", _nrt=False)(function)


def inline(function: _Function) -> _Function:
    """A part of a compiled function."""
    return _njit(error_model="numpy", forceinline=True, _nrt=False)(function)
