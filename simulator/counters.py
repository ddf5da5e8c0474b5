"""
What the cluster's cores spend their cycles on. A core notes its stalls and misses as they happen;
the rest is booked only when it calls, returns, sleeps or wakes.
"""

from enum import IntEnum, auto
from typing import Any

import numpy as np

from .elf import Executable
from .jit import Array, Record, inline


class Part(IntEnum):
    """A core that sleeps while core 0 waits for a transfer is waiting for that transfer too."""

    COMPUTE = 0
    STALLS = auto()
    CACHE_MISSES = auto()
    DMA_WAIT = auto()
    EXTERNAL_WAIT = auto()
    BARRIER_IDLE = auto()


_ELSEWHERE, _EXTERNAL_WAIT = 0, 1


class Counters:
    """Cycles summed over the cores, by `Part`, for each function while it calls no other."""

    def __init__(self, executable: Executable):
        code = executable.code
        starts = {name: at for name, at in executable.symbols.items() if at in code}
        self.rows = {name: row for row, name in enumerate(starts, _EXTERNAL_WAIT + 1)}
        self.rows["gf_external_wait"] = _EXTERNAL_WAIT
        self.spent = np.zeros((len(starts) + 2, len(Part)), np.int64)
        self.entries: Any = np.full(len(code) // 4 + 1, _ELSEWHERE, np.int64)
        """For each word of code, the row of the function that starts there."""
        for name, at in starts.items():
            self.entries[at - code.start >> 2] = self.rows[name]

    def clear(self) -> None:
        self.spent[:] = 0


@inline
def _book(system: Record, core: Record, spent: Array) -> None:
    elapsed, row = system.now - core.booked, spent[core.function]
    if core.asleep or core.function == _EXTERNAL_WAIT:
        row[system.awaited or Part.BARRIER_IDLE.value] += elapsed
    else:
        row[Part.COMPUTE.value] += elapsed - core.stalled - core.missed
        row[Part.STALLS.value] += core.stalled
        row[Part.CACHE_MISSES.value] += core.missed
    core.booked, core.stalled, core.missed = system.now, 0, 0


@inline
def note(
    system: Record, cores: Array, index: int, spent: Array, function: int, asleep: bool
) -> None:
    """Books a core's cycles so far, and those of the sleepers, and notes what it does from now."""
    core = cores[index]
    for other in range(system.cores):
        if other == index or cores[other].asleep:
            _book(system, cores[other], spent)
    core.function, core.asleep = function, asleep
    if index == 0:
        system.awaited = 0
        if function == _EXTERNAL_WAIT:
            system.awaited = Part.EXTERNAL_WAIT.value
        elif asleep and system.address == system.event_sleep:
            system.awaited = Part.DMA_WAIT.value
