"""The HyperRAM and the HyperFlash, behind their channel of the uDMA."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..chip import Chip
from ..errors import SimulationError
from .memory import Memory
from .state import NO_READ, NO_WRITE

_BASE = 0x1A10_2180
_READ, _WRITE, _EXTERNAL = 0x00, 0x10, 0x20
_SIZE, _START = 4, 8
_FLASH = 0x0100_0000
_SETUP = {_BASE + 0x28: 0, _BASE + 0x34: 4, _BASE + 0x38: _FLASH >> 24, 0x1A10_2780: 1 << 3}
"""The registers that must have these values first."""
REGISTERS = {*range(_BASE, _BASE + 0x24, 4), *_SETUP}


class HyperBus:
    """Data moves when a burst starts. Its bytes in L2 stay guarded until its event is taken."""

    def __init__(self, chip: Chip, memory: Memory, system: Any, flash: bytes):
        self.chip, self.memory, self.system = chip, memory, system
        self.flash = np.frombuffer(flash, np.uint8)
        self.end: int | None = None
        """Of the burst whose event has not been taken."""
        self._registers: dict[int, int] = {}
        self._guards: NDArray[np.uint8] = np.zeros(0, np.uint8)

    def write(self, address: int, value: int) -> None:
        self._registers[address] = value
        if (channel := address - _BASE - _START) in (_READ, _WRITE):
            offsets = _EXTERNAL, channel, channel + _SIZE
            self._start(channel == _READ, *(self._registers.get(_BASE + at, 0) for at in offsets))

    def take_event(self) -> bool:
        if self.end is None or self.end > self.system["now"]:
            return False
        self.end, self._guards[:] = None, 0
        return True

    def _start(self, to_l2: bool, external: int, l2: int, size: int) -> None:
        if not _SETUP.items() <= self._registers.items() or self.end is not None:
            raise SimulationError("the HyperBus is not set up, or still busy")
        if (external | l2 | size) % 4 or not 0 < size <= self.chip.external_burst:
            raise SimulationError(
                f"a burst must move whole words, and {self.chip.external_burst} bytes at most"
            )
        in_flash = external >= _FLASH
        far = (self.flash if in_flash else self.memory.ram)[external - _FLASH * in_flash :][:size]
        if len(far) < size or l2 not in self.memory.l2 or (in_flash and not to_l2):
            raise SimulationError(f"wild burst between {l2:#010x} and external {external:#010x}")

        near, self._guards = (f(l2, [size], [1]) for f in (self.memory.view, self.memory.guard))
        if (self._guards & (NO_WRITE if to_l2 else NO_READ)).any():
            raise SimulationError("a burst overlaps code, or a buffer whose DMA has not finished")
        if to_l2:
            near[:] = far
        else:
            far[:] = near
        self._guards |= NO_WRITE | NO_READ * to_l2
        self.end = int(self.system["now"]) + self.chip.external_latency + size
