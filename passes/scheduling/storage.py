"""The buffers that scheduled groups need, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import prod
from typing import TypeVar

from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Array, shape_of
from ...dialects.npu.regions import Box, sizes
from .frames import Frame
from .tiles import Tiles, is_constant

_Size = TypeVar("_Size", int, Array)


def l1_bytes(size: _Size) -> _Size:
    """Whole words, with room for a load of a word at the last byte."""
    return (size + 6) // 4 * 4


@dataclass(frozen=True, eq=False)
class Buffer:
    """It lives from the start of step `first` to the end of step `last`."""

    memory: npu.Memory
    size: int
    first: int
    last: int


def lifetimes(groups: Sequence[npu.GroupOp]) -> dict[SSAValue, range]:
    """For each group's result, the groups from its own to its last consumer."""
    result: dict[SSAValue, range] = {}
    for index, group in enumerate(groups):
        result[group.output] = range(index, index + 1)
        for op in group.members:
            for root in map(npu.root_of, op.operands):
                if root in result:
                    result[root] = range(result[root].start, index + 1)
    return result


@dataclass(frozen=True)
class GroupStorage:
    op: npu.GroupOp
    tiles: Tiles
    steps: list[dict[SSAValue, Box]]
    """The regions of each tile, in order."""
    rings: dict[SSAValue, list[Buffer]]
    """The buffers that the tiles of a value take in turn."""


class Storage:
    """Steps are groups."""

    def __init__(self, groups: Sequence[npu.GroupOp]):
        in_l1 = [group.output for group in groups if group.home.data is npu.Memory.L1]
        self.frames: dict[SSAValue, Frame] = {tensor: Frame.of(tensor) for tensor in in_l1}
        self.tensors: dict[SSAValue, Buffer] = {}
        self.groups: list[GroupStorage] = []
        for tensor, span in lifetimes(groups).items():
            if frame := self.frames.get(tensor):
                buffer = Buffer(npu.Memory.L1, l1_bytes(frame.size), span[0], span[-1])
            else:
                buffer = Buffer(npu.Memory.L2, prod(shape_of(tensor)), span[0], span[-1])
            self.tensors[tensor] = buffer
        for index, group in enumerate(groups):
            self.groups.append(self._group_storage(index, group))

    @property
    def buffers(self) -> list[Buffer]:
        """In the order of their allocation."""
        rings = [buffer for g in self.groups for ring in g.rings.values() for buffer in ring]
        return sorted([*self.tensors.values(), *rings], key=lambda buffer: buffer.first)

    def _group_storage(self, index: int, group: npu.GroupOp) -> GroupStorage:
        tiles = Tiles(group.members, self.frames, group.output)
        boxes = tiles.boxes(group.tile.get_values(), group.channels_outer is not None)
        steps = list(map(tiles.regions, boxes))
        rings: dict[SSAValue, list[Buffer]] = {}
        for value in *tiles.loaded, *tiles.scratch, *tiles.stored:
            regions = [region for region, _ in groupby(s[value] for s in steps if value in s)]
            size = l1_bytes(max((prod(sizes(region)) for region in regions), default=0))
            early = index > 0 and group.prefetch is not None and is_constant(value)
            rings[value] = [Buffer(npu.Memory.L1, size, index - early, index)]
            if group.double_buffer is not None and len(regions) > 1 and value not in tiles.scratch:
                rings[value].append(Buffer(npu.Memory.L1, size, index, index))
        return GroupStorage(group, tiles, steps, rings)
