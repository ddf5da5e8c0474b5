"""
The compiled loop: the cores, and the timing of L1's banks, the cache and the bus to L2.

An index is masked where that spares numba its check for a negative one.
"""

from typing import Any

from .alu import MASK, bit_length, compute, dot, is_taken, signed
from .counters import note
from .decoder import FORM, IMMEDIATE, OP, POST, RD, READS, RS1, RS2, Op
from .jit import Array, Record, compiled, inline
from .state import DMA_CONFLICTS, NEVER, NO_READ, NO_WRITE, Stop

_JUMP = -1
_NO_LINE = -1
"""In a sleeper's prefetch buffer, so that only a change of line needs to look for its waking."""


@inline
def _use_bus(system: Record, time: int, size: int) -> int:
    """Books the bus, and returns how long the request waits behind earlier ones."""
    start = max(system.bus_free, time)
    system.bus_free = start + (size + system.bus_bytes_per_cycle - 1) // system.bus_bytes_per_cycle
    return start - time


@inline
def _fetch(system: Record, tags: Array, filled: Array, line: int) -> int:
    """The cycle at which a line of code reaches a core."""
    index = line & len(tags) - 1 & MASK
    for way in range(tags.shape[1]):
        if tags[index, way] == line:
            return filled[index, way]
    bits = system.random
    system.random = (bits << 1 | ~(bits >> 7 ^ bits >> 3 ^ bits >> 2 ^ bits >> 1) & 1) & 0xFF
    way = system.random >> 1 & tags.shape[1] - 1
    start = max(system.refill_free, system.now)
    system.refill_free = start + _use_bus(system, start, system.icache_line)
    system.refill_free += system.icache_miss_cycles
    tags[index, way], filled[index, way] = line, system.refill_free
    return system.refill_free


@inline
def _use_bank(banks: Array, word: int, time: int) -> int:
    """Books a bank of L1, and returns the cycle in which it serves the word."""
    bank = word & len(banks) - 1 & MASK
    served = max(banks[bank], time)
    banks[bank] = served + 1
    return served


@inline
def _move_dma(system: Record, banks: Array) -> None:
    """Books what the running transfers take of the banks and the bus in one cycle."""
    for direction in range(2):
        left = system.dma_words[direction]
        if left and system.now >= system.dma_start[direction]:
            cycles = max(system.dma_end[direction] - system.now, 1)
            words = (left + cycles - 1) // cycles
            system.dma_words[direction] -= words
            if direction:
                _use_bus(system, system.now, 4 * words)
            for _ in range(words):
                system.dma_bank[direction] += 1
                if _use_bank(banks, system.dma_bank[direction], system.now) > system.now:
                    system.dma_conflicts[direction] += 1
                    system.dma_end[direction] += (
                        system.dma_conflicts[direction] % DMA_CONFLICTS == 0
                    )


@inline
def _start_loop(core: Record, level: int, length: int, count: int) -> bool:
    """Returns whether silicon would run the loop as written."""
    end = core.pc + length
    misnested = core.loop_count[0] > 0 or (
        core.loop_count[1] > 0 and (level == 1 or end >= core.loop_end[1])
    )
    core.loop_start[level], core.loop_end[level] = core.pc + 4, end
    core.loop_count[level] = count & MASK
    return length >= 8 and count != 0 and not misnested


@inline
def _next_pc(core: Record) -> int:
    for level in range(2):
        if core.loop_count[level] and core.pc == core.loop_end[level]:
            core.loop_count[level] -= 1
            if core.loop_count[level]:
                return core.loop_start[level]
    return core.pc + 4


@inline
def _load(array: Array, at: int, size: int) -> int:
    at, value = at & MASK, 0
    for byte in range(size):
        value |= array[at + byte] << 8 * byte
    return value


@inline
def _access(
    system: Record, core: Record, row: Array, memory: Array, guards: Array, banks: Array
) -> int:
    """Runs a load or a store. Returns a `Stop`, or 0."""
    base, offset = core.x[row[RS1] & 31], core.x[row[RS2] & 31] + row[IMMEDIATE]
    address = (base if row[POST] else base + offset) & MASK
    size, is_store, value = 1 << (row[FORM] & 3), row[OP] == Op.STORE, core.x[row[RD] & 31]
    if row[POST]:
        core.x[row[RS1] & 31] = signed(base + offset, 32)

    at = address - system.l1_base
    if 0 <= at <= system.l1_size - size:
        core.ready = _use_bank(banks, at >> 2, core.ready - 1) + 1
        if (at & 3) + size > 4:
            core.second_word = (at >> 2) + 1
    elif 0 <= address - system.l2_base <= system.l2_size - size:
        at = address - system.l2_base + system.l1_size
        if core.hart < system.cores:
            core.ready += _use_bus(system, system.now, size) + system.l2_access_cycles - 1
    else:
        system.address, system.value = address, value & MASK if is_store else row[RD]
        return Stop.WRITE.value if is_store else Stop.READ.value

    if size == 4:  # With a constant size, these are one load each on the host.
        guard, loaded = _load(guards, at, 4), _load(memory, at, 4)
    else:
        guard, loaded = _load(guards, at, size), _load(memory, at, size)
    if guard & (NO_WRITE if is_store else NO_READ) * 0x0101_0101:
        system.address = address
        return Stop.GUARDED_WRITE.value if is_store else Stop.GUARDED_READ.value
    if is_store:
        for byte in range(size):
            memory[at + byte] = value >> 8 * byte
    else:
        core.x[row[RD] & 31] = loaded if row[FORM] & 4 else signed(loaded, 8 * size)
        core.late = 1 << row[RD]
    return 0


@inline
def _execute(
    system: Record, core: Record, row: Array, memory: Array, guards: Array, banks: Array
) -> int:
    """Runs one instruction. Returns a `Stop`, `_JUMP`, or 0."""
    op, rd, stop = row[OP], row[RD] & 31, 0
    a, b = core.x[row[RS1] & 31], core.x[row[RS2] & 31] + row[IMMEDIATE]
    if op == Op.SDOT:
        core.x[rd] = signed(core.x[rd] + dot(a, b), 32)
    elif op == Op.LOAD or op == Op.STORE:
        stop = _access(system, core, row, memory, guards, banks)
        core.stalled += core.ready - system.now - 1
    elif op >= Op.LUI:
        result = core.pc + b if op == Op.AUIPC else compute(op, a, b, core.x[rd], row[FORM])
        core.x[rd] = signed(result, 32)
        if op == Op.MUL:
            core.late = 1 << rd
        elif Op.MULH <= op <= Op.MULHU:
            core.ready += system.mulh_cycles - 1
        elif Op.DIV <= op <= Op.REMU:
            core.ready += system.div_cycles - bit_length(b & MASK)
    elif op == Op.BRANCH or op == Op.JAL or op == Op.JALR:
        if core.loop_count[0] or core.loop_count[1]:
            return Stop.BRANCH_IN_LOOP.value
        if op != Op.BRANCH or is_taken(row[FORM], a, core.x[row[RS2] & 31]):
            core.x[rd], core.x[0] = core.pc + 4, 0
            core.pc = (a + b & MASK - 1) if op == Op.JALR else core.pc + row[IMMEDIATE]
            core.ready += 2 if op == Op.BRANCH else 1
            return 0 if op == Op.BRANCH else _JUMP
    elif op == Op.LOOP:
        if not _start_loop(core, row[FORM], b, a):
            return Stop.BAD_LOOP.value
    elif op == Op.SLEEP:
        system.address, stop = a + b & MASK, Stop.SLEEP.value
    elif op == Op.HART:
        core.x[rd] = core.hart
    else:
        return Stop.ILLEGAL.value
    core.x[0] = 0
    core.pc = _next_pc(core)
    return stop


@inline
def _watch(
    system: Record, cores: Array, index: int, row: Array, entries: Array, spent: Array
) -> None:
    """Tells the counters of a sleep, a call or a return."""
    core = cores[index]
    if row[OP] == Op.SLEEP:
        core.kept_line, core.line = core.line, _NO_LINE
        note(system, cores, index, spent, core.function, True)
    elif system.code_start <= core.pc < system.code_end:
        function: Any = entries[core.pc - system.code_start >> 2]
        if row[OP] == Op.JALR or (row[OP] == Op.JAL and function):
            note(system, cores, index, spent, function, False)


@compiled
def run(
    systems: Array,
    cores: Array,
    code: Array,
    memory: Array,
    guards: Array,
    banks: Array,
    tags: Array,
    filled: Array,
    entries: Array,
    spent: Array,
) -> int:
    """Runs until a core needs Python, and returns the `Stop`. It resumes within the cycle."""
    system = systems[0]
    line_bits = bit_length(system.icache_line) - 1
    start, end = system.code_start, system.code_end
    while system.now < system.limit:
        now, soonest = system.now, NEVER
        # As on GVSoC, the core that ran last gets the first turn at a bank. An order has an index
        # in every four bits.
        order, ran, count, rest, others = system.order, 0, 0, 0, 0
        for _ in range(len(cores)):
            index, order = order & 15, order >> 4
            core = cores[index]
            if core.ready <= now:
                ran, count = ran << 4 | index, count + 4
                if core.second_word:
                    core.ready = _use_bank(banks, core.second_word, now) + 1
                    core.second_word, core.stalled = 0, core.stalled + core.ready - now
            else:
                rest, others = rest | index << others, others + 4
            if core.ready <= now and core.line != core.pc >> line_bits:
                if core.asleep:
                    core.line = core.kept_line
                    note(system, cores, index, spent, core.function, False)
                if index < system.cores and core.line != core.pc >> line_bits:
                    core.ready = max(_fetch(system, tags, filled, core.pc >> line_bits), now)
                    core.missed += core.ready - now
                core.line = core.pc >> line_bits
            if core.ready <= now:
                system.core, system.pc = index, core.pc
                if not start <= core.pc < end or core.pc & 3:
                    return Stop.WILD_JUMP.value
                row = code[core.pc - start >> 2 & MASK]
                waits, core.late, core.ready = row[READS] & core.late, 0, now + 1
                core.stalled += waits != 0
                stop = 0 if waits else _execute(system, core, row, memory, guards, banks)
                if stop:
                    if index < system.cores:
                        _watch(system, cores, index, row, entries, spent)
                    if stop != _JUMP:
                        return stop
            soonest = min(soonest, core.ready)
        if system.dma_words[0] or system.dma_words[1]:
            _move_dma(system, banks)
            soonest = now + 1
        if soonest == NEVER:
            return Stop.DEADLOCK.value
        system.now, system.order = soonest, rest << count | ran
    return Stop.LIMIT.value
