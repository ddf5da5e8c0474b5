"""The chip around the cores: the event unit, the timer, the console and the cluster's start."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..chip import GAP8, Chip
from ..errors import SimulationError
from . import cores, hyperbus
from .counters import Counters
from .decoder import decode
from .dma import Dma
from .elf import Executable
from .memory import Memory
from .state import CHIP_FIELDS, CORE, NEVER, NO_WRITE, SYSTEM, Stop

_EVENT_MASK, _EVENT_SLEEP = 0x0020_4000, 0x0020_403C
_BARRIER_MEMBERS, _BARRIER_SLEEP = 0x0020_4200, 0x0020_421C
_DMA_QUEUE, _DMA_STATUS = 0x0020_4400, 0x0020_4404
_FETCH_ENABLE, _BOOT_ADDRESS = 0x1020_0008, 0x1020_0040
_TIMER_CONTROL, _TIMER = 0x1020_0400, 0x1020_0408
_CONTROLLER_SIGNAL, _CONTROLLER_SLEEP = 0x1B20_0E00, 0x1B20_403C
_CONTROLLER_MASK, _SOC_EVENTS = 0x1B20_4000, 0x1B20_0F00
_EXIT = 0x1A10_40A0
_CONSOLE = range(0x1A11_0000, 0x1A11_2000)
_WITHOUT_EFFECT = {
    0x0020_420C,  # whom the barrier wakes
    0x1020_1400,  # the caches' switches
    0x1B20_1400,
    0x1A10_400C,  # the cluster's isolation and power
    0x1A10_4070,
    0x1A10_6008,  # which of the SoC's events reach the controller
}
_SIGNAL_EVENT, _DMA_EVENT, _BARRIER_EVENT, _SOC_EVENT = 1, 1 << 8, 1 << 16, 1 << 27
_CONTROLLER_HART = 0x400
_WAKE_CYCLES = 7
_PERIPHERAL_CYCLES = 8
"""What an access to a register of the SoC takes more."""
_SLICE = 1 << 22
"""The cycles between two looks at Ctrl-C."""

_FAULTS = {
    Stop.ILLEGAL: "illegal instruction",
    Stop.WILD_JUMP: "wild jump outside the code",
    Stop.GUARDED_READ: "read of {address:#010x}, whose DMA has not finished",
    Stop.GUARDED_WRITE: "write to {address:#010x}, which is code or in use by the DMA",
    Stop.BRANCH_IN_LOOP: "branch or call inside a hardware loop",
    Stop.BAD_LOOP: "a hardware loop needs two instructions, a count above 0 and an end of its own",
}


@dataclass
class _Events:
    masks: dict[int, int] = field(default_factory=dict[int, int])
    members: int = 0
    arrived: int = 0
    signalled: bool = False
    controller_sleeps: bool = False


class Machine:
    """
    One run of an executable. `on_barrier` is called whenever all cores have met while the
    cluster's timer runs, and may look at `memory`, `timer`, and the `counters` since they last met.
    """

    def __init__(
        self,
        executable: Executable,
        chip: Chip = GAP8,
        on_barrier: Callable[["Machine"], None] | None = None,
        seed: int = 0,
    ):
        self.executable, self.chip, self.on_barrier = executable, chip, on_barrier
        self.memory = Memory(chip, seed)
        self.counters = Counters(executable)
        self.console = bytearray()
        self.status: int | None = None

        self._systems = np.zeros(1, SYSTEM)
        self._system: Any = self._systems[0]
        for name in CHIP_FIELDS:
            self._system[name] = getattr(chip, name)
        self._system["event_sleep"] = _EVENT_SLEEP
        self._system["order"] = sum(core << 4 * core for core in range(chip.cores + 1))
        self._cores: Any = np.zeros(chip.cores + 1, CORE)
        self._cores["hart"] = [*range(chip.cores), _CONTROLLER_HART]
        self._cores["ready"][:-1] = NEVER
        self._cores["pc"][-1] = executable.entry
        self._dma = Dma(chip, self.memory, self._system)
        self._hyperbus = hyperbus.HyperBus(chip, self.memory, self._system, executable.flash)
        self._events = _Events()
        self._timer_start: int | None = None

        code = executable.code
        for address, part in executable.segments:
            if data := executable.file[part]:
                self.memory.view(address, [len(data)], [1])[:] = np.frombuffer(data, np.uint8)
        self.memory.guard(code.start, [len(code)], [1])[:] = NO_WRITE
        self._system["code_start"], self._system["code_end"] = code.start, code.stop
        self._code = decode(self.memory.view(code.start, [len(code)], [1]).tobytes())

    @property
    def now(self) -> int:
        return int(self._system["now"])

    @property
    def timer(self) -> int:
        return 0 if self._timer_start is None else self.now - self._timer_start

    def run(self, limit: int = 2**32) -> str:
        """Runs until the program exits, and returns what it printed."""
        chip, system, memory = self.chip, self._system, self.memory
        lines = chip.icache_size // chip.icache_line // chip.icache_ways, chip.icache_ways
        timing = (
            np.zeros(chip.l1_banks, np.int64),
            np.zeros(lines, np.int64),
            np.zeros(lines, np.int64),
        )
        arrays = self._systems, self._cores, self._code, memory.bytes, memory.guards, *timing
        while self.status is None:
            system["limit"] = min(self.now + _SLICE, limit)
            stop = Stop(cores.run(*arrays, self.counters.entries, self.counters.spent))
            if stop is Stop.DEADLOCK:
                raise SimulationError(f"deadlock at cycle {self.now}: {self._sleepers()}")
            if stop is not Stop.LIMIT:
                self._serve(stop, int(system["core"]), int(system["address"]), int(system["value"]))
            elif self.now >= limit:
                raise SimulationError(f"the program is still running after {limit} cycles")
        if self.status:
            raise SimulationError(f"the program exited with status {self.status}")
        return self.console.decode(errors="replace")

    def _serve(self, stop: Stop, core: int, address: int, value: int) -> None:
        try:
            if stop in _FAULTS:
                raise SimulationError(_FAULTS[stop].format(address=address))
            if address in (_DMA_QUEUE, _DMA_STATUS) and core != 0:
                raise SimulationError("only core 0 may use the DMA")
            if stop is Stop.WRITE:
                self._write(core, address, value)
            elif stop is Stop.SLEEP:
                self._sleep(core, address)
            else:
                self._cores["x"][core, value] = self._read(address)
                self._cores["x"][core, 0] = 0
                self._cores["late"][core] = 1 << value
        except SimulationError as error:
            where = self.executable.locate(int(self._system["pc"]))
            raise SimulationError(f"{self._name(core)} at {where}: {error}") from None

    def _read(self, address: int) -> int:
        if address == _DMA_QUEUE:
            return self._dma.take_id()
        if address == _DMA_STATUS:
            return self._dma.status()
        if address == _TIMER:
            return self.timer
        if address == _SOC_EVENTS:
            return -(2**31) * self._hyperbus.take_event()
        raise SimulationError(f"wild read of {address:#010x}")

    def _write(self, core: int, address: int, value: int) -> None:
        if address == _DMA_QUEUE:
            self._dma.push(value)
        elif address == _DMA_STATUS:
            self._dma.free(value)
        elif address in hyperbus.REGISTERS:
            self._hyperbus.write(address, value)
            self._cores["ready"][core] += _PERIPHERAL_CYCLES
        elif address in (_EVENT_MASK, _CONTROLLER_MASK):
            self._events.masks[core] = value
        elif address == _BARRIER_MEMBERS:
            self._events.members = value
        elif address == _TIMER_CONTROL:
            self._timer_start = self.now
        elif address in range(_BOOT_ADDRESS, _BOOT_ADDRESS + 4 * self.chip.cores):
            self._cores["pc"][(address - _BOOT_ADDRESS) // 4] = value & ~0xFF | 0x80
        elif address == _FETCH_ENABLE:
            self._wake(value)
        elif address == _CONTROLLER_SIGNAL:
            self._cores["ready"][core] = (
                max(self.now, self._system["bus_free"]) + _PERIPHERAL_CYCLES
            )
            self._wake(self._events.controller_sleeps << self.chip.cores)
            self._events.signalled = not self._events.controller_sleeps
            self._events.controller_sleeps = False
        elif address in _CONSOLE:
            self.console.append(value & 0xFF)
        elif address == _EXIT:
            self.status = value & 0x7FFF_FFFF
        elif address not in _WITHOUT_EFFECT:
            raise SimulationError(f"wild write to {address:#010x}")

    def _sleep(self, core: int, address: int) -> None:
        events, mask = self._events, self._events.masks.get(core, 0)
        self._cores["ready"][core] = NEVER
        if address == _BARRIER_SLEEP:
            if mask != _BARRIER_EVENT:
                raise SimulationError("a barrier needs its own event unmasked, and no other")
            events.arrived |= 1 << core
            if events.arrived == events.members:
                events.arrived = 0
                self._wake(events.members)
                if self.on_barrier and self._timer_start is not None:
                    self.on_barrier(self)
                self.counters.clear()
        elif address == _EVENT_SLEEP:
            if mask & _DMA_EVENT and (raised := self._dma.take_event()) is not None:
                self._cores["ready"][core] = raised + _WAKE_CYCLES
        elif address == _CONTROLLER_SLEEP:
            if mask == _SOC_EVENT and self._hyperbus.end is not None:
                self._cores["ready"][core] = max(self._hyperbus.end, self.now) + _WAKE_CYCLES
            elif mask == _SIGNAL_EVENT:
                self._wake(events.signalled << core)
                events.controller_sleeps, events.signalled = not events.signalled, False
        else:
            raise SimulationError(f"wild read of {address:#010x}")

    def _wake(self, bits: int) -> None:
        woken = [core for core in range(len(self._cores)) if bits >> core & 1]
        self._cores["ready"][woken] = self.now + _WAKE_CYCLES

    def _name(self, core: int) -> str:
        return f"core {core}" if core < self.chip.cores else "the controller"

    def _sleepers(self) -> str:
        places: dict[int, list[str]] = {}
        for core, pc in enumerate(self._cores["pc"].tolist()):
            places.setdefault(pc - 4, []).append(self._name(core))
        return "; ".join(
            f"{', '.join(names)} asleep at {self.executable.locate(pc)}"
            for pc, names in places.items()
            if pc in self.executable.code
        )
