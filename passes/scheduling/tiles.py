"""What a tile of a group reads, computes and writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import lcm

from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, ceil_div, dense_strides, offset_of, sizes, whole
from ..layers import launches_for
from ..layers.copies import fill_around
from ..layers.launches import Launch
from .frames import Frame


@dataclass(frozen=True)
class View:
    """Where a box of a tensor lies in the L1 buffer of `owner`."""

    owner: SSAValue
    offset: int
    strides: Shape


@dataclass(frozen=True)
class Stage:
    """One op's part in a tile."""

    op: npu.ComputeOp
    box: Box
    views: list[View]
    """Of the operands, and then of the result."""
    inside: Box | None = None
    """Of a pad whose input is in place already: where, within the box."""

    @property
    def launches(self) -> list[Launch]:
        strides = [view.strides for view in self.views]
        if self.inside is None or not isinstance(self.op, npu.PadOp):
            return launches_for(self.op, self.box, strides)
        fills = fill_around(sizes(self.box), strides[1], self.inside, self.op.value.value.data)
        return [replace(launch, operands=(1,)) for launch in fills]


def row_axis(shape: Shape) -> int:
    """The first that has several elements. Its slices are adjacent bytes."""
    return next((axis for axis, size in enumerate(shape) if size > 1), 0)


def with_rows(shape: Shape, rows: range) -> Box:
    axis, box = row_axis(shape), whole(shape)
    return *box[:axis], rows, *box[axis + 1 :]


def is_constant(value: SSAValue) -> bool:
    return isinstance(npu.root_of(value).owner, npu.ConstantOp)


class Tiles:
    """A group, given the tensors that stay in L1."""

    def __init__(self, members: Sequence[npu.ComputeOp], frames: Mapping[SSAValue, Frame]):
        self.result, self.shape = members[-1].output, shape_of(members[-1].output)
        self.resident: dict[SSAValue, View] = {}
        """The values that lie whole in L1."""
        self.ops: list[npu.ComputeOp] = []
        if frame := frames.get(self.result):
            self.resident[self.result] = _inside(self.result, frame)
        for op in members:
            for value in op.operands:
                if (frame := frames.get(root := npu.root_of(value))) is not None:
                    reshaped = View(root, npu.locate(value)[1], dense_strides(shape_of(value)))
                    self.resident[value] = _inside(root, frame) if value is root else reshaped
            if isinstance(op, npu.PadOp) and (frame := frames.get(op.input)) and op in frame.pads:
                view = self.resident[op.input]
                border = sum(
                    pair[0] * step for pair, step in zip(op.pairs, view.strides, strict=True)
                )
                self.resident[op.output] = View(view.owner, view.offset - border, view.strides)
            else:
                self.ops.append(op)

        computed = [op.output for op in self.ops]
        used = [value for op in self.ops for value in op.operands]
        self.loaded = [v for v in dict.fromkeys(used) if v not in (*self.resident, *computed)]
        self.stored = [] if self.result in self.resident else [self.result]
        self.padded = {
            op.input: op
            for op in self.ops[:-1]
            if isinstance(op, npu.PadOp) and used.count(op.input) == 1 and self._takes_input(op)
        }
        """The values that go straight into the buffer of their pad."""
        filled = list(map(self.owner, self.loaded))
        self.scratch = [v for v in computed[:-1] if v not in (*self.padded, *filled)]
        self.reaches = {op: op.reaches() for op in self.ops}
        self.granules = {op: op.granule for op in self.ops}
        for value, pad in self.padded.items():
            if isinstance(value.owner, npu.ComputeOp):
                self.granules[pad] = self.granules.get(value.owner, 1)
        self._shapes = {value: shape_of(value) for value in (*used, *computed)}

    @property
    def granule(self) -> int:
        """Of a tile's last size, such that no op computes channels for nothing."""
        following = [op for op in self.ops if shape_of(op.output)[-1] == self.shape[-1]]
        cut = self.regions((*whole(self.shape[:-1]), range(1)))
        granules = (
            self.granules[op]
            for op in following
            if len(cut.get(op.output, [()])[-1]) < self.shape[-1]
        )
        return lcm(self.ops[-1].granule, *granules)

    def owner(self, value: SSAValue) -> SSAValue:
        """Whose buffer holds its tiles."""
        return pad.output if (pad := self.padded.get(value)) else value

    def boxes(self, box: Box, tile: Shape, channels_outer: bool) -> Iterator[Box]:
        *spans, channels = (
            [span[start : start + step] for start in range(0, len(span), step)]
            for span, step in zip(box, tile, strict=True)
        )
        if channels_outer:
            return ((*rest, first) for first, *rest in product(channels, *spans))
        return product(*spans, channels)

    def regions(self, box: Box) -> dict[SSAValue, Box]:
        """The box of each value of which a tile needs anything."""
        regions: dict[SSAValue, Box] = {self.result: box}
        for op in reversed(self.ops):
            if op.output not in regions:
                continue
            *spans, last = regions[op.output]
            granule, size = self.granules[op], self._shapes[op.output][-1]
            stop = min(ceil_div(last.stop, granule) * granule, size)
            regions[op.output] = own = *spans, range(last.start // granule * granule, stop)
            for value, needed in zip(op.operands, self._operand_boxes(op, own), strict=True):
                if all(needed):
                    regions[value] = tuple(map(_hull, needed, regions.get(value, needed)))
        return regions

    def view(self, regions: Mapping[SSAValue, Box], value: SSAValue, box: Box) -> View:
        if (whole := self.resident.get(value)) is not None:
            return View(whole.owner, whole.offset + offset_of(box, whole.strides), whole.strides)
        if pad := self.padded.get(value):
            value, box = pad.output, _shifted(box, [before for before, _ in pad.pairs])
        region = regions.get(value, box)
        strides = dense_strides(sizes(region))
        return View(value, offset_of(box, strides) - offset_of(region, strides), strides)

    def stages(self, regions: Mapping[SSAValue, Box]) -> Iterator[Stage]:
        for op in self.ops:
            if (box := regions.get(op.output)) is not None:
                boxes = *self._operand_boxes(op, box), box
                pairs = zip((*op.operands, op.output), boxes, strict=True)
                inside = None
                if pad := self.padded.get(op.operands[0]):
                    corner = zip(pad.pairs, box, strict=True)
                    inside = _shifted(boxes[0], [pair[0] - span.start for pair, span in corner])
                yield Stage(op, box, [self.view(regions, *pair) for pair in pairs], inside)

    def _operand_boxes(self, op: npu.ComputeOp, box: Box) -> list[Box]:
        return [
            tuple(r.span(box, size) for r, size in zip(axes, self._shapes[value], strict=True))
            for value, axes in zip(op.operands, self.reaches[op], strict=True)
        ]

    def _takes_input(self, pad: npu.PadOp) -> bool:
        """A kernel writes with any strides, but the DMA only adjacent bytes."""
        if pad.input in self.loaded:
            return not any(map(any, pad.pairs[row_axis(shape_of(pad.output)) + 1 :]))
        is_computed = pad.input not in self.resident and not isinstance(pad.input.owner, npu.PadOp)
        return is_computed and not any(pad.pairs[-1])


def _inside(tensor: SSAValue, frame: Frame) -> View:
    return View(tensor, offset_of(frame.inside, frame.strides), frame.strides)


def _hull(a: range, b: range) -> range:
    return range(min(a.start, b.start), max(a.stop, b.stop))


def _shifted(box: Box, distances: Sequence[int]) -> Box:
    return tuple(range(s.start + by, s.stop + by) for s, by in zip(box, distances, strict=True))
