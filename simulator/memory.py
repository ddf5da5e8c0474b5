"""L1 and L2, with a guard on each byte, and the HyperRAM."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..chip import Chip
from ..errors import SimulationError


class Memory:
    """Starts as noise, so that a result can't depend on memory that nothing wrote."""

    def __init__(self, chip: Chip, seed: int = 0):
        self._random, self._ram_size = np.random.default_rng(seed), chip.ram_size
        self.l1 = range(chip.l1_base, chip.l1_base + chip.l1_size)
        self.l2 = range(chip.l2_base, chip.l2_base + chip.l2_size)
        size = chip.l1_size + chip.l2_size
        self.bytes = self._random.integers(0, 256, size, np.uint8)
        self.guards = np.zeros(size, np.uint8)

    @cached_property
    def ram(self) -> NDArray[np.uint8]:
        return self._random.integers(0, 256, self._ram_size, np.uint8)

    def view(self, address: int, sizes: Sequence[int], strides: Sequence[int]) -> NDArray[np.uint8]:
        return np.ndarray(
            sizes, np.uint8, self.bytes, self._index(address, sizes, strides), strides
        )

    def guard(
        self, address: int, sizes: Sequence[int], strides: Sequence[int]
    ) -> NDArray[np.uint8]:
        return np.ndarray(
            sizes, np.uint8, self.guards, self._index(address, sizes, strides), strides
        )

    def _index(self, address: int, sizes: Sequence[int], strides: Sequence[int]) -> int:
        last = address + sum((n - 1) * stride for n, stride in zip(sizes, strides, strict=True))
        if address in self.l1 and last in self.l1:
            return address - self.l1.start
        if address in self.l2 and last in self.l2:
            return address - self.l2.start + len(self.l1)
        raise SimulationError(f"wild access to {address:#010x}..{last:#010x}")
