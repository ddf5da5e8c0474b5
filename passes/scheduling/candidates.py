"""The ways to tile one group, with their memory and their estimated cycles."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from ...chip import GAP8
from ...dialects.attributes import Array, Shape, shape_of
from ...dialects.npu.regions import Box, ceil_div, whole
from ..layers.launches import total_cycles
from .storage import l1_bytes
from .tiles import Tiles, is_constant

_STAGE_CYCLES = 60
"""A barrier, and the commands around it."""
_TILE_CYCLES = 300
"""A first guess at what one more tile costs in launches and idle cores."""
_TRANSFER_CYCLES = 60
_TRAFFIC_CYCLES = 1 / 16
"""For each byte moved, even in the shadow of a kernel: it holds up banks and cache misses."""
_DIVISIONS = (*range(1, 9), 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256, 512, 1024)


@dataclass(frozen=True)
class Choice:
    tile: Shape
    channels_outer: bool
    double_buffer: bool
    memory: int
    cycles: float
    constant_bytes: int
    """Of the first tile's constants, which may arrive early."""
    constant_cycles: float
    last_cycles: float
    """Of the last tile's kernels, in which the next group's constants may arrive."""


def _tile_sizes(size: int, granule: int) -> list[int]:
    granules = ceil_div(size, granule)
    counts = {ceil_div(granules, parts) for parts in _DIVISIONS}
    # Multiples of the number of cores share evenly.
    counts |= {ceil_div(n, GAP8.cores) * GAP8.cores for n in counts if n > GAP8.cores // 2}
    counts |= {1 << bits for bits in range(granules.bit_length())}
    return sorted({min(count * granule, size) for count in counts}, reverse=True)


def _tile_shapes(shape: Shape, granule: int) -> list[Shape]:
    """One leading axis is cut, and those before it go one by one. The last axis is cut freely."""
    *leading, channels = shape
    fronts = {tuple(leading)} | {
        (*[1] * axis, size, *leading[axis + 1 :])
        for axis in range(len(leading))
        for size in _tile_sizes(leading[axis], 1)
    }
    return [
        (*f, size) for f in sorted(fronts, reverse=True) for size in _tile_sizes(channels, granule)
    ]


def _transfer_cycles(extents: Array, shape: Shape, is_store: bool) -> Array:
    """Of a box of each of these extents."""
    cut = (extents < shape) | (np.arange(len(shape)) == 0)
    innermost = len(shape) - 1 - np.argmax(cut[:, ::-1], axis=1)
    row = np.where(np.arange(len(shape)) >= innermost[:, None], extents, 1).prod(axis=1)
    size = extents.prod(axis=1)
    # A transfer has one stride, so a box that is cut along two inner axes takes several.
    pieces = np.where(cut[:, 1:].sum(axis=1) > 1, extents[:, :-2].prod(axis=1), 1)
    beats = np.ceil(row / GAP8.dma_bytes_per_cycle) + is_store
    return pieces * _TRANSFER_CYCLES + size / row * beats


class Candidates:
    """Arrays have an element for each tile shape, order and buffering."""

    def __init__(self, tiles: Tiles):
        self.tiles = tiles
        shapes = np.array(_tile_shapes(tiles.shape, tiles.ops[-1].granule))
        self.shapes = np.tile(shapes, (4, 1))
        self.double = np.repeat([False, False, True, True], len(shapes))
        self.outer = np.repeat([False, True, False, True], len(shapes))
        self.counts = -(-np.array(tiles.shape) // self.shapes)
        self.steps = self.counts.prod(axis=1)

        self.memory, self.constant_bytes = np.zeros((2, len(self.shapes)), np.int64)
        self.ends, self.constant_cycles, self.traffic = np.zeros((3, len(self.shapes)))
        self.transfers = np.zeros((2, len(self.shapes)))
        """The cycles of loads and of stores, without the first and the last, which are `ends`."""
        for value, (extents, axes) in self._extents().items():
            if value not in tiles.resident:
                self._add(value, extents, axes)

        self._kernel_cycles = cache(self._estimate_kernels)
        guess = self._box_cycles(whole(tiles.shape)) + (self.steps - 1) * _TILE_CYCLES * len(
            tiles.ops
        )
        self.rough = self._total(guess)
        repeats = self.outer & ((self.counts[:, -1] == 1) | (self.counts[:, -1] == self.steps))
        self.rough[repeats | (self.double & (self.steps == 1))] = np.inf
        self._order = np.argsort(self.rough, kind="stable")

    def fitting(self, budget: float) -> Array:
        """The indices of those within a budget, the most promising first."""
        return self._order[
            (self.memory[self._order] <= budget) & np.isfinite(self.rough[self._order])
        ]

    def choice(self, index: int) -> Choice:
        tile = tuple(self.shapes[index].tolist())
        kernels = self._kernel_cycles(tile)
        return Choice(
            tile,
            bool(self.outer[index]),
            bool(self.double[index]),
            int(self.memory[index]),
            self._total(kernels)[index],
            int(self.constant_bytes[index]),
            self.constant_cycles[index],
            kernels / self.steps[index],
        )

    def _extents(self) -> dict[SSAValue, tuple[Array, set[int]]]:
        """For each value, the largest box that a tile needs, and the tile's axes that move it."""
        extents: dict[SSAValue, Array] = {self.tiles.result: self.shapes}
        follows: dict[SSAValue, list[set[int]]] = {
            self.tiles.result: [{axis} for axis in range(len(self.tiles.shape))]
        }
        for op in reversed(self.tiles.ops):
            own, moves = extents[op.output], follows[op.output]
            for value, reaches in zip(op.operands, op.reaches(), strict=True):
                needed = np.tile(shape_of(value), (len(own), 1))
                for axis, r in enumerate(reaches):
                    if r.axis is not None:
                        needed[:, axis] = np.minimum(needed[:, axis], r.longest(own[:, r.axis]))
                extents[value] = np.maximum(needed, extents.get(value, 0))
                follows[value] = [set() if r.axis is None else moves[r.axis] for r in reaches]
        return {value: (extents[value], set[int]().union(*follows[value])) for value in extents}

    def _add(self, value: SSAValue, extents: Array, axes: set[int]) -> None:
        size = extents.prod(axis=1)
        if value in self.tiles.scratch:
            self.memory += l1_bytes(size)
            return
        # A value moves in every iteration of the innermost loop that changes its box.
        changes = np.isin(range(len(self.tiles.shape)), list(axes)) & (self.counts > 1)
        counts, changes = (
            np.where(self.outer[:, None], np.roll(x, 1, 1), x) for x in (self.counts, changes)
        )
        moves = np.where(changes, counts.cumprod(axis=1), 1).max(axis=1)

        is_store = value is self.tiles.result
        cycles = _transfer_cycles(extents, shape_of(value), is_store)
        self.memory += l1_bytes(size) * (1 + (self.double & (moves > 1)))
        self.transfers[int(is_store)] += (moves - 1) * cycles
        self.ends += cycles
        self.traffic += moves * size
        if is_constant(value):
            self.constant_bytes += l1_bytes(size)
            self.constant_cycles += cycles

    def _total(self, kernels: Array | float) -> Array:
        # The first tile hides nothing: its code is cold, and each miss waits behind the transfer.
        transfers = self.transfers.max(axis=0)
        overlapped = (
            np.maximum(kernels, transfers) + 2 * np.minimum(kernels, transfers) / self.steps
        )
        serial: Array = self.transfers.sum(axis=0) + kernels
        busy = np.where(self.double, overlapped, serial)
        return busy + self.ends + self.traffic * _TRAFFIC_CYCLES

    def _estimate_kernels(self, tile: Shape) -> float:
        """From one tile of each shape: a full one from the middle, and the remainders."""
        kinds: list[list[tuple[range, int]]] = []
        for size, step in zip(self.tiles.shape, tile, strict=True):
            full, middle = size // step, (size // step - 1) // 2 * step
            spans = (range(middle, middle + step), full), (range(full * step, size), 1)
            kinds.append([(span, times) for span, times in spans if span])
        return sum(
            prod(times for _, times in kind) * self._box_cycles(tuple(span for span, _ in kind))
            for kind in product(*kinds)
        )

    def _box_cycles(self, box: Box) -> int:
        stages = self.tiles.stages(self.tiles.regions(box))
        return sum(_STAGE_CYCLES + total_cycles(stage.launches) for stage in stages)
