"""Small programs for the cluster, in place of a network."""

import pytest

from gapforge import SimulationError
from gapforge.simulator.machine import Machine
from support.bare import bare_program

PROGRAM = """
#define L1 0x10000000
#define FAR 0x1C070000
#define ASM(text) __asm__ volatile(".option norvc\\n" text ::: "a4", "a5", "memory")
#define SETUP(words) ".word 0x0007C07B + (" #words " << 21)\\n" /* lp.setup x0, a5 */
#define LOAD(l1, size) dma_start((size) | DMA_TO_L1, l1, FAR)
  uint32_t start = 0;
  for (volatile int pass = 0; pass < %d; pass++) {
    barrier();
    start = timer();
    if (gf_core() < %d) { %s; }
  }
  return timer() - start;
"""


def run(code, cores=1, passes=1):
    return int(Machine(bare_program(PROGRAM % (passes, cores, code))).run(limit=10**6).split()[1])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("GF_REGISTER(L1 + 65536) = 1", r"core 0 at \S+ \(program.*wild write to 0x10010000"),
        ("(void)GF_REGISTER(0x1C080000)", "wild read of 0x1c080000"),
        ("((void (*)(void))L1)()", "wild jump"),
        ("GF_REGISTER(0x1C000000) = 1", "write to 0x1c000000, which is code"),
        ('ASM(".word 0xFFFFFFFF")', "illegal instruction"),
        ("barrier()", "deadlock.*core 0 asleep at .*program"),
        ("for (;;) ASM()", "still running after 1000000 cycles"),
        (
            "LOAD(L1, 64); (void)GF_REGISTER(L1 + 60)",
            "read of 0x1000003c, whose DMA has not finished",
        ),
        ("dma_start(64, L1, FAR); GF_REGISTER(L1) = 1", "in use by the DMA"),
        ("LOAD(L1, 64); LOAD(L1 + 63, 4)", "a buffer whose DMA has not finished"),
        ("for (int i = 0; i < 5; i++) LOAD(L1 + 4 * i, 4)", "more than 4 transfers"),
        ("LOAD(L1, 32768)", "size or stride is over 32767"),
        ("LOAD(L1 + 65532, 8)", "wild access"),
        ("LOAD(L1, 4); GF_REGISTER(DMA_QUEUE) = 4", "an id of its own"),
        ("GF_REGISTER(DMA_STATUS) = 1 << LOAD(L1, 4000)", "freed before it has finished"),
        ("GF_REGISTER(GF_EVENT_MASK) = ~0u; barrier()", "its own event unmasked, and no other"),
        ('ASM("li a5, 2\\n" SETUP(1) "nop")', "a hardware loop needs two instructions"),
        ('ASM("li a5, 0\\n" SETUP(2) "nop; nop")', "a count above 0"),
        ('ASM("li a5, 2\\n" SETUP(2) "j 1f; 1: nop")', "branch or call inside a hardware loop"),
    ],
)
def test_stops_with_the_cause(code, message):
    with pytest.raises(SimulationError, match=message):
        run(code)


def test_only_core_0_may_use_the_dma():
    with pytest.raises(SimulationError, match=r"core 1 .*only core 0"):
        run("LOAD(L1 + 4 * gf_core(), 4)", cores=2)


@pytest.mark.parametrize(
    ("instructions", "cores", "cycles"),
    [
        ("add a4, a4, a4", 1, 1),
        ("lw a4, 0(a5); nop", 1, 2),
        ("lw a4, 0(a5); add a4, a4, a4", 1, 3),
        ("mul a4, a5, a5; add a4, a4, a4", 1, 3),
        ("mulh a4, a5, a5", 1, 5),
        ("lw a4, 2(a5)", 1, 2),
        ("lw a4, 0(a5)", 8, 8),
        ("beqz zero, 1f; 1:", 1, 3),
    ],
)
def test_cycles_of_warm_code(instructions, cores, cycles):
    def timed(times):
        code = f'ASM("lui a5, 0x10000\\n.rept {times}\\n{instructions}\\n.endr"); barrier()'
        return run(f"{code}; }} else {{ barrier()", cores, passes=12)

    assert (timed(60) - timed(20)) / 40 == pytest.approx(cycles, abs=0.1)


def test_cold_code_takes_four_cycles_an_instruction():
    short, long = (run(f'ASM(".rept {times}\\nnop\\n.endr")') for times in (400, 800))
    assert (long - short) / 400 == pytest.approx(4, abs=0.1)


def test_the_dma_moves_eight_bytes_a_cycle():
    short, long = (run(f"dma_wait(LOAD(L1, {size}))", passes=2) for size in (4096, 8192))
    assert long - short == pytest.approx(512, abs=16)
