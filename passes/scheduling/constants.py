"""Which constants stay in L2, and which come from flash in every run."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import npu
from . import costs
from .placement import whole_words

_ALWAYS = 1 / 16
"""The share of the spare bytes that the smallest constants get in any case."""


class _Read(NamedTuple):
    constant: int
    size: int
    time: float
    arena: int
    """The top of the buffers that live then."""


def streamed(timeline: Iterable[tuple[Operation, float]], l2: int) -> list[SSAValue]:
    """
    The smallest stay, as far as the others can then arrive in time through what is left of `l2`.
    The constants that this gives must move to flash.
    """
    indices: dict[SSAValue, int] = {}
    reads: list[_Read] = []
    spans: dict[tuple[int, range], list[int]] = {}
    """For each part of a constant, the reads of it."""
    ends: dict[SSAValue, int] = {}
    peak = 0
    for op, time in timeline:
        if isinstance(op, npu.ConstantOp) and npu.describe_buffer(op.output)[1] is npu.Memory.L2:
            indices[op.output] = len(indices)
        elif isinstance(op, npu.AllocOp) and (span := op.span(npu.Memory.L2)):
            peak = max(peak, ends.setdefault(op.output, span.stop))
        elif isinstance(op, npu.FreeOp):
            ends.pop(op.buffer, None)
        elif isinstance(op, npu.LoadOp) and (index := indices.get(op.l2)) is not None:
            spans.setdefault((index, hull := op.hull), []).append(len(reads))
            reads.append(_Read(index, len(hull), time, max(ends.values(), default=0)))

    constants = list(indices)
    sizes = np.array([whole_words(npu.describe_buffer(c)[0]) for c in constants], np.int64)
    if peak + sizes.sum() <= l2 or not reads:
        return []
    owners, read_sizes, times, arenas = map(np.array, zip(*reads, strict=True))
    firsts, lasts = (np.array([span[end] for span in spans.values()]) for end in (0, -1))

    def arena_needed(moved: list[int]) -> float:
        parts = read_sizes[firsts] * np.isin(owners[firsts], moved)
        new, held = np.zeros((2, len(reads) + 1))
        new[firsts] = parts
        np.add.at(held, firsts + 1, parts)
        np.add.at(held, lasts + 1, -parts)
        # What must have come by each read, for no later one to wait.
        due = new.cumsum()[:-1] - times / costs.EXTERNAL_BYTE
        ahead = np.maximum.accumulate(due[::-1])[::-1] - due + new[:-1]
        return max(peak, (arenas + held.cumsum()[:-1] + ahead).max()) + 2 * parts.max(initial=0)

    order: list[int] = np.argsort(sizes, kind="stable").tolist()
    kept = np.concatenate([[0], sizes[order].cumsum()])
    count = next(
        (
            n
            for n in reversed(range(int(np.searchsorted(kept, l2 - peak))))
            if kept[n] <= (l2 - peak) * _ALWAYS or kept[n] + arena_needed(order[n:]) <= l2
        ),
        0,
    )
    return [constants[index] for index in order[count:]]
