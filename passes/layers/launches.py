"""Shares a nest of loops among the cores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from math import prod

from ...chip import GAP8
from ...dialects.attributes import Shape
from ...dialects.npu.regions import ceil_div
from ..kernels.kernel import Axis, Body, Kernel

_LAUNCH_CYCLES, _CALL_CYCLES, _BRANCH_CYCLES = 50, 70, 5
"""What the runtime adds to each launch and each call, and a fixed loop to each iteration."""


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


def share(body: Body, cycles: int, offsets: Shape, axes: Iterable[Axis]) -> list[Launch]:
    """Runs a body of so many cycles at every point of the axes: one launch, or none."""
    axes = merged(axes)
    if any(axis.times == 0 for axis in axes):
        return []
    total, outer, inner, fixed = _best_split(cycles, axes, len(offsets))
    return [Launch(Kernel(body, body.own_steps(inner.steps), fixed), offsets, outer, inner, total)]


@lru_cache(maxsize=4096)
def _best_split(
    cycles: int, axes: tuple[Axis, ...], operands: int
) -> tuple[int, Axis, Axis, tuple[Axis, ...]]:
    """The cycles, the two axes that the cores share, and those that stay in the kernel."""
    single = Axis(1, (0,) * operands)
    choices: Sequence[Axis] = (*axes, *[single] * (2 - min(len(axes), 1)))

    def split(first: int, second: int) -> tuple[int, Axis, Axis, tuple[Axis, ...]]:
        outer, inner = choices[first], choices[second]
        fixed = tuple(axis for i, axis in enumerate(axes) if i not in (first, second))
        items = ceil_div(outer.times * inner.times, GAP8.cores)
        aligned = outer.times == 1 or inner.times % items == 0 or items % inner.times == 0
        calls = ceil_div(items, inner.times) + (not aligned)
        item = prod(axis.times for axis in fixed) * (
            cycles + (cycles > 50) * _BRANCH_CYCLES * bool(fixed)
        )
        item += _BRANCH_CYCLES * len(fixed)
        start = _LAUNCH_CYCLES + (outer.times > 1) * GAP8.div_cycles
        return start + calls * _CALL_CYCLES + items * item, outer, inner, fixed

    splits = (split(*pair) for pair in permutations(range(len(choices)), 2))
    return min(splits, key=lambda split: split[0])


def as_runs(shape: Shape, *strides: Shape) -> tuple[Axis, ...]:
    """The merged axes of a box. The last is over bytes that are adjacent in every operand."""
    axes = merged(map(Axis._make, zip(shape, zip(*strides, strict=True), strict=True)))
    if axes and set(axes[-1].steps) == {1}:
        return axes
    return *axes, Axis(1, (1,) * len(strides))
