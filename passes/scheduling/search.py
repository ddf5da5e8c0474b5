"""Chooses which tensors stay in L1, which groups join, and each group's tile."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import inf

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Array, shape_of
from ...dialects.npu.regions import whole
from .candidates import Candidates, Choice, least_memory
from .frames import Frame
from .placement import l1_bytes, place
from .plans import Members, Plan, bands, is_result, lifetimes
from .storage import Storage, donors
from .tiles import Tiles

_SHARES = (1, 0.8, 0.6, 0.4, 0.2)
"""Of a group's budget. A smaller choice may win by leaving room for the next group's constants."""
_FINALISTS = 4
_ROUNDS = 12
_MOST_MEMBERS = 8
_SMALL, _PLENTY = 1 / 32, 3 / 4
"""Shares of L1. A small tensor stays there without a trial, as long as plenty is left."""


class Search:
    """A plan's home says where its result lives unless it stays in L1."""

    def __init__(self, l1: int):
        self.l1, self.room = l1, l1 - npu.RESERVED_L1
        self.far: Collection[SSAValue] = frozenset()
        """The tensors that come over the HyperBus whenever they are loaded."""
        self._least = cache(least_memory)
        self._frame, self._candidates = cache(Frame.of), cache(self._make_candidates)

    def least(self, plan: Plan) -> int:
        """The bytes of L1 that it needs for tiles."""
        return self._least(plan.members)

    def fuse(self, plans: Sequence[Plan]) -> list[Plan]:
        """Joins a group with the only one that reads it, wherever that saves cycles."""
        resident, left = self.homes(plans)
        rooms = dict(zip(plans, left.tolist(), strict=True))
        fused: dict[SSAValue, Plan] = {}
        for plan in plans:
            for tensor in reversed(plan.inputs):
                is_cheap = tensor in resident and self._bytes(tensor) < self.room * _SMALL
                if is_cheap or not (first := fused.get(tensor)) or not _may_join(first, plan):
                    continue
                joined = Plan(first.members + plan.members)
                room = min(rooms[first], rooms[plan]) + self._bytes(tensor) * (tensor in resident)
                apart = sum(self._best(own, resident, rooms[own])[0] for own in (first, plan))
                if self._best(joined, resident, room)[0] < apart:
                    plan, rooms[joined] = joined, room
                    resident.discard(tensor)
                    del fused[tensor]
            fused[plan.output] = plan
        return list(fused.values())

    def homes(
        self, plans: Sequence[Plan], budgets: Array | None = None
    ) -> tuple[set[SSAValue], Array]:
        """Greedily, the short-lived and the small first. Also gives what they leave each group."""
        resident, spans = set[SSAValue](), lifetimes(plans)
        left = np.full(len(plans), self.room) if budgets is None else budgets.copy()
        shared = _overwrites(plans, spans, self._frame)
        users = defaultdict[SSAValue, list[int]](list)
        for index, plan in enumerate(plans):
            for tensor in *plan.inputs, plan.output:
                users[tensor].append(index)

        def without(tensor: SSAValue) -> Array:
            """A tensor that overwrites another takes its bytes only after that."""
            after, span = left.copy(), spans[tensor]
            is_heir, is_donor = (pairs.get(tensor) in resident for pairs in shared)
            after[span.start + is_heir : span.stop - is_donor] -= self._bytes(tensor)
            return after

        tensors = [x for x in spans if self._bytes(x) < self.room and not is_result(x)]
        tensors.sort(key=lambda x: (len(spans[x]), self._bytes(x)))
        plenty = np.minimum(np.maximum(list(map(self.least, plans)), self.room * _PLENTY), left)
        for tensor in tensors:
            if self._bytes(tensor) < self.room * _SMALL and np.all(
                (after := without(tensor)) >= plenty
            ):
                resident.add(tensor)
                left = after

        best = [self._best(plan, resident, room) for plan, room in zip(plans, left, strict=True)]
        cycles, memory = np.array(best).T
        for tensor in [x for x in tensors if x not in resident]:
            after = without(tensor)
            changed = sorted({*users[tensor], *np.flatnonzero(memory > after).tolist()})
            resident.add(tensor)
            if after.min() >= 0:
                new = np.array([self._best(plans[i], resident, after[i]) for i in changed]).T
                if new[0].sum() < cycles[changed].sum():
                    left, cycles[changed], memory[changed] = after, *new
                    continue
            resident.remove(tensor)
        return resident, left

    def complete(self, plans: Sequence[Plan]) -> Storage | None:
        """With homes and tiles. None if no round of it fits L1, once the buffers are placed."""
        least, budgets = np.array(list(map(self.least, plans))), np.full(len(plans), self.room)
        # Lifetimes that fit by their sum may still leave gaps. Then the groups at fault get less.
        for _ in range(_ROUNDS):
            chosen = self._tile(plans, *self.homes(plans, budgets), may_prefetch=True)
            if not (excess := self._excess(chosen, storage := Storage(chosen))).any():
                return storage
            budgets = np.maximum(budgets - excess, least)
        chosen = self._tile(plans, set(), budgets, may_prefetch=False)
        return None if self._excess(chosen, storage := Storage(chosen)).any() else storage

    def _bytes(self, tensor: SSAValue) -> int:
        return l1_bytes(self._frame(tensor).size)

    def _of(self, plan: Plan, resident: set[SSAValue]) -> Candidates:
        tensors = *plan.inputs, plan.output
        near = frozenset(x for x in tensors if x in resident)
        far = frozenset(x for x in tensors if x in self.far and x not in near)
        return self._candidates(plan.members, plan.stripe, near, far)

    def _make_candidates(
        self,
        members: Members,
        stripe: int | None,
        near: frozenset[SSAValue],
        far: frozenset[SSAValue],
    ) -> Candidates:
        return Candidates(Tiles(members, {x: self._frame(x) for x in near}), stripe, far)

    def _best(self, plan: Plan, resident: set[SSAValue], room: int) -> tuple[float, int]:
        """The cycles and the memory of its best tile within a room."""
        candidates = self._of(plan, resident)
        choices = map(candidates.choice, candidates.fitting(room)[:_FINALISTS])
        return min(((choice.cycles, choice.memory) for choice in choices), default=(inf, 0))

    def _tile(
        self, plans: Sequence[Plan], resident: set[SSAValue], left: Array, may_prefetch: bool
    ) -> list[Plan]:
        """The cheapest path through each group's finalists, with whether each one prefetches."""
        alone = {band.start for band in bands(plans) if len(band) == 1}
        paths: list[tuple[float, Choice | None, list[Plan]]] = [(0, None, [])]
        for index, plan in enumerate(plans):
            candidates = self._of(plan, resident)
            finalists = {
                i for s in _SHARES for i in candidates.fitting(left[index] * s)[:_FINALISTS]
            }
            extended: list[tuple[float, Choice | None, list[Plan]]] = []
            for choice in map(candidates.choice, sorted(finalists)):
                options: list[tuple[float, float, bool, list[Plan]]] = []
                for cycles, last, path in paths:
                    own, prefetch = choice.cycles, False
                    if last and {index - 1, index} <= alone:
                        spare = left[index - 1] - last.memory
                        prefetch = may_prefetch and bool(0 < choice.constant_bytes <= spare)
                        own -= choice.saving(last, prefetch)
                    options.append((cycles + own, own, prefetch, path))
                cycles, own, prefetch, path = min(options, key=lambda option: option[0])
                chosen = replace(
                    plan,
                    tile=choice.tile,
                    home=npu.Memory.L1 if plan.output in resident else plan.home,
                    channels_outer=choice.channels_outer,
                    double_buffer=choice.double_buffer,
                    prefetch=prefetch,
                    cycles=round(own),
                )
                extended.append((cycles, choice, [*path, chosen]))
            paths = extended
        return min(paths, key=lambda path: path[0])[2]

    def _excess(self, plans: Sequence[Plan], storage: Storage) -> Array:
        """By how much each group's buffers pass the end of L1, once placed."""
        buffers = [buffer for buffer in storage.buffers if buffer.memory is npu.Memory.L1]
        excess = dict.fromkeys(plans, 0)
        for buffer, offset in place(buffers, self.l1).items():
            if (over := offset + buffer.size - self.l1) > 0:
                for step in storage.steps[buffer.first : buffer.last + 1]:
                    excess[step.plan] = max(excess[step.plan], over)
        return np.array(list(excess.values()))


def _overwrites(
    plans: Sequence[Plan], spans: Mapping[SSAValue, range], frame: Callable[[SSAValue], Frame]
) -> tuple[dict[SSAValue, SSAValue], dict[SSAValue, SSAValue]]:
    """For each result, the tensor whose buffer in L1 it can take; and the other way round."""
    sources = {
        plan.output: donor
        for index, plan in enumerate(plans)
        for donor in donors(plan)
        if spans[donor].stop - 1 == index == spans[plan.output].start
        and Frame.alike(frame(donor), frame(plan.output))
    }
    return sources, {donor: heir for heir, donor in sources.items()}


def _may_join(first: Plan, second: Plan) -> bool:
    """A layer is computed whole, even if the next skips some of it, so that it can be checked."""
    users = [use.operation for use in first.output.uses]
    if len(first.members + second.members) > _MOST_MEMBERS or not set(users) <= {*second.members}:
        return False
    tiles = Tiles(second.members, {})
    skips = any(
        r.axis is not None and r.extent * r.parts < r.stride
        for reaches in tiles.reaches.values()
        for axes in reaches
        for r in axes
    )
    is_whole = tiles.regions(whole(tiles.shape)).get(first.output) == whole(shape_of(first.output))
    if (last := first.members[-1]).layer == second.members[0].layer or (is_whole and not skips):
        return True
    return npu.layer_of(last).kind.data == "Copy"
