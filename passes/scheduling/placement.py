"""Offsets for buffers, such that no two overlap while both live."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...dialects import npu
from .costs import Size

_ATTEMPTS = 24
_L2_ATTEMPTS = 6


def whole_words(size: Size) -> Size:
    return (size + 3) // 4 * 4


def l1_bytes(size: Size) -> Size:
    """With room for a load of a word at the last byte."""
    return whole_words(size + 3)


@dataclass(frozen=True, eq=False)
class Buffer:
    """It lives from the start of step `first` to the end of step `last`."""

    memory: npu.Memory
    size: int
    first: int
    last: int


def place(buffers: Sequence[Buffer], l1: int) -> dict[Buffer, int]:
    """
    Of one memory. First fit, the largest first. While that passes the budget in L1, or the most
    that lives at once elsewhere, the buffers past it get an earlier turn. The result depends only
    on the buffers' order, sizes and overlaps.
    """
    if not buffers:
        return {}
    in_l1 = buffers[0].memory is npu.Memory.L1
    start, limit = (npu.RESERVED_L1, l1) if in_l1 else (0, _most_at_once(buffers))
    order = sorted(buffers, key=lambda buffer: -buffer.size)
    best = offsets = _first_fit(order, start)
    for _ in range(_ATTEMPTS if in_l1 else _L2_ATTEMPTS):
        if top(best) <= limit:
            break
        order.sort(key=lambda buffer, last=offsets: last[buffer] + buffer.size <= limit)
        offsets = _first_fit(order, start)
        best = min(best, offsets, key=top)
    return best


def top(offsets: dict[Buffer, int]) -> int:
    return max((offset + buffer.size for buffer, offset in offsets.items()), default=0)


def _most_at_once(buffers: Sequence[Buffer]) -> int:
    changes = np.zeros(max(buffer.last for buffer in buffers) + 2, np.int64)
    for buffer in buffers:
        changes[[buffer.first, buffer.last + 1]] += np.array([1, -1]) * whole_words(buffer.size)
    return int(changes.cumsum().max())


def _first_fit(order: Sequence[Buffer], start: int) -> dict[Buffer, int]:
    offsets: dict[Buffer, int] = {}
    taken = [list[tuple[int, int]]() for _ in range(max(buffer.last for buffer in order) + 1)]
    for buffer in order:
        steps, offset = taken[buffer.first : buffer.last + 1], start
        for low, high in sorted({span for step in steps for span in step}):
            if offset + buffer.size <= low:
                break
            offset = max(offset, high)
        offsets[buffer] = offset
        for step in steps:
            step.append((offset, offset + whole_words(buffer.size)))
    return offsets
