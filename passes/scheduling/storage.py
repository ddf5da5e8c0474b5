"""The order in which groups run their stripes, and the buffers that they need for how long."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import prod

from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import shape_of
from ...dialects.npu.regions import Box, sizes
from .frames import Frame
from .placement import Buffer, l1_bytes
from .plans import Plan, bands, is_result, lifetimes, only_computed_with
from .tiles import Tiles, is_constant, row_axis, with_rows


@dataclass(frozen=True)
class Step:
    """A stripe of a group."""

    plan: Plan
    tiles: Tiles
    rows: range
    regions: list[dict[SSAValue, Box]]
    """Of each tile, in order."""
    rings: dict[SSAValue, list[Buffer]] = field(default_factory=dict[SSAValue, list[Buffer]])
    """The buffers that the tiles of a value take in turn."""

    def rows_read(self) -> Iterator[tuple[SSAValue, range]]:
        """For each tensor from outside."""
        for value, box in self.tiles.regions(with_rows(self.tiles.shape, self.rows)).items():
            resident = self.tiles.resident.get(value)
            root = resident.owner if resident else npu.root_of(value)
            if root in self.plan.inputs:
                axis = row_axis(shape := shape_of(root))
                rows = range(shape[axis])
                if value is root:
                    rows = box[axis]
                elif isinstance(value.owner, npu.PadOp):
                    rows = value.owner.operand_boxes(box)[0][axis]
                yield root, rows


def donors(plan: Plan) -> list[SSAValue]:
    """
    The tensors that a group may overwrite with its result if nothing needs them afterwards: each
    element is read only for the result's element in its place.
    """
    *earlier, last = plan.members
    return [
        value
        for value in last.operands[: 1 if isinstance(last, npu.LookUpOp) else 2]
        if isinstance(last, npu.AddOp | npu.TableAddOp | npu.MulOp | npu.ExtremeOp | npu.LookUpOp)
        and isinstance(value.owner, npu.ComputeOp)
        and value in plan.inputs
        and shape_of(value) == shape_of(plan.output)
        and only_computed_with(value)
        and not any(value in op.operands for op in earlier)
        and not is_result(plan.output)
    ]


class Storage:
    def __init__(self, plans: Sequence[Plan]):
        self.plans = plans
        in_l1 = [plan.output for plan in plans if plan.home is npu.Memory.L1]
        self.frames: dict[SSAValue, Frame] = {tensor: Frame.of(tensor) for tensor in in_l1}
        self.steps: list[Step] = []
        for band in bands(plans):
            self._run_band(plans[band.start : band.stop])
        for index, step in enumerate(self.steps):
            self._add_rings(index, step)
        self.segments: dict[SSAValue, list[tuple[int, Buffer]]] = {}
        """For each group's result, its buffers with their first rows. Most have one."""
        self._add_tensors(plans)

    @property
    def buffers(self) -> list[Buffer]:
        """In the order of their allocation."""
        tensors = dict.fromkeys(buffer for own in self.segments.values() for _, buffer in own)
        rings = [buffer for step in self.steps for ring in step.rings.values() for buffer in ring]
        return sorted([*tensors, *rings], key=lambda buffer: buffer.first)

    def pieces(self, tensor: SSAValue, rows: range) -> Iterator[tuple[Buffer, int, range]]:
        """Each buffer that holds some of these rows, with its first row and those rows."""
        segments = self.segments[tensor]
        index = bisect_right(segments, rows.start, key=lambda segment: segment[0]) - 1
        while rows:
            (first, buffer), index = segments[index], index + 1
            count = segments[index][0] - rows.start if index < len(segments) else len(rows)
            yield buffer, first, rows[:count]
            rows = rows[count:]

    def _run_band(self, band: Sequence[Plan]) -> None:
        makers = {plan.output: (plan, Tiles(plan.members, self.frames)) for plan in band}
        done = dict.fromkeys(makers, 0)

        def advance(tensor: SSAValue, stop: int) -> None:
            plan, tiles = makers[tensor]
            while (left := stop - done[tensor]) > 0:
                # On demand the short stripe comes first, so that the others end where needed.
                stripe = plan.stripe or left
                count = (left - 1) % stripe + 1 if plan.on_demand else min(left, stripe)
                rows = range(done[tensor], done[tensor] + count)
                boxes = tiles.boxes(with_rows(tiles.shape, rows), plan.tile, plan.channels_outer)
                step = Step(plan, tiles, rows, list(map(tiles.regions, boxes)))
                for source, needed in sorted(
                    ((x, needed) for x, needed in step.rows_read() if x in makers),
                    key=lambda pair: -list(makers).index(pair[0]),
                ):
                    advance(source, needed.stop)
                self.steps.append(step)
                done[tensor] = rows.stop

        for tensor in reversed(makers):
            advance(tensor, _rows(tensor))

    def _add_rings(self, index: int, step: Step) -> None:
        plan, tiles = step.plan, step.tiles
        for value in *tiles.loaded, *tiles.scratch, *tiles.stored:
            owner = tiles.owner(value)
            boxes = [box for box, _ in groupby(r[owner] for r in step.regions if owner in r)]
            size = l1_bytes(max((prod(sizes(box)) for box in boxes), default=0))
            early = index > 0 and plan.prefetch and is_constant(value)
            step.rings[owner] = [Buffer(npu.Memory.L1, size, index - early, index)]
            if plan.double_buffer and len(boxes) > 1 and value not in tiles.scratch:
                step.rings[owner].append(Buffer(npu.Memory.L1, size, index, index))

    def _add_tensors(self, plans: Sequence[Plan]) -> None:
        uses = defaultdict[SSAValue, list[tuple[int, range]]](list)
        """The steps that write or read a tensor, each with the rows."""
        for index, step in enumerate(self.steps):
            for tensor, rows in (step.plan.output, step.rows), *step.rows_read():
                uses[tensor].append((index, rows))
        spans = lifetimes(plans)
        shared: dict[SSAValue, list[SSAValue]] = {}
        for band in bands(plans):
            for plan in plans[band.start : band.stop]:
                tensor = plan.output
                is_inner = plan.on_demand and spans[tensor] == band and only_computed_with(tensor)
                if is_inner and plan.home is npu.Memory.L2:
                    self.segments[tensor] = list(_segments(tensor, uses[tensor]))
                    continue
                size = prod(shape_of(tensor))
                size = l1_bytes(frame.size) if (frame := self.frames.get(tensor)) else size
                buffer = Buffer(plan.home, size, uses[tensor][0][0], uses[tensor][-1][0])
                shared[tensor] = [tensor]
                if len(band) == 1 and (donor := self._donor(plan, buffer, shared)):
                    buffer = replace(self.segments[donor][0][1], last=buffer.last)
                    shared[tensor] += shared[donor]
                self.segments |= {sharer: [(0, buffer)] for sharer in shared[tensor]}

    def _donor(self, plan: Plan, own: Buffer, whole: Mapping[SSAValue, object]) -> SSAValue | None:
        for donor in donors(plan):
            buffer = self.segments[donor][0][1]
            if donor in whole and self.steps[buffer.last].plan is plan:
                frames = self.frames.get(donor), self.frames.get(plan.output)
                if buffer.memory is own.memory is not npu.Memory.RAM and Frame.alike(*frames):
                    return donor
        return None


def _rows(tensor: SSAValue) -> int:
    return (shape := shape_of(tensor))[row_axis(shape)]


def _segments(tensor: SSAValue, uses: Sequence[tuple[int, range]]) -> Iterator[tuple[int, Buffer]]:
    """Rows share a buffer if they are made in one step, and last read in one."""
    lives: dict[int, tuple[int, int]] = {}
    for index, rows in uses:
        lives |= {row: (lives.get(row, (index,))[0], index) for row in rows}
    for life, run in groupby(range(_rows(tensor)), lives.__getitem__):
        rows = list(run)
        size = len(rows) * prod(shape_of(tensor)) // _rows(tensor)
        yield rows[0], Buffer(npu.Memory.L2, size, *life)
