"""The machine's state, as the record arrays that the compiled loop shares with Python."""

from enum import IntEnum, auto

import numpy as np

NEVER = 2**62
"""When a sleeping core is ready."""

DMA_CONFLICTS = 6
"""So many words that wait for a bank delay the DMA by a cycle. It is fitted to GVSoC."""

CORE = np.dtype(
    [
        ("x", "i8", 32),  # signed values
        ("pc", "i8"),
        ("ready", "i8"),  # the cycle of its next instruction
        ("late", "i8"),  # the registers that the next instruction would wait for, as bits
        ("second_word", "i8"),  # of an access across two, which takes a turn of its own
        ("line", "i8"),  # the line of code in its prefetch buffer
        ("kept_line", "i8"),  # the same, while it sleeps
        ("loop_start", "i8", 2),
        ("loop_end", "i8", 2),
        ("loop_count", "i8", 2),
        ("hart", "i8"),
        # For the counters:
        ("function", "i8"),  # its row
        ("asleep", "i8"),
        ("booked", "i8"),  # the cycle up to which they have it
        ("stalled", "i8"),  # cycles since then
        ("missed", "i8"),
    ]
)

CHIP_FIELDS = (
    "cores",
    "l1_base",
    "l1_size",
    "l1_banks",
    "l2_base",
    "l2_size",
    "icache_line",
    "icache_miss_cycles",
    "l2_access_cycles",
    "bus_bytes_per_cycle",
    "mulh_cycles",
    "div_cycles",
)

SYSTEM = np.dtype(
    [
        *((name, "i8") for name in CHIP_FIELDS),
        ("code_start", "i8"),
        ("code_end", "i8"),
        ("now", "i8"),
        ("limit", "i8"),
        ("order", "i8"),  # in which the cores take their turns
        ("bus_free", "i8"),  # when the bus to L2 has worked off its backlog
        ("refill_free", "i8"),  # the cache refills one line at a time
        ("random", "i8"),  # picks the way to replace
        ("dma_start", "i8", 2),  # for each direction
        ("dma_end", "i8", 2),
        ("dma_words", "i8", 2),  # still to move
        ("dma_bank", "i8", 2),
        ("dma_conflicts", "i8", 2),  # words that found their bank taken
        ("event_sleep", "i8"),  # the address at which core 0 sleeps for the DMA
        ("awaited", "i8"),  # the counters' part for what core 0 waits for, or 0
        # Of the core that stopped the loop:
        ("core", "i8"),
        ("pc", "i8"),
        ("address", "i8"),
        ("value", "i8"),
    ]
)

NO_READ, NO_WRITE = 1, 2
"""The guard bits of a byte of memory."""


class Stop(IntEnum):
    """Why the compiled loop returned. The first three ask for a device."""

    READ = auto()
    WRITE = auto()
    SLEEP = auto()
    ILLEGAL = auto()
    WILD_JUMP = auto()
    GUARDED_READ = auto()
    GUARDED_WRITE = auto()
    BRANCH_IN_LOOP = auto()
    BAD_LOOP = auto()
    DEADLOCK = auto()
    LIMIT = auto()
