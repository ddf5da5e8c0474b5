"""The description of a chip. Passes, backends and the simulator take their numbers from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chip:
    """A cluster of cores around a small L1, fed by DMA from L2. Sizes are in bytes."""

    name: str
    cores: int
    megahertz: float
    """The cluster's fastest clock."""

    l1_base: int
    l1_size: int
    l1_banks: int
    l2_base: int
    l2_size: int
    stack_size: int
    """Of each cluster core, in a stand-alone program."""
    default_l1: int
    default_l2: int
    """The default budgets leave room for a PMSIS application."""

    dma_max_bytes: int
    """The largest size, row length and stride of one transfer."""
    dma_in_flight: int
    dma_bytes_per_cycle: int

    ram_size: int
    flash_size: int
    """External memories, which the controller copies to and from L2 on request."""
    external_max_bytes: int
    external_in_flight: int
    external_burst: int
    """A request moves a byte a cycle, in bursts of this size that each start with a latency."""
    external_latency: int

    icache_size: int
    icache_ways: int
    icache_line: int
    icache_miss_cycles: int
    l2_access_cycles: int
    bus_bytes_per_cycle: int
    mulh_cycles: int
    div_cycles: int

    @property
    def max_l1(self) -> int:
        """What the stacks leave of L1."""
        return self.l1_size - self.cores * self.stack_size


GAP8 = Chip(
    name="gap8",
    cores=8,
    megahertz=175,
    l1_base=0x1000_0000,
    l1_size=64 * 1024,
    l1_banks=16,
    l2_base=0x1C00_0000,
    l2_size=512 * 1024,
    stack_size=464,
    default_l1=56_000,
    default_l2=440_000,
    dma_max_bytes=32_767,
    dma_in_flight=4,
    dma_bytes_per_cycle=8,
    ram_size=8 << 20,
    flash_size=64 << 20,
    external_max_bytes=32_764,
    external_in_flight=16,
    external_burst=512,
    external_latency=100,
    icache_size=4096,
    icache_ways=4,
    icache_line=16,
    icache_miss_cycles=12,
    l2_access_cycles=9,
    bus_bytes_per_cycle=4,
    mulh_cycles=5,
    div_cycles=34,
)
