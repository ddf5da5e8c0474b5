"""Offsets for buffers, such that no two overlap while both live."""

from collections import defaultdict
from collections.abc import Sequence

from .storage import Buffer

_ATTEMPTS = 24


def place(buffers: Sequence[Buffer], start: int, limit: int) -> dict[Buffer, int]:
    """
    First fit from `start`, the largest first. While that passes `limit`, the buffers past it get
    an earlier turn. The result depends only on the buffers' order, sizes and overlaps.
    """
    order = sorted(buffers, key=lambda buffer: -buffer.size)
    best = offsets = _first_fit(order, start)
    for _ in range(_ATTEMPTS):
        if top(best) <= limit:
            break
        order.sort(key=lambda buffer, last=offsets: last[buffer] + buffer.size <= limit)
        offsets = _first_fit(order, start)
        best = min(best, offsets, key=top)
    return best


def top(offsets: dict[Buffer, int]) -> int:
    return max((offset + buffer.size for buffer, offset in offsets.items()), default=0)


def _first_fit(order: Sequence[Buffer], start: int) -> dict[Buffer, int]:
    offsets: dict[Buffer, int] = {}
    taken = defaultdict[int, set[tuple[int, int]]](set)
    for buffer in order:
        steps = range(buffer.first, buffer.last + 1)
        offset = start
        for low, high in sorted({span for step in steps for span in taken[step]}):
            if offset + buffer.size <= low:
                break
            offset = max(offset, high + -high % 4)
        offsets[buffer] = offset
        for step in steps:
            taken[step].add((offset, offset + buffer.size))
    return offsets
