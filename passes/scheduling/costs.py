"""What commands cost, in cycles. Kernels have their own estimates."""

from typing import Generic, TypeVar

from ...chip import GAP8
from ...dialects.attributes import Array

Size = TypeVar("Size", int, Array)
_Key = TypeVar("_Key")

START = 650
"""The runtime's own cold code, and the first page of commands."""
BARRIER, TRANSFER, WAIT = 15, 32, 20
COLD_BYTE = GAP8.icache_miss_cycles / GAP8.icache_line
CACHED_BYTES = GAP8.icache_size - 1024
"""Of kernels, beside the runtime."""
_CONTROLLER = 50
"""What the controller adds to each burst."""
EXTERNAL_BYTE = 1 + (GAP8.external_latency + _CONTROLLER) / GAP8.external_burst


def row(length: Size, is_load: bool) -> Size:
    """Of one row of a transfer."""
    return (length + GAP8.dma_bytes_per_cycle - 1) // GAP8.dma_bytes_per_cycle + (not is_load)


def external(size: int) -> float:
    return GAP8.external_latency + _CONTROLLER + size * EXTERNAL_BYTE


class Cache(Generic[_Key]):
    """The kernels that ran last."""

    def __init__(self):
        self._sizes: dict[_Key, int] = {}

    def __contains__(self, kernel: _Key) -> bool:
        return kernel in self._sizes

    def misses(self, kernel: _Key, size: int) -> bool:
        """Runs a kernel."""
        missed = self._sizes.pop(kernel, None) is None
        while self._sizes and sum(self._sizes.values()) + size > CACHED_BYTES:
            del self._sizes[next(iter(self._sizes))]
        self._sizes[kernel] = size
        return missed
