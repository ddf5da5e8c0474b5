"""The pass that forms groups and schedules them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ...chip import GAP8
from ...dialects import npu
from ...dialects.network import functions
from ...errors import BudgetError
from .bands import Bands, size_of
from .frames import padded_user
from .placement import place, top, whole_words
from .plans import Plan, is_result
from .pool import LEAST_POOL
from .search import Search
from .storage import Storage

_POOL = 40_000
"""The bytes of L2 that constants get to pass through, unless that is more than this share of it:"""
_POOL_SHARE = 1 / 6
_ROUNDS = 4


@dataclass(frozen=True)
class SchedulePass(ModulePass):
    """
    Wraps ops in `npu.group`s, and chooses each group's tile and which results stay in L1, for the
    fewest estimated cycles within `l1` bytes. If ports and tensors then leave the constants too
    little of `l2` bytes, groups form bands. If that isn't enough, large ports go to HyperRAM, and
    then tensors, unless `spill` is off. What still doesn't fit is as small as it can be.
    """

    name = "npu-schedule"

    l1: int = GAP8.default_l1
    l2: int = GAP8.default_l2
    spill: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            ops = list(function.body.ops)
            if any(isinstance(child, npu.ComputeOp) for child in ops):
                for group in (child for child in ops if isinstance(child, npu.GroupOp)):
                    Plan.unwrap(group)
                self._schedule(function)

    def _schedule(self, function: FuncOp) -> None:
        search, single = Search(self.l1), list(_single_ops(function))
        if (least := search.least(largest := max(single, key=search.least))) > search.room:
            node, needed = npu.layer_of(largest.members[-1]).node.data, least + npu.RESERVED_L1
            message = f"node {node!r} needs {needed} bytes of L1, but the budget is {self.l1}"
            raise BudgetError(message, needed)
        ports = [op for op in function.body.ops if isinstance(op, npu.PortOp)]
        for plans in search.fuse(single), single:
            fitter = _Fitter(search, plans, [port.output for port in ports], self.l2, self.spill)
            if storage := fitter.run():
                for port in ports:
                    port.in_ram = UnitAttr() if port.output in fitter.in_ram else None
                for plan in storage.plans:
                    plan.wrap()
                return
        raise AssertionError("the smallest tiles of single ops leave no gaps")


def _single_ops(function: FuncOp) -> Iterator[Plan]:
    """Each with its padding."""
    ops = [op for op in function.body.ops if isinstance(op, npu.ComputeOp)]
    for op in ops:
        if not padded_user(op):
            owners = dict.fromkeys(value.owner for value in op.operands)
            yield Plan((*(o for o in owners if isinstance(o, npu.PadOp) and padded_user(o)), op))


class _Fitter:
    """Fits groups in L2."""

    def __init__(
        self, search: Search, plans: Sequence[Plan], inputs: list[SSAValue], l2: int, spill: bool
    ):
        self.search, self.plans, self.l2, self.spill = search, plans, l2, spill
        outputs = [plan.output for plan in plans if is_result(plan.output)]
        self.in_l2 = sorted([*inputs, *outputs], key=size_of)
        self.in_ram: list[SSAValue] = []
        """The ports, and where they are."""
        read = {x for plan in plans for x in plan.inputs}
        self.constants = [x for x in read if isinstance(x.owner, npu.ConstantOp)]
        self.constant_bytes = sum(whole_words(size_of(x)) for x in self.constants)

    @property
    def room(self) -> int:
        return self.l2 - sum(whole_words(size_of(port)) for port in self.in_l2)

    @property
    def pool(self) -> int:
        """What constants and transfers to HyperRAM should have."""
        wanted = max(min(_POOL, int(self.room * _POOL_SHARE)), LEAST_POOL)
        return wanted if self.in_ram else min(wanted, self.constant_bytes)

    def run(self) -> Storage | None:
        if self.spill and self.l2 <= LEAST_POOL:
            self.in_l2, self.in_ram = [], self.in_l2
            return self._complete([replace(plan, home=npu.Memory.RAM) for plan in self.plans])
        storage = self._complete(self.plans)
        if storage is None or _peak(storage) + self.pool <= self.room:
            return storage
        resident = [plan.output for plan in storage.plans if plan.home is npu.Memory.L1]
        bands, fallback, error = Bands(self.plans, resident), None, 0.0
        # The bands' memory is an estimate. Each round allows for how far off the last one was.
        for _ in range(_ROUNDS):
            while self.spill and bands.least()[0] + error + LEAST_POOL > self.room:
                if not self._move_out(bands):
                    break
            limit = self.room - (pool := max(self.pool // 3, LEAST_POOL)) - error
            storage = self._complete(bands.fastest(limit, self.room - error, self.pool))
            if storage is None or (peak := _peak(storage)) + pool <= self.room:
                return storage
            if peak + LEAST_POOL <= self.room:
                fallback = storage
            if limit <= (least := bands.least()[0]) and (fallback or not self.spill):
                break
            error = max(peak - max(limit, least), error + LEAST_POOL)
        return fallback or storage

    def _move_out(self, bands: Bands) -> bool:
        """A port goes before the tensors only if it takes a good share of L2."""
        is_large = self.in_l2 and size_of(self.in_l2[-1]) > self.l2 / 4
        if not is_large and bands.spill():
            return True
        self.in_ram += self.in_l2[-1:]
        return bool(self.in_l2 and self.in_l2.pop())

    def _complete(self, plans: Sequence[Plan]) -> Storage | None:
        plans = [replace(p, home=npu.Memory.RAM) if p.output in self.in_ram else p for p in plans]
        far = {plan.output for plan in plans if plan.home is npu.Memory.RAM} | {*self.in_ram}
        if self.constant_bytes > self.room - self.pool:
            far |= {x for x in self.constants if size_of(x) > max(self.pool, self.room / 3)}
        self.search.far = far
        return self.search.complete(plans)


def _peak(storage: Storage) -> int:
    """Of the L2 arena."""
    results = {own[0][1] for tensor, own in storage.segments.items() if is_result(tensor)}
    return top(
        place([b for b in storage.buffers if b.memory is npu.Memory.L2 and b not in results], 0)
    )
