"""Which constants stay in L2, and which come from flash in every run."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import npu
from ...dialects.attributes import Array
from . import costs
from .placement import whole_words
from .pool import LEAST_POOL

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
    As many bytes stay as can, if the others can then arrive in time through what is left of `l2`.
    The constants that this gives must move to flash.
    """
    indices: dict[SSAValue, int] = {}
    reads: list[_Read] = []
    spans: dict[tuple[int, range], list[int]] = {}
    """For each part of a constant, the reads of it."""
    ends: dict[SSAValue, int] = {}
    peak = 0
    for op, time in timeline:
        if isinstance(op, npu.ConstantOp) and op.is_state is not None:
            l2 -= whole_words(len(op.value))
        elif isinstance(op, npu.ConstantOp) and npu.describe_buffer(op.output)[1] is npu.Memory.L2:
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

    def keeping(order: Array) -> Iterator[tuple[float, int, list[int]]]:
        """More and more of them: by how much L2 falls short, the bytes that move, and which."""
        moved, kept = list(range(len(sizes))), 0
        for index in order.tolist():
            if kept + sizes[index] + peak + LEAST_POOL <= l2:
                moved, kept = [other for other in moved if other != index], kept + int(sizes[index])
                yield max(kept + arena_needed(moved) - l2, 0), int(sizes[moved].sum()), moved

    # The small ones cost a request for few bytes. The dense ones leave no time to fetch them.
    is_small = sizes <= np.sort(sizes)[np.sort(sizes).cumsum() <= (l2 - peak) * _ALWAYS].max(
        initial=0
    )
    durations = np.bincount(owners, np.diff(times, append=times[-1]) + 1, len(sizes))
    orders = np.argsort(sizes, kind="stable"), np.lexsort((durations / sizes, ~is_small))
    options = [
        option for order in orders for option in list(keeping(order))[max(is_small.sum() - 1, 0) :]
    ]
    moved = min(options)[2] if options else range(len(sizes))
    return [constants[index] for index in moved]
