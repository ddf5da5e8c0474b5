"""What a tile of a group reads, computes and writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box, ceil_div, dense_strides, offset_of, sizes
from ..layers import launches_for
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

    @property
    def launches(self) -> list[Launch]:
        return launches_for(self.op, self.box, [view.strides for view in self.views])


class Tiles:
    """A group, given the tensors that stay in L1."""

    def __init__(
        self,
        members: Sequence[npu.ComputeOp],
        frames: Mapping[SSAValue, Frame],
        output: SSAValue | None = None,
    ):
        """`output` is the result as it is known outside the group."""
        self.result, self.shape = members[-1].output, shape_of(members[-1].output)
        self.resident: dict[SSAValue, View] = {}
        """The values that lie whole in L1."""
        self.ops: list[npu.ComputeOp] = []
        if output and (frame := frames.get(output)):
            self.resident[self.result] = _inside(output, frame)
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
        used = dict.fromkeys(value for op in self.ops for value in op.operands)
        self.loaded = [v for v in used if v not in self.resident and v not in computed]
        self.stored = [] if self.result in self.resident else [self.result]
        self.scratch = computed[:-1]

    def boxes(self, tile: Shape, channels_outer: bool) -> Iterator[Box]:
        *spans, channels = (
            [range(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self.shape, tile, strict=True)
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
            granule, size = op.granule, shape_of(op.output)[-1]
            stop = min(ceil_div(last.stop, granule) * granule, size)
            regions[op.output] = *spans, range(last.start // granule * granule, stop)
            for value, needed in zip(
                op.operands, op.operand_boxes(regions[op.output]), strict=True
            ):
                if all(needed):
                    regions[value] = tuple(map(_hull, needed, regions.get(value, needed)))
        return regions

    def stages(self, regions: Mapping[SSAValue, Box]) -> Iterator[Stage]:
        def view(value: SSAValue, box: Box) -> View:
            if (whole := self.resident.get(value)) is not None:
                return View(
                    whole.owner, whole.offset + offset_of(box, whole.strides), whole.strides
                )
            region = regions.get(value, box)
            strides = dense_strides(sizes(region))
            return View(value, offset_of(box, strides) - offset_of(region, strides), strides)

        for op in self.ops:
            if (box := regions.get(op.output)) is not None:
                views = map(view, (*op.operands, op.output), (*op.operand_boxes(box), box))
                yield Stage(op, box, list(views))


def is_constant(value: SSAValue) -> bool:
    return isinstance(npu.root_of(value).owner, npu.ConstantOp)


def _inside(tensor: SSAValue, frame: Frame) -> View:
    return View(tensor, offset_of(frame.inside, frame.strides), frame.strides)


def _hull(a: range, b: range) -> range:
    return range(min(a.start, b.start), max(a.stop, b.stop))
