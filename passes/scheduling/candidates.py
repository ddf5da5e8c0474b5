"""The ways to tile one group, with their memory and their estimated cycles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import Array, Shape, shape_of
from ...dialects.npu.regions import Box, ceil_div, dense_strides, sizes
from ..kernels.kernel import Kernel
from ..layers.launches import total_cycles
from . import costs
from .placement import l1_bytes
from .tiles import Tiles, is_constant, row_axis, with_rows

_TILE_CYCLES = 250
"""A first guess at what one more tile costs each op, in launches and idle cores."""
_TRAFFIC_CYCLES = 1 / 64
"""For each byte moved, even in the shadow of a kernel: it holds up banks."""
_BACKLOG = GAP8.dma_bytes_per_cycle / GAP8.bus_bytes_per_cycle
"""Cold code after a load waits for the bus, which stays booked so many times as long."""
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
    kernels: frozenset[Kernel]
    cold_cycles: float
    """What it costs to fetch those."""

    def saving(self, before: "Choice", prefetch: bool) -> float:
        """The cycles that it takes less after another."""
        is_warm = self.kernels <= before.kernels
        early = min(self.constant_cycles * (1 if is_warm else _BACKLOG), before.last_cycles)
        return self.cold_cycles * is_warm + early * prefetch


def _tile_sizes(size: int, granule: int) -> list[int]:
    granules = ceil_div(size, granule)
    counts = {ceil_div(granules, parts) for parts in _DIVISIONS}
    # Multiples of the number of cores share evenly.
    counts |= {ceil_div(n, GAP8.cores) * GAP8.cores for n in counts if n > GAP8.cores // 2}
    counts |= {1 << bits for bits in range(granules.bit_length())}
    return sorted({min(count * granule, size) for count in counts}, reverse=True)


@cache
def _tile_shapes(shape: Shape, granule: int) -> Array:
    """One leading axis is cut, and those before it go one by one. The last axis is cut freely."""
    *leading, channels = shape
    fronts = {tuple(leading)} | {
        (*[1] * axis, size, *leading[axis + 1 :])
        for axis in range(len(leading))
        for size in _tile_sizes(leading[axis], 1)
    }
    lasts = _tile_sizes(channels, granule)
    return np.array([(*front, size) for front in sorted(fronts, reverse=True) for size in lasts])


def _transfer_cycles(extents: Array, shape: Shape, is_load: bool) -> Array:
    """Of a box of each of these extents."""
    cut = (extents < shape) | (np.arange(len(shape)) == 0)
    innermost = len(shape) - 1 - np.argmax(cut[:, ::-1], axis=1)
    row = np.where(np.arange(len(shape)) >= innermost[:, None], extents, 1).prod(axis=1)
    # A transfer has one stride, so a box that is cut along two inner axes takes several.
    pieces = np.where(cut[:, 1:].sum(axis=1) > 1, extents[:, :-2].prod(axis=1), 1)
    rows = extents.prod(axis=1) / row
    return pieces * (costs.TRANSFER + costs.WAIT) + rows * costs.row(row, is_load)


def least_memory(members: Sequence[npu.ComputeOp]) -> int:
    """Of L1, for a group's smallest tile."""
    return int(Candidates(Tiles(members, {})).memory.min())


class Candidates:
    """Arrays have an element for each tile shape, order and buffering. Cycles are of one stripe."""

    def __init__(self, tiles: Tiles, stripe: int | None = None, far: Collection[SSAValue] = ()):
        """
        Each transfer of a `far` tensor goes over the HyperBus. A constant's first pass comes early.
        """
        self.tiles, self.far = tiles, far
        rows = tiles.shape[row_axis(tiles.shape)]
        stripe = min(stripe or rows, rows)
        self.stripes = rows / stripe
        self.box = with_rows(tiles.shape, range((rows - stripe) // 2, (rows + stripe) // 2))

        shapes = _tile_shapes(sizes(self.box), tiles.granule)
        counts = -(-np.array(sizes(self.box)) // shapes)
        several, both = counts.prod(axis=1) > 1, (counts[:, -1] > 1) & (counts[:, :-1] > 1).any(1)
        kinds = [np.ones_like(both), both, several, both]
        self.shapes, self.counts = (
            np.vstack([x[kind] for kind in kinds]) for x in (shapes, counts)
        )
        self.outer, self.double = (
            np.repeat(flags, np.sum(kinds, axis=1)).astype(bool)
            for flags in ([0, 1, 0, 1], [0, 0, 1, 1])
        )
        self.steps = self.counts.prod(axis=1)

        self.memory, self.constant_bytes = np.zeros((2, len(self.shapes)), np.int64)
        self.fixed, self.external = np.zeros((2, len(self.shapes)))
        self.first_loads, self.constant_cycles = np.zeros((2, len(self.shapes)))
        self.transfers = np.zeros((2, len(self.shapes)))
        """The cycles of loads and of stores, without the first and the last, which are `fixed`."""
        self._extents, self._follows = self._reach()
        for value in *tiles.loaded, *tiles.stored:
            self._add_transfers(value)
        for value in tiles.scratch:
            self.memory += l1_bytes(self._extents[value].prod(axis=1))

        self._kernels = cache(self._estimate_kernels)
        self.choice = cache(self._choice)

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self._guess(), kind="stable")

    def fitting(self, budget: float) -> Array:
        """The indices of those within a budget, the most promising first."""
        return self._order[self.memory[self._order] <= budget]

    def _choice(self, index: int) -> Choice:
        tile, outer = tuple(self.shapes[index].tolist()), bool(self.outer[index])
        kernels, used = self._kernels(tile, outer)
        code = sum(kernel.code_bytes for kernel in used)
        return Choice(
            tile,
            outer,
            bool(self.double[index]),
            int(self.memory[index]),
            float(self._total(kernels, code, index)),
            int(self.constant_bytes[index]),
            self.constant_cycles[index],
            kernels / self.steps[index],
            used,
            code * costs.COLD_BYTE + self.first_loads[index] * (_BACKLOG - 1),
        )

    def _reach(self) -> tuple[dict[SSAValue, Array], dict[SSAValue, set[int]]]:
        """For each value, the largest box that a tile needs, and the tile's axes that move it."""
        extents: dict[SSAValue, Array] = {self.tiles.result: self.shapes}
        follows: dict[SSAValue, list[set[int]]] = {}
        follows[self.tiles.result] = [{axis} for axis in range(len(self.tiles.shape))]
        for op in reversed(self.tiles.ops):
            own, moves = extents[op.output].copy(), follows[op.output]
            granule = self.tiles.granules[op]
            own[:, -1] = np.minimum(-(-own[:, -1] // granule) * granule, shape_of(op.output)[-1])
            extents[op.output] = own
            for value, reaches in zip(op.operands, self.tiles.reaches[op], strict=True):
                needed = np.tile(shape_of(value), (len(own), 1))
                for axis, r in enumerate(reaches):
                    if r.axis is not None:
                        needed[:, axis] = np.minimum(needed[:, axis], r.longest(own[:, r.axis]))
                extents[value] = np.maximum(needed, extents.get(value, 0))
                axes = [set[int]() if r.axis is None else moves[r.axis] for r in reaches]
                follows[value] = [
                    a | b for a, b in zip(axes, follows.get(value, axes), strict=True)
                ]
        return extents, {value: set[int]().union(*axes) for value, axes in follows.items()}

    def _moves(self, value: SSAValue) -> Array:
        """A value moves in every iteration of the innermost loop that changes its box."""
        follows = np.array([axis in self._follows[value] for axis in range(len(self.box))])
        counts, changes = (
            np.where(self.outer[:, None], np.roll(x, 1, 1), x)
            for x in (self.counts, follows & (self.counts > 1))
        )
        return np.where(changes, counts.cumprod(axis=1), 1).max(axis=1)

    def _add_transfers(self, value: SSAValue) -> None:
        extents, moves, shape = self._extents[value], self._moves(value), shape_of(value)
        is_load, size = value is not self.tiles.result, extents.prod(axis=1)
        cycles = _transfer_cycles(extents, shape, is_load)
        room = l1_bytes(self._extents[self.tiles.owner(value)].prod(axis=1))
        self.memory += room * (1 + (self.double & (moves > 1)))
        self.transfers[int(is_load)] += (moves - 1) * cycles
        self.fixed += cycles * _BACKLOG**is_load + moves * size * _TRAFFIC_CYCLES
        self.first_loads += cycles * is_load
        self.fixed += self.double * (moves - 1) * (costs.TRANSFER + costs.WAIT)
        if is_constant(value):
            self.constant_bytes += room
            self.constant_cycles += cycles
        if npu.root_of(value) in self.far:
            # The HyperBus takes all from the first byte to the last. A store reads the gaps first.
            hull = (extents - 1) @ np.array(dense_strides(shape)) + 1
            first_pass = prod(shape) / self.stripes * is_constant(value)
            self.external -= np.minimum(first_pass, moves * hull) * costs.EXTERNAL_BYTE
            self.external += (
                moves * hull * (1 + (not is_load) * (hull > size)) * costs.EXTERNAL_BYTE
            )

    def _guess(self) -> Array:
        """From the stripe as one tile, with each op's cycles scaled by how much it recomputes."""
        kernels, code = np.zeros(len(self.shapes)), 0
        covered = self.steps * self.shapes.prod(axis=1) / prod(sizes(self.box))
        for stage in self.tiles.stages(self.tiles.regions(self.box)):
            launches, moves = stage.launches, self._moves(stage.op.output)
            work = moves * self._extents[stage.op.output].prod(axis=1) / prod(sizes(stage.box))
            kernels += total_cycles(launches) * np.maximum(work / covered, 1)
            kernels += moves * _TILE_CYCLES * (stage.inside is None)
            code += sum(launch.kernel.code_bytes for launch in launches)
        return self._total(kernels, code, slice(None))

    def _total(self, kernels: Array | float, code: int, index: int | slice) -> Array:
        steps, transfers = self.steps[index], self.transfers[:, index]
        # What doesn't fit the cache comes again for each tile, and waits behind its loads.
        evicted = min(max(code / costs.CACHED_BYTES - 1, 0) * 2, 1)
        kernels = kernels + evicted * ((steps - 1) * code * costs.COLD_BYTE + transfers[1])
        longer = transfers.max(axis=0)
        overlapped: Array = np.maximum(kernels, longer) + np.minimum(kernels, longer) / steps / 2
        serial: Array = transfers.sum(axis=0) + kernels
        busy = np.where(self.double[index], overlapped, serial)
        external = self.external[index]
        busy = np.maximum(busy, external) + np.minimum(busy, external) / 4
        return (busy + self.fixed[index] + code * costs.COLD_BYTE) * self.stripes

    def _estimate_kernels(
        self, tile: Shape, channels_outer: bool
    ) -> tuple[float, frozenset[Kernel]]:
        """
        The cycles and the kernels, from one tile of each shape: a full one from the middle,
        and the remainders.
        """
        kinds: list[list[tuple[range, int]]] = []
        for span, step in zip(self.box, tile, strict=True):
            full, middle = len(span) // step, (len(span) // step - 1) // 2 * step
            parts = (span[middle : middle + step], full), (span[full * step :], 1)
            kinds.append([(part, times) for part, times in parts if part])
        cycles, kernels = 0.0, set[Kernel]()
        for kind in product(*kinds):
            box: Box = tuple(span for span, _ in kind)
            for stage in self.tiles.stages(self.tiles.regions(box)):
                launches, times = stage.launches, prod(times for _, times in kind)
                if not channels_outer and len(box) - 1 not in self._follows[stage.op.output]:
                    # It runs once for all channels.
                    times *= (kind[-1] == kinds[-1][0]) / kind[-1][1]
                cycles += times * (costs.BARRIER * bool(launches) + total_cycles(launches))
                kernels.update(launch.kernel for launch in launches)
        return cycles, frozenset(kernels)
