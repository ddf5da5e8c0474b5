"""Small programs whose cycles are known to go to one part."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import gapforge
from gapforge.simulator import counters
from gapforge.simulator.counters import Part
from gapforge.simulator.machine import Machine
from support.bare import bare_program
from support.chip import DIGITS

PROGRAM = """
#define REPEAT(times, text) __asm__ volatile(".option norvc\\nlui a5, 0x10000\\n" \\
  ".rept " #times "\\n" text "\\n.endr" ::: "a4", "a5", "memory")
  for (volatile int pass = 0; pass < %d; pass++) {
    barrier();
    %s;
    barrier();
  }
  return timer();
"""


@cache
def digits():
    return gapforge.compile(DIGITS)


def watch(executable):
    """For each barrier, the cycles since the one before and the counters by part."""
    timers, parts = [0], []

    def at_barrier(machine):
        timers.append(machine.timer)
        parts.append(machine.counters.spent.sum(0))

    Machine(executable, on_barrier=at_barrier).run()
    return np.diff(timers), np.array(parts)


@pytest.mark.parametrize(
    ("code", "passes", "expected"),
    [
        ('REPEAT(600, "nop")', 9, {Part.COMPUTE: 600}),
        ('REPEAT(600, "nop")', 1, {Part.COMPUTE: 600, Part.CACHE_MISSES: 1800}),
        ('REPEAT(300, "mul a4, a5, a5; add a4, a4, a4")', 9, {Part.COMPUTE: 600, Part.STALLS: 300}),
        ('REPEAT(300, "lw a4, 0(a5)")', 9, {Part.COMPUTE: 300, Part.STALLS: 2100}),
        (
            'if (gf_core() < 2) REPEAT(600, "nop")',
            9,
            {Part.COMPUTE: 150, Part.BARRIER_IDLE: 450},
        ),
        (
            "if (!gf_core()) dma_wait(dma_start(16000, 0x10000000, 0x1C070000))",
            9,
            {Part.DMA_WAIT: 2000},
        ),
        (
            "if (!gf_core()) { QUEUE->served = 0; gf_external_wait(7); }"
            'if (gf_core() == 1) { REPEAT(640, "nop"); QUEUE->served = 7; }',
            9,
            {Part.COMPUTE: 80, Part.EXTERNAL_WAIT: 560},
        ),
    ],
)
def test_cycles_go_to_their_part(code, passes, expected):
    _, parts = watch(bare_program(PROGRAM % (passes, code)))
    assert parts[-1] / 8 == pytest.approx([expected.get(part, 0) for part in Part], abs=40)


def test_every_cycle_of_every_core_is_booked_once():
    cycles, parts = watch(digits()._executable)
    assert parts.min() >= 0
    # The timer starts a little after the barrier before the first.
    np.testing.assert_array_equal(parts.sum(1)[1:], 8 * cycles[1:])


def test_the_cache_of_compiled_code_sees_an_edit_of_another_file(tmp_path):
    shutil.copy(Path(counters.__file__).with_name("jit.py"), tmp_path)
    (tmp_path / "loop.py").write_text(
        "from jit import compiled\nfrom part import N\nprint(compiled(lambda: N)())"
    )
    for number in "1", "22":
        (tmp_path / "part.py").write_text(f"N = {number}")
        done = subprocess.run([sys.executable, tmp_path / "loop.py"], capture_output=True)
        assert done.stdout.decode().strip() == number, done.stderr
