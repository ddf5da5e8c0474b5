"""The cluster's DMA, with the rules that keep it safe on silicon."""

from dataclasses import dataclass
from itertools import count
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..chip import Chip
from ..errors import SimulationError
from .memory import Memory
from .state import DMA_CONFLICTS, NO_READ, NO_WRITE

_TO_L1, _INCREMENT, _TWO_D, _EVENT = (1 << bit for bit in range(16, 20))
_START_CYCLES = 12


@dataclass
class _Transfer:
    to_l1: bool
    end: int
    delays: int | None
    """Of its direction, as far as `end` counts them. None once a core sleeps until that end."""
    raises: bool
    """Whether it has an event that no sleep has taken yet."""
    guards: tuple[tuple[NDArray[np.uint8], int], ...]


class Dma:
    """
    Data moves when a transfer starts. Its bytes stay guarded until the program frees its id, so
    a missing wait is found even where the timing happens to work out.
    """

    def __init__(self, chip: Chip, memory: Memory, system: Any):
        self.chip, self.memory, self.system = chip, memory, system
        self.running: dict[int, _Transfer] = {}
        self.is_pending = False
        """Whether a transfer that is freed has left its event."""
        self.id: int | None = None
        self.words: list[int] = []

    def take_id(self) -> int:
        if len(self.running) >= self.chip.dma_in_flight:
            raise SimulationError(f"more than {self.chip.dma_in_flight} transfers are in flight")
        self.id = next(id for id in count() if id not in self.running)
        return self.id

    def take_event(self) -> int | None:
        """When a core that sleeps now is woken."""
        self._delay()
        now, raising = int(self.system["now"]), [t for t in self.running.values() if t.raises]
        ends = [t.end for t in raising] + [now] * self.is_pending
        if not ends:
            return None
        raised, self.is_pending = max(min(ends), now), False
        for transfer in raising:
            if transfer.end <= raised:
                transfer.raises, transfer.delays = False, None
        return raised

    def status(self) -> int:
        self._delay()
        return sum(1 << id for id, t in self.running.items() if t.end > self.system["now"])

    def free(self, ids: int) -> None:
        if ids & self.status():
            raise SimulationError("a transfer's id is freed before it has finished")
        for id in [id for id in self.running if ids >> id & 1]:
            self.is_pending |= self.running[id].raises
            for view, _ in self.running.pop(id).guards:
                view[:] = 0
        # Two transfers may read the same bytes.
        for transfer in self.running.values():
            self._guard(transfer.guards)

    def push(self, word: int) -> None:
        if self.id is None:
            raise SimulationError("each transfer needs an id of its own")
        self.words.append(word)
        if len(self.words) == (4 if self.words[0] & _TWO_D else 3):
            self.running[self.id] = self._start(*self.words)
            self.id, self.words = None, []

    def _start(self, command: int, l1: int, l2: int, rows: int | None = None) -> _Transfer:
        size, to_l1 = command & 0xFFFF, bool(command & _TO_L1)
        stride, length = (size, size) if rows is None else divmod(rows, 1 << 16)
        if not command & _INCREMENT or not length or size % length or not size:
            raise SimulationError("a transfer must increment, and move one or more whole rows")
        if max(size, stride, length) > self.chip.dma_max_bytes:
            raise SimulationError(f"a transfer's size or stride is over {self.chip.dma_max_bytes}")
        if l1 not in self.memory.l1 or l2 not in self.memory.l2:
            raise SimulationError(f"wild transfer between {l1:#010x} and {l2:#010x}")

        shape = size // length, length
        near, far = (l1, shape, (length, 1)), (l2, shape, (stride, 1))
        source, target = (far, near) if to_l1 else (near, far)
        read, written = self.memory.guard(*source), self.memory.guard(*target)
        if (read & NO_READ).any() or written.any():
            raise SimulationError(
                "a transfer overlaps code, or a buffer whose DMA has not finished"
            )
        self.memory.view(*target)[:] = self.memory.view(*source)
        guards = (read, NO_WRITE), (written, NO_READ | NO_WRITE)
        self._guard(guards)
        end = self._schedule(to_l1, *shape)
        return _Transfer(to_l1, end, self._delays(to_l1), bool(command & _EVENT), guards)

    def _delays(self, to_l1: bool) -> int:
        return int(self.system["dma_conflicts"][int(to_l1)]) // DMA_CONFLICTS

    def _delay(self) -> None:
        """Moves the ends by what the banks have cost since the last look."""
        for transfer in self.running.values():
            if transfer.delays is not None:
                delays = self._delays(transfer.to_l1)
                transfer.end += delays - transfer.delays
                # What has ended is delayed no more.
                transfer.delays = delays if transfer.end > self.system["now"] else None

    def _schedule(self, to_l1: bool, rows: int, length: int) -> int:
        """Queues a transfer behind those of its direction, and returns when it ends."""
        system, direction = self.system, int(to_l1)
        beats = ceil(length / self.chip.dma_bytes_per_cycle) + (not to_l1 and length > 4)
        first = int(system["now"]) + _START_CYCLES
        if not system["dma_words"][direction]:
            system["dma_start"][direction] = first
        end = max(first, int(system["dma_end"][direction])) + rows * max(beats, 2 - to_l1)
        system["dma_end"][direction] = end
        system["dma_words"][direction] += rows * ceil(length / 4)
        return end

    @staticmethod
    def _guard(guards: tuple[tuple[NDArray[np.uint8], int], ...]) -> None:
        for view, bits in guards:
            view |= bits
