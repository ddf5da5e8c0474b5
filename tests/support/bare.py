"""Links a small program for the cluster in place of the walk over a network's commands."""

from functools import cache

import gapforge
from gapforge.backends.sources import Sources
from gapforge.backends.toolchain import link
from gapforge.simulator.elf import Executable
from support.chip import DIGITS

_BOOT = b'#include "runtime/standalone.h"\n'
_SERVICES = """
#define SERVICE INLINE __attribute__((unused))
#define DMA_QUEUE 0x00204400
#define DMA_STATUS 0x00204404
#define DMA_TO_L1 (1u << 16)
SERVICE void barrier(void) { gf_sleep(BARRIER_SLEEP); }
SERVICE uint32_t timer(void) { return GF_REGISTER(0x10200408); }

SERVICE uint32_t dma_start(uint32_t command, uint32_t l1, uint32_t l2) {
  const uint32_t id = GF_REGISTER(DMA_QUEUE);
  GF_REGISTER(DMA_QUEUE) = command | 1u << 17 | 1u << 19;
  GF_REGISTER(DMA_QUEUE) = l1;
  GF_REGISTER(DMA_QUEUE) = l2;
  return id;
}

SERVICE void dma_wait(uint32_t id) {
  GF_REGISTER(GF_EVENT_MASK) = 1u << 8;
  while (GF_REGISTER(DMA_STATUS) & 1u << id) gf_sleep(CLUSTER_SLEEP);
  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
  GF_REGISTER(DMA_STATUS) = 1u << id;
}
"""


@cache
def _files():
    return Sources(gapforge.compile(DIGITS)._layout).network()


def bare_program(body):
    """Every core runs `body`, and what it returns is printed as the cycles."""
    head = "__attribute__((noinline)) uint32_t program(struct gf_job *job)"
    before, after = f"{head};\n#define gf_walk program\n", f"{_SERVICES}{head} {{\n{body}\n}}\n"
    source = _files()["model_network.c"].replace(_BOOT, before.encode() + _BOOT + after.encode())
    return Executable.read(link(_files() | {"model_network.c": source}))
