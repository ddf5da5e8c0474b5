"""Shares a nest of loops among the cores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, permutations
from operator import mul
from typing import NamedTuple

from ...chip import GAP8
from ...dialects.attributes import Shape
from ...dialects.npu.regions import ceil_div
from ..kernels.kernel import Axis, Body, Kernel, start_depth

BANK_BYTES = 4 * GAP8.l1_banks
"""From a byte to the next one in its place of the same bank."""
_LAUNCH_CYCLES, _OUTER_CYCLES, _CALL_CYCLES = 25, 25, 48
"""What the runtime adds to each launch, to one with an outer loop, and to each call."""
_COMMAND_BYTES = 36
_BRANCH_CYCLES = 5
"""Of an iteration of a loop that is no hardware loop."""


@dataclass(frozen=True)
class Launch:
    """An `npu.launch`. Its offsets are from the boxes that the op reads and writes."""

    kernel: Kernel
    offsets: Shape
    outer: Axis
    inner: Axis
    cycles: int
    """An estimate, for the core with the most work."""
    operands: Shape = ()
    """Which of the op's operands and its result the kernel takes, if not all."""


def total_cycles(launches: Iterable[Launch]) -> int:
    return sum(launch.cycles for launch in launches)


def cold_cycles(launches: Sequence[Launch]) -> int:
    """
    With the time to fetch their code, by which ways to do one job are compared. That counts twice,
    as a miss often waits behind a transfer and the code takes room in L2. So do the commands.
    """
    code = sum(kernel.code_bytes for kernel in {launch.kernel for launch in launches})
    code += _COMMAND_BYTES * len(launches) // 2
    return total_cycles(launches) + 2 * code * GAP8.icache_miss_cycles // GAP8.icache_line


def advanced(offsets: Shape, axis: Axis, times: int) -> Shape:
    return tuple(offset + times * step for offset, step in zip(offsets, axis.steps, strict=True))


def scaled(axis: Axis, factor: int) -> Axis:
    """The whole runs of `factor` iterations."""
    return Axis(axis.times // factor, tuple(step * factor for step in axis.steps))


def merged(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """Without axes of one iteration, and with those joined that continue each other."""
    result: list[Axis] = []
    for axis in axes:
        if axis.times == 1:
            continue
        if result and result[-1].steps == tuple(step * axis.times for step in axis.steps):
            axis = Axis(result.pop().times * axis.times, axis.steps)
        result.append(axis)
    return tuple(result)


class Traffic(NamedTuple):
    """
    How a body uses the banks: `rate` accesses a cycle, to the first operand every `period` bytes.
    """

    rate: float
    period: int = 4


_USUAL_TRAFFIC = Traffic(0.3)


def share(
    body: Body,
    cycles: int,
    offsets: Shape,
    axes: Iterable[Axis],
    traffic: Traffic = _USUAL_TRAFFIC,
) -> list[Launch]:
    """Runs a body of so many cycles at every point of the axes: one launch, or none."""
    axes = merged(axes)
    if any(axis.times == 0 for axis in axes):
        return []
    work = _Work(cycles, body.start_cycles, body.kept, traffic)
    total, outer, inner, fixed = _best_split(work, axes, len(offsets))
    return [Launch(Kernel(body, body.own_steps(inner.steps), fixed), offsets, outer, inner, total)]


class _Work(NamedTuple):
    cycles: int
    start_cycles: int
    kept: int | None
    traffic: Traffic


@lru_cache(maxsize=16384)
def _best_split(
    work: _Work, axes: tuple[Axis, ...], operands: int
) -> tuple[int, Axis, Axis, tuple[Axis, ...]]:
    """The cycles, the two axes that the cores share, and those that stay in the kernel."""
    single = Axis(1, (0,) * operands)
    choices: Sequence[Axis] = (*axes, *[single] * (2 - min(len(axes), 1)))

    def split(first: int, second: int) -> tuple[int, Axis, Axis, tuple[Axis, ...]]:
        outer, inner = choices[first], choices[second]
        fixed = [axis for i, axis in enumerate(axes) if i not in (first, second)]
        fixed.sort(key=lambda axis: work.kept is None or not axis.steps[work.kept])
        return _cycles(work, outer, inner, fixed), outer, inner, tuple(fixed)

    splits = (split(*pair) for pair in permutations(range(len(choices)), 2))
    return min(splits, key=lambda split: split[0])


def _cycles(work: _Work, outer: Axis, inner: Axis, fixed: Sequence[Axis]) -> int:
    items = ceil_div(outer.times * inner.times, GAP8.cores)
    aligned = outer.times == 1 or inner.times % items == 0 or items % inner.times == 0
    calls = ceil_div(items, inner.times) + (not aligned)
    runs = [calls, *accumulate((axis.times for axis in fixed), mul, initial=items)]
    starts = runs[start_depth(work.kept, [axis.steps for axis in (inner, *fixed)])]
    # A body of some length has a loop of its own, which leaves one more that needs no branch.
    branches = sum(runs[1 : -1 if work.cycles > 50 else -2])
    busy = runs[-1] * work.cycles + starts * work.start_cycles + branches * _BRANCH_CYCLES
    busy += 2 * sum(runs[1:-1])
    start = _LAUNCH_CYCLES + (outer.times > 1) * _OUTER_CYCLES
    return start + calls * _CALL_CYCLES + round(busy * _slowdown(work.traffic, outer, inner))


def _slowdown(traffic: Traffic, outer: Axis, inner: Axis) -> float:
    """By conflicts. With a long period a core keeps to a few banks, which others may share."""
    share, extra = divmod(outer.times * inner.times, GAP8.cores)
    crowd = cores = GAP8.cores if share else extra
    if traffic.period > 4:
        firsts = (divmod(core * share + min(core, extra), inner.times) for core in range(cores))
        places = [
            (i * outer.steps[0] + j * inner.steps[0]) % traffic.period // 4 for i, j in firsts
        ]
        crowd = max(map(places.count, places))
    load = traffic.rate * crowd * traffic.period / BANK_BYTES
    return max(1 + traffic.rate * load * 0.6, load)


def overlapped(launch: Launch, axis: Axis, back: Shape) -> list[Launch]:
    """
    The launch with the last item of an axis moved by `back` bytes, so that it does some of the one
    before again. Nothing if the cores don't share that axis.
    """
    for name in ("outer", "inner"):
        if getattr(launch, name) == axis:
            offsets = advanced(advanced(launch.offsets, axis, axis.times - 1), Axis(1, back), 1)
            last = {name: Axis(1, axis.steps), "offsets": offsets}
            return [
                replace(launch, **{name: Axis(axis.times - 1, axis.steps)}),
                replace(launch, **last, cycles=_LAUNCH_CYCLES + _CALL_CYCLES),
            ]
    return []


def as_runs(shape: Shape, *strides: Shape) -> tuple[Axis, ...]:
    """The merged axes of a box. The last is over bytes that are adjacent in every operand."""
    axes = merged(map(Axis._make, zip(shape, zip(*strides, strict=True), strict=True)))
    if axes and set(axes[-1].steps) == {1}:
        return axes
    return *axes, Axis(1, (1,) * len(strides))
