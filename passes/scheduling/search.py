"""Chooses which tensors stay in L1, and each group's tile."""

from collections.abc import Collection, Sequence

import numpy as np
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Array, ints
from ...errors import GapforgeError
from .candidates import Candidates, Choice
from .frames import Frame
from .placement import place
from .storage import Storage, l1_bytes, lifetimes
from .tiles import Tiles

_SHARES = (1, 0.8, 0.6, 0.4, 0.2)
"""Of a group's budget. A smaller choice may win by leaving room for the next group's constants."""
_FINALISTS = 3
_ROUNDS = 12


class Search:
    def __init__(self, groups: Sequence[npu.GroupOp], pinned: Collection[SSAValue], l1: int):
        """The `pinned` tensors must live in L2."""
        self.groups, self.l1 = groups, l1
        self.spans = lifetimes(groups)
        frames = {tensor: Frame.of(tensor) for tensor in self.spans if tensor not in pinned}
        self.frames = {tensor: frame for tensor, frame in frames.items() if frame.size < l1}
        self._touched = [
            {group.output, *(npu.root_of(value) for op in group.members for value in op.operands)}
            for group in groups
        ]
        self._candidates: dict[tuple[int, frozenset[SSAValue]], Candidates] = {}

    def run(self) -> None:
        """Sets the groups' properties."""
        least = np.array([self._of(i, set()).memory.min() for i in range(len(self.groups))])
        budgets = np.full(len(self.groups), self.l1 - npu.RESERVED_L1)
        if np.any(least > budgets):
            layer = npu.layer_of(self.groups[int(least.argmax())].members[-1])
            raise GapforgeError(
                f"node {layer.node.data!r} needs "
                f"{least.max() + npu.RESERVED_L1} bytes of L1, but the budget is {self.l1}"
            )
        # Lifetimes that fit by their sum may still leave gaps. Then the groups at fault get less.
        for _ in range(_ROUNDS):
            resident, left = self._choose_homes(budgets)
            self._apply(resident, self._choose_tiles(resident, left, may_prefetch=True))
            if not (excess := self._excess()).any():
                return
            budgets = np.maximum(budgets - excess, least)
        self._apply(set(), self._choose_tiles(set(), budgets, may_prefetch=False))

    def _of(self, index: int, resident: set[SSAValue]) -> Candidates:
        key = index, frozenset(resident & self._touched[index])
        if key not in self._candidates:
            frames = {tensor: self.frames[tensor] for tensor in key[1]}
            group = self.groups[index]
            self._candidates[key] = Candidates(Tiles(group.members, frames, group.output))
        return self._candidates[key]

    def _choose_homes(self, budgets: Array) -> tuple[set[SSAValue], Array]:
        """Greedily, the short-lived and the small first. Also gives what they leave each group."""
        resident, left = set[SSAValue](), budgets.copy()

        def cycles(span: range, resident: set[SSAValue], taken: int) -> float:
            total = 0.0
            for index in span:
                candidates = self._of(index, resident)
                fitting = candidates.fitting(left[index] - taken)
                total += float(candidates.rough[fitting[0]]) if len(fitting) else np.inf
            return total

        for tensor in sorted(self.frames, key=lambda t: (len(self.spans[t]), self.frames[t].size)):
            span, size = self.spans[tensor], l1_bytes(self.frames[tensor].size)
            if cycles(span, resident | {tensor}, size) < cycles(span, resident, 0):
                resident.add(tensor)
                left[span.start : span.stop] -= size
        return resident, left

    def _choose_tiles(
        self, resident: set[SSAValue], left: Array, may_prefetch: bool
    ) -> list[tuple[Choice, bool]]:
        """The cheapest path through each group's finalists, with whether each one prefetches."""
        paths: list[tuple[float, list[tuple[Choice, bool]]]] = [(0, [])]
        for index in range(len(self.groups)):
            candidates = self._of(index, resident)
            finalists = {
                i for s in _SHARES for i in candidates.fitting(left[index] * s)[:_FINALISTS]
            }
            extended: list[tuple[float, list[tuple[Choice, bool]]]] = []
            for choice in map(candidates.choice, sorted(finalists)):
                options: list[tuple[float, bool, list[tuple[Choice, bool]]]] = []
                for cycles, path in paths:
                    saved = 0.0
                    if (
                        may_prefetch
                        and path
                        and path[-1][0].memory + choice.constant_bytes <= left[index - 1]
                    ):
                        saved = min(choice.constant_cycles, path[-1][0].last_cycles)
                    options.append((cycles + choice.cycles - saved, saved > 0, path))
                cycles, prefetch, path = min(options, key=lambda option: option[0])
                extended.append((cycles, [*path, (choice, prefetch)]))
            paths = extended
        return min(paths, key=lambda path: path[0])[1]

    def _apply(self, resident: set[SSAValue], path: list[tuple[Choice, bool]]) -> None:
        for group, (choice, prefetch) in zip(self.groups, path, strict=True):
            group.tile = ints(choice.tile)
            group.home = npu.MemoryAttr(
                npu.Memory.L1 if group.output in resident else npu.Memory.L2
            )
            group.channels_outer = UnitAttr() if choice.channels_outer else None
            group.double_buffer = UnitAttr() if choice.double_buffer else None
            group.prefetch = UnitAttr() if prefetch else None

    def _excess(self) -> Array:
        """By how much each group's buffers pass the end of L1, once placed."""
        buffers = [b for b in Storage(self.groups).buffers if b.memory is npu.Memory.L1]
        excess = np.zeros(len(self.groups), np.int64)
        for buffer, offset in place(buffers, npu.RESERVED_L1, self.l1).items():
            span = excess[buffer.first : buffer.last + 1]
            span[:] = np.maximum(span, offset + buffer.size - self.l1)
        return excess
