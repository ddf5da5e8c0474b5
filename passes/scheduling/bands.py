"""
Chooses the groups that take turns stripe by stripe, and the tensors that go to HyperRAM, so that
the rest fits in L2.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Array, shape_of
from ...dialects.npu.regions import whole
from ..layers.launches import total_cycles
from . import costs
from .plans import Plan, is_result, lifetimes, only_computed_with
from .storage import donors
from .tiles import Tiles, is_constant, row_axis, with_rows

_LONGEST = 48
"""The most groups in a band."""
_STRIPE_BYTES = [1 << bits for bits in range(9, 18)]
_STEP_CYCLES, _OP_CYCLES = 1500, 600
"""What one more stripe costs a group and each of its ops, in cold code and exposed transfers."""
_LATE_CYCLES = 3
"""For each byte that a band takes of what constants should have."""


def size_of(tensor: SSAValue) -> int:
    return prod(shape_of(tensor))


class _Need(NamedTuple):
    """Row `i` of a result reads rows `i * slope + low` to `i * slope + high` of a tensor."""

    slope: float
    low: float
    high: float


@dataclass(frozen=True)
class _Rows:
    """A group's geometry along the rows."""

    count: int
    size: int
    """Of one, in bytes."""
    needs: dict[SSAValue, _Need]
    """For the tensors whose rows it follows."""
    step_cycles: float
    constants: int

    @staticmethod
    def of(plan: Plan) -> "_Rows":
        tiles, axis = Tiles(plan.members, {}), row_axis(shape := shape_of(plan.output))
        count = shape[axis] if axis < len(shape) - 1 else 1
        first, last = (count - 1) // 4, count - 1 - (count + 2) // 4
        needs: dict[SSAValue, _Need] = {}
        if first < last:
            a, middle, b = (
                tiles.regions(with_rows(shape, range(row, row + 1)))
                for row in (first, count // 2, last)
            )
            for x in plan.inputs:
                if only_computed_with(x) and all(x in regions for regions in (a, middle, b)):
                    early, span, late = (r[x][row_axis(shape_of(x))] for r in (a, middle, b))
                    if slope := (late.stop - early.stop) / (last - first):
                        at = count // 2 * slope
                        needs[x] = _Need(slope, span.start - at, span.stop - at)
        constants = sum(size_of(x) for x in plan.inputs if is_constant(x))
        cycles = _STEP_CYCLES + _OP_CYCLES * len(plan.members) + constants / 4
        if count > 1:
            # A stripe recomputes the rows that it shares within the group, and leaves cores idle.
            one, every = (
                sum(total_cycles(stage.launches) for stage in tiles.stages(tiles.regions(box)))
                for box in (with_rows(shape, range(count // 2, count // 2 + 1)), whole(shape))
            )
            cycles += max(one - every / count, 0)
        return _Rows(count, size_of(plan.output) // count, needs, cycles, constants)


class _Member(NamedTuple):
    """A group in a band, with the figures of the band from it to its end."""

    stripe: int
    memory: float
    """Of the rows that stay within the band."""
    cycles: float
    """That the stripes add."""
    constants: int
    refetched: float
    """The bytes of constants that come again, if L2 can't keep them."""


class Bands:
    """
    Tables have a row for the last group of a band, a column for the number of groups before that,
    and a layer for each size of stripe.
    """

    def __init__(self, plans: Sequence[Plan], resident: Collection[SSAValue]):
        """The `resident` tensors are in L1, unless they meet a band."""
        self.plans, self.spans = plans, lifetimes(plans)
        self._rows = list(map(_Rows.of, plans))
        self._readers = {
            x: [i for i in span if x in plans[i].inputs] for x, span in self.spans.items()
        }
        table = np.full((len(plans), _LONGEST, len(_STRIPE_BYTES), len(_Member._fields)), np.inf)
        table[:, 0] = 0
        for last in range(len(plans)):
            for layer, size in enumerate(_STRIPE_BYTES):
                if members := list(self._members(last, size))[1:]:
                    table[last, 1 : len(members) + 1, layer] = members
        _, self._windows, self._cycles, self._constants, self._refetched = np.moveaxis(table, 3, 0)

        self._resident, self._whole = resident, np.zeros((len(plans), _LONGEST))
        self._kept = [x for x in self.spans if not is_result(x)]
        for tensor in self._kept:
            self._whole += size_of(tensor) * self._holds(tensor)
        self.spilled: list[SSAValue] = []

    def least(self) -> tuple[float, int, int]:
        """The least peak in bytes, and the last group and the length of the band where that is."""
        memory = (self._windows + self._whole[..., None]).min(axis=2)
        best = [(0.0, 0, 0)]
        for last, row in enumerate(memory):
            options = (max(best[last - n], (own, last, n)) for n, own in enumerate(row[: last + 1]))
            best.append(min(options))
        return best[-1]

    def spill(self) -> bool:
        """Moves the largest tensor at the least peak to HyperRAM, if there is any."""
        _, last, length = self.least()
        held = [x for x in self._kept if last + 1 - _LONGEST < self.spans[x].stop]
        held = [x for x in held if self.spans[x].start <= last and self._holds(x)[last, length]]
        # The rows within the band may be all there is. Then it has to go.
        held = held or [x for x in self._kept if last - length <= self.spans[x].start <= last]
        if not held:
            return False
        self.spilled.append(tensor := max(held, key=size_of))
        self._kept.remove(tensor)
        self._whole -= size_of(tensor) * self._holds(tensor)
        return True

    def fastest(self, limit: float, room: float, pool: float) -> list[Plan]:
        """
        With a peak of `limit` or else the least. Constants get what that leaves of `room`, and
        come late if that is less than `pool`.
        """
        memory = self._windows + self._whole[..., None]
        keeps = self._constants + memory <= room
        cycles = self._cycles + np.where(keeps, 0, self._refetched) * costs.EXTERNAL_BYTE
        cycles += np.clip(memory + pool - room, 0, pool) * _LATE_CYCLES
        cycles[memory > max(limit, self.least()[0])] = np.inf
        totals, choices = np.zeros(len(self.plans) + 1), list[tuple[int, int]]()
        for last, row in enumerate(cycles):
            options = row[: last + 1] + totals[last::-1][:_LONGEST, None]
            choices.append(divmod(int(options.argmin()), len(_STRIPE_BYTES)))
            totals[last + 1] = options.min()

        plans: list[Plan] = []
        while (last := len(self.plans) - 1 - len(plans)) >= 0:
            length, layer = choices[last]
            members = list(self._members(last, _STRIPE_BYTES[layer])) if length else []
            for n in range(length + 1):
                plan, stripe = self.plans[last - n], members[n].stripe if members else None
                home = npu.Memory.RAM if plan.output in self.spilled else npu.Memory.L2
                plans.append(replace(plan, stripe=stripe, on_demand=n > 0, home=home))
        return plans[::-1]

    def _holds(self, tensor: SSAValue) -> Array:
        """Which bands have all of a tensor in L2."""
        span, last = self.spans[tensor], np.arange(len(self.plans))[:, None]
        first = last - np.arange(_LONGEST)
        holds = (first < span.stop) & (span.start <= last)
        if only_computed_with(tensor):
            holds &= ~((first <= span.start) & (span.stop <= last + 1) & (span.start < last))
        plan = self.plans[span.start]
        for donor in donors(plan):
            if self.spans[donor].stop == span.start + 1 and donor not in self._resident:
                holds[span.start, 0] = False
        holds[:, 0] &= tensor not in self._resident
        return holds

    def _members(self, last: int, size: int) -> Iterator[_Member]:
        """From a band's last group backwards, as far as it can go, for stripes of about a size."""
        stripes: dict[int, int] = {}
        leads: dict[int, float] = {}
        """How many rows each is ahead of the last one's place."""
        kept = passing = cycles = refetched = 0.0
        constants = 0
        for index in range(last, max(last - _LONGEST, -1), -1):
            rows, tensor = self._rows[index], self.plans[index].output
            readers = [i for i in self._readers[tensor] if i <= last]
            needs = {i: need for i in readers if (need := self._rows[i].needs.get(tensor))}
            if rows.count == 1 or len(needs) < len(readers) or (index < last and not needs):
                return
            read = sum(size_of(x) / rows.count for x in rows.needs)
            stripe = 1 << max(int(size // max(rows.size, read)).bit_length() - 1, 0)
            demand = max(
                (ceil(stripes[i] * need.slope) for i, need in needs.items()), default=stripe
            )
            stripes[index] = stripe = min(stripe, demand, rows.count)
            leads[index] = max(
                ((leads[i] - 1) * n.slope + n.high for i, n in needs.items()), default=0
            )

            if needs and self.spans[tensor].stop <= last + 1:
                halo = leads[index] - min(leads[i] * n.slope + n.low for i, n in needs.items())
                # A skip connection's rows wait for the other path, and so do those of many stripes.
                has_joins = any(len(self._rows[i].needs) > 1 for i in needs)
                waiting = demand if has_joins else demand - stripe
                kept += min(max(halo, 0) + waiting, rows.count) * rows.size
            passing = max(passing, stripe * (rows.size + read))
            cycles += (rows.count / stripe - 1) * rows.step_cycles
            constants += rows.constants
            refetched += (rows.count / stripe - 1) * rows.constants
            yield _Member(stripe, kept + passing, cycles, constants, refetched)
