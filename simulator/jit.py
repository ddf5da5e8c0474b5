"""numba's decorators, typed so that a function keeps its signature."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])
_njit = cast(Any, numba).njit


def compiled(function: _Function) -> _Function:
    """Compiled on its first call, and cached on disk. Arrays are not reference-counted."""
    return _njit(cache=True, error_model="numpy", _nrt=False)(function)


def inline(function: _Function) -> _Function:
    """A part of a compiled function."""
    return _njit(error_model="numpy", forceinline=True, _nrt=False)(function)
