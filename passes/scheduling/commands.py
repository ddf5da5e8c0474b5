"""Emits transfers and launches, with the waits and barriers that their buffers call for."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import SSAValue

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import integer, ints
from ...dialects.npu.regions import ceil_div
from ..kernels.kernel import Axis, Kernel
from ..kernels.vectors import MatVec
from ..layers.launches import Launch, advanced
from . import costs

_LAUNCH_CYCLES = 55
"""What one more launch costs."""
_REHEARSAL_CYCLES = 350


class Kernels:
    def __init__(self):
        self.symbols: dict[Kernel, str] = {}
        self._counts = Counter[str]()

    def symbol(self, kernel: Kernel) -> SymbolRefAttr:
        if kernel not in self.symbols:
            name = kernel.body.NAME
            self.symbols[kernel] = f"gf_{name}_{self._counts[name]}"
            self._counts[name] += 1
        return SymbolRefAttr(self.symbols[kernel])


@dataclass(frozen=True)
class Call:
    """A launch, or a look at what launches have written."""

    work: Launch | npu.ObserveOp
    places: list[tuple[SSAValue, int]]
    """The buffer and offset of each operand, and then of the result."""
    layer: SymbolRefAttr
    writer: object
    """The calls of one writer write apart."""

    @property
    def cycles(self) -> int:
        return self.work.cycles if isinstance(self.work, Launch) else 0


class Commands:
    """It waits and meets as late as it can, so that transfers overlap the most work."""

    def __init__(self, builder: Builder, kernels: Kernels):
        self.builder, self.kernels = builder, kernels
        self._running: list[npu.TransferOp] = []
        self._cache = costs.Cache[Kernel]()
        # Since the last barrier:
        self._read = set[SSAValue]()
        self._writers: dict[SSAValue, object] = {}
        self._waited = set[SSAValue]()

    def start(self, transfers: Sequence[npu.TransferOp]) -> None:
        """They must not overlap each other."""
        self.wait([transfer.l1 for transfer in transfers])
        if any(t.l1 in self._writers or (t.TO_L1 and t.l1 in self._read) for t in transfers):
            self.barrier()
        self._running += map(self.builder.insert, transfers)

    def wait(self, buffers: Collection[SSAValue]) -> None:
        """For the transfers to and from these buffers in L1."""
        for transfer in [t for t in self._running if t.l1 in buffers]:
            self.builder.insert(npu.WaitOp(transfer.transfer))
            self._running.remove(transfer)
            self._waited.add(transfer.l1)

    def compute(self, calls: Sequence[Call], transfers: Sequence[npu.TransferOp]) -> None:
        """The calls of a tile, and the transfers that run in their shadow."""
        self.wait({buffer for call in calls for buffer, _ in call.places})
        if any(t.l1 in self._writers or t.l1 in self._read for t in transfers):
            self.barrier()
        early, late = self._around(calls, transfers)
        for call in early:
            self._call(call)
        if late:
            self._prepare(late[0])
        self.start(transfers)
        for call in late:
            self._call(call)

    def rehearse(self, calls: Sequence[Call], loads: Sequence[npu.TransferOp]) -> None:
        """
        Fetches a kernel that would wait behind its own long load of weights. That works for one
        that reads their length from them: it runs on a single word of junk first.
        """
        for call in calls:
            launch = call.work
            if not isinstance(launch, Launch) or not isinstance(launch.kernel.body, MatVec):
                continue
            own = [load for load in loads if load.l1 is call.places[1][0]]
            is_long = _bytes(own) / GAP8.dma_bytes_per_cycle > _REHEARSAL_CYCLES
            if is_long and launch.kernel not in self._cache:
                one = np.array([1], "<i4").view(np.int8)
                length = self.builder.insert(npu.ConstantOp(one, npu.buffer_type(4, npu.Memory.L2)))
                at = call.places[1][1] + launch.offsets[1]
                self.start([npu.LoadOp(own[0].l1, at, length.output, 0, (4,), (1,))])
                self.wait([own[0].l1])
                still = (0,) * len(launch.offsets)
                axes = {"outer": Axis(1, still), "inner": Axis(GAP8.cores, still)}
                self._call(
                    replace(call, work=replace(launch, cycles=_REHEARSAL_CYCLES // 2, **axes))
                )

    def free(self, buffers: Collection[SSAValue]) -> None:
        """Whatever takes their place may start at once, on any core."""
        self.wait(buffers)
        if any(b in self._read or b in self._writers or b in self._waited for b in buffers):
            self.barrier()
        for buffer in buffers:
            self.builder.insert(npu.FreeOp(buffer))

    def barrier(self) -> None:
        """Unless nothing has happened since the last."""
        if self._read or self._writers or self._waited:
            self.builder.insert(npu.BarrierOp())
        for since in self._read, self._writers, self._waited:
            since.clear()

    def _around(
        self, calls: Sequence[Call], transfers: Sequence[npu.TransferOp]
    ) -> tuple[Sequence[Call], Sequence[Call]]:
        """
        The calls before the transfers start, and after. A cache miss waits behind all loads, so
        they start once a long launch has fetched its code, and still has time to hide them.
        """
        size = _bytes([transfer for transfer in transfers if transfer.TO_L1])
        backlog = size / GAP8.bus_bytes_per_cycle
        is_cold = [isinstance(c.work, Launch) and c.work.kernel not in self._cache for c in calls]
        split = calls[:0], calls

        def stall(rest: Sequence[Call], cold: Sequence[bool]) -> float:
            """Until the bus is free for the next miss, or else until the loads have ended."""
            warm = sum(c.cycles for c in rest[: cold.index(True) if any(cold) else None])
            return max((backlog if any(cold) else size / GAP8.dma_bytes_per_cycle) - warm, 0)

        best = stall(calls, is_cold)
        for index, call in enumerate(calls):
            if best <= _LAUNCH_CYCLES:
                break
            after, cold = calls[index + 1 :], is_cold[index + 1 :]
            if (cycles := stall(after, cold)) < best:
                best, split = cycles, (calls[: index + 1], after)
            if is_cold[index] and (halves := _head_and_tail(call)):
                cycles = stall([halves[1], *after], [False, *cold]) + _LAUNCH_CYCLES
                if cycles < best:
                    best, split = cycles, ([*calls[:index], halves[0]], [halves[1], *after])
        return split

    def _prepare(self, call: Call) -> None:
        """Makes it safe for all cores to use its buffers."""
        *reads, written = (buffer for buffer, _ in call.places)
        reads = [buffer for buffer in reads if buffer is not written]
        if isinstance(call.work, Launch) and (
            not self._waited.isdisjoint([*reads, written])
            or not self._writers.keys().isdisjoint(reads)
            or self._writers.get(written, call.writer) is not call.writer
            or written in self._read
        ):
            self.barrier()

    def _call(self, call: Call) -> None:
        self._prepare(call)
        *reads, written = buffers = [buffer for buffer, _ in call.places]
        self._read.update(buffer for buffer in reads if buffer is not written)
        self._writers[written] = call.writer
        if isinstance(launch := call.work, npu.ObserveOp):
            self.builder.insert(launch)
            return
        self._cache.misses(launch.kernel, launch.kernel.code_bytes)
        properties = {
            "kernel": self.kernels.symbol(launch.kernel),
            "counts": ints((launch.outer.times, launch.inner.times)),
            "offsets": ints(a + b for (_, a), b in zip(call.places, launch.offsets, strict=True)),
            "outer_steps": ints(launch.outer.steps),
            "inner_steps": ints(launch.inner.steps),
            "layer": call.layer,
            "cycles": integer(launch.cycles),
        }
        self.builder.insert(npu.LaunchOp.create(operands=buffers, properties=properties))


def _bytes(transfers: Sequence[npu.TransferOp]) -> int:
    return sum(prod(transfer.sizes.get_values()) for transfer in transfers)


def _head_and_tail(call: Call) -> tuple[Call, Call] | None:
    """A launch as two, of which the first gives each core an item or a few."""
    if not isinstance(launch := call.work, Launch):
        return None
    name = "outer" if launch.outer.times > 1 else "inner"
    axis: Axis = getattr(launch, name)
    times = ceil_div(GAP8.cores, launch.inner.times if name == "outer" else 1)
    if times >= axis.times:
        return None
    cycles = launch.cycles * times // axis.times
    head = replace(launch, cycles=cycles + _LAUNCH_CYCLES, **{name: Axis(times, axis.steps)})
    tail = replace(
        launch,
        cycles=launch.cycles - cycles,
        offsets=advanced(launch.offsets, axis, times),
        **{name: Axis(axis.times - times, axis.steps)},
    )
    return replace(call, work=head), replace(call, work=tail)
