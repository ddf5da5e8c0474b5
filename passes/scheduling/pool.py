"""What the tensors leave free of the L2 arena, and since when."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...dialects.attributes import Array

LEAST_POOL = 1024
"""Any transfer can pass through so many bytes, piece by piece."""
_TAKEN = 2**62


class Pool:
    """Bytes from each of `_edges` to the next have been free since one position."""

    def __init__(self, size: int):
        self._edges, self._since = np.array([0, size // 4 * 4]), np.zeros(1, np.int64)

    def take(self, span: range) -> None:
        self.release(span, _TAKEN)

    def release(self, span: range, position: int) -> None:
        self._edges, self._since = _assigned(self._edges, self._since, span, position)

    def free_since(self, span: range) -> int:
        return int(
            self._since[(self._edges[:-1] < span.stop) & (self._edges[1:] > span.start)].max()
        )

    def longest_gap(self, avoided: Sequence[range]) -> int:
        edges, since = self._without(avoided)
        return max(stop - start for start, stop in _runs(edges, since < _TAKEN))

    def oldest(self, size: int, avoided: Sequence[range]) -> range:
        """The place for a buffer that has been free the longest. There must be a gap for it."""
        edges, since = self._without(avoided)
        positions = np.unique(since)
        low, high, found = 0, len(positions), 0
        while low < high:
            middle = (low + high) // 2
            runs = _runs(edges, since <= positions[middle])
            if fitting := [stop for start, stop in runs if stop - start >= size]:
                high, found = middle, fitting[-1]
            else:
                low = middle + 1
        return range(found - size, found)

    def _without(self, spans: Sequence[range]) -> tuple[Array, Array]:
        edges, since = self._edges, self._since
        for span in spans:
            edges, since = _assigned(edges, since, span, _TAKEN)
        return edges, since


def _assigned(edges: Array, values: Array, span: range, value: int) -> tuple[Array, Array]:
    before, after = np.searchsorted(edges, span.start), np.searchsorted(edges, span.stop, "right")
    return (
        np.concatenate([edges[:before], [span.start, span.stop], edges[after:]]),
        np.concatenate([values[:before], [value], values[after - 1 :]]),
    )


def _runs(edges: Array, flags: Array) -> list[tuple[int, int]]:
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(pairwise(edges[changes].tolist()))[::2]
