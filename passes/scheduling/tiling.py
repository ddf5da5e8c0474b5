"""The pass from scheduled groups to commands on buffers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from math import prod

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import npu
from ...dialects.attributes import integer, ints, shape_of
from ...dialects.network import functions
from ...dialects.npu.regions import Box, dense_strides, offset_of, sizes
from ...errors import GapforgeError
from ..kernels.declarations import declare
from ..layers.copies import fill_around
from ..layers.launches import as_runs
from .commands import Call, Commands, Kernels
from .placement import Buffer
from .plans import Plan
from .storage import Step, Storage
from .tiles import Stage, row_axis


@dataclass(frozen=True)
class TilePass(ModulePass):
    """
    Turns each `npu.group` into its tiles' transfers, launches, waits and barriers, and declares
    the kernels that they need. Equal kernels are declared once.
    """

    name = "npu-tile"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = Kernels()
        for function in functions(op):
            if any(isinstance(child, npu.ComputeOp) for child in function.body.ops):
                raise GapforgeError(f"{self.name} needs the groups that npu-schedule forms")
            if groups := [child for child in function.body.ops if isinstance(child, npu.GroupOp)]:
                _Tiler(function, list(map(Plan.unwrap, groups)), kernels).run()
        for kernel, symbol in kernels.symbols.items():
            op.body.block.add_op(declare(symbol, kernel))


@dataclass(frozen=True)
class _Tile:
    """With the buffer that holds each value's region."""

    step: Step
    regions: dict[SSAValue, Box]
    buffers: dict[SSAValue, Buffer]
    changed: list[SSAValue]
    """The owners of the buffers whose regions differ from the tile before."""

    @property
    def loads(self) -> list[SSAValue]:
        tiles = self.step.tiles
        return [v for v in tiles.loaded if v in self.regions and tiles.owner(v) in self.changed]

    def buffer(self, value: SSAValue) -> Buffer:
        return self.buffers[self.step.tiles.owner(value)]

    @property
    def stages(self) -> list[Stage]:
        """Without those whose results are still there."""
        stages = self.step.tiles.stages(self.regions)
        return [
            s for s in stages if (x := s.views[-1].owner) in self.changed or x not in self.buffers
        ]


def _tiles(step: Step) -> Iterator[_Tile]:
    rings = {value: cycle(ring) for value, ring in step.rings.items()}
    held: dict[SSAValue, Box] = {}
    buffers = {value: ring[0] for value, ring in step.rings.items()}
    for regions in step.regions:
        changed = [v for v in rings if v in regions and held.get(v) != regions[v]]
        buffers = buffers | {value: next(rings[value]) for value in changed}
        held |= regions
        yield _Tile(step, regions, buffers, changed)


def _ends_its_layer(op: npu.ComputeOp) -> bool:
    pending: list[SSAValue] = [op.output]
    while pending:
        for user in (use.operation for use in pending.pop().uses):
            if isinstance(user, npu.ComputeOp) and user.layer == op.layer:
                return False
            if isinstance(user, npu.ReshapeOp | npu.PartOp):
                pending.append(user.output)
    return True


class _Tiler:
    def __init__(self, function: FuncOp, plans: list[Plan], kernels: Kernels):
        self.old = [op for op in function.body.ops if op.dialect_name() == "npu"]
        self.storage = Storage(plans)
        self.builder = Builder(InsertPoint.after(self.old[-1]))
        self.commands = Commands(self.builder, kernels)
        self.allocated: dict[Buffer, SSAValue] = {}
        self.outside: dict[SSAValue, SSAValue] = {}
        """The buffers of ports and constants."""
        self.borders: dict[SSAValue, object] = {}
        """What each buffer was last padded for."""
        self._ends_its_layer = cache(_ends_its_layer)

    def run(self) -> None:
        for op in self.old:
            if isinstance(op, npu.PortOp | npu.ConstantOp):
                memory = npu.Memory.RAM if "in_ram" in op.properties else npu.Memory.L2
                type = npu.buffer_type(prod(shape_of(op.output)), memory)
                kept = {name: value for name, value in op.properties.items() if name != "in_ram"}
                new = op.create(operands=op.operands, result_types=[type], properties=kept)
                self.outside[op.output] = self.builder.insert(new).output

        results = {
            op: self.storage.segments[npu.root_of(op.input)][0][1]
            for op in self.old
            if isinstance(op, npu.ResultOp)
        }
        for op in self.old:
            if isinstance(op, npu.KeepOp):
                self.allocated[self.storage.segments[op.input][0][1]] = self.outside[op.state]
        starting, ending = (defaultdict[int, list[Buffer]](list) for _ in range(2))
        for buffer in [buffer for buffer in self.storage.buffers if buffer not in self.allocated]:
            starting[buffer.first].append(buffer)
            ending[buffer.last] += [buffer] * (buffer not in results.values())

        steps = [list(_tiles(step)) for step in self.storage.steps]
        for index, (tiles, after) in enumerate(zip(steps, [*steps[1:], []], strict=True)):
            for buffer in starting[index]:
                new = npu.AllocOp(buffer.size, buffer.memory)
                self.allocated[buffer] = self.builder.insert(new).output
            self._run_step(index, tiles, after[0] if after else None)
            self.commands.free([self.allocated[buffer] for buffer in ending[index]])
        self.commands.barrier()

        for op, buffer in results.items():
            new = npu.ResultOp(self.allocated[buffer], op.output.type)
            op.output.replace_all_uses_with(self.builder.insert(new).output)
        for op in reversed(self.old):
            Rewriter.erase_op(op)

    def _run_step(self, index: int, tiles: list[_Tile], after: _Tile | None) -> None:
        overlaps = tiles[0].step.plan.double_buffer
        early = [v for v in after.loads if after.buffer(v).first == index] if after else []
        first = [v for v in tiles[0].loads if tiles[0].buffer(v).first == index]
        for before, tile, following in zip([None, *tiles], tiles, [*tiles[1:], None], strict=False):
            calls = [call for stage in tile.stages for call in self._calls(tile, stage)]
            if not before:
                self.commands.rehearse(calls, loads := self._loads(tile, first))
                self.commands.start(loads)
            stores = self._stores(before) if before else []
            loads = self._loads(following, following.loads) if following and overlaps else []
            if not overlaps and before:
                self.commands.start(stores)
                self.commands.start(self._loads(tile, tile.loads))
            if after and not following:
                loads = self._loads(after, early)
            if not before and tile.step.rows.start == 0:
                calls += self._frame_calls(tile.step.plan)
            self.commands.compute(calls, [*stores * overlaps, *loads])

        self.commands.start(self._stores(tiles[-1]))
        if after:
            self.commands.wait([self.allocated[after.buffer(value)] for value in early])

    def _in_l1(self, tile: _Tile, owner: SSAValue) -> SSAValue:
        return self.allocated[tile.buffers.get(owner) or self.storage.segments[owner][0][1]]

    def _loads(self, tile: _Tile, values: list[SSAValue]) -> list[npu.TransferOp]:
        return [op for value in values for op in self._transfers(npu.LoadOp, tile, value)]

    def _stores(self, tile: _Tile) -> list[npu.TransferOp]:
        return [op for x in tile.step.tiles.stored for op in self._transfers(npu.StoreOp, tile, x)]

    def _transfers(
        self, kind: type[npu.TransferOp], tile: _Tile, value: SSAValue
    ) -> Iterator[npu.TransferOp]:
        box, (root, start) = tile.regions[value], npu.locate(value)
        strides, axis = dense_strides(shape_of(value)), row_axis(shape_of(value))
        for far, first, rows in self._pieces(root, box[axis]):
            piece = *box[:axis], rows, *box[axis + 1 :]
            view = tile.step.tiles.view(tile.regions, value, piece)
            counts, steps = zip(*as_runs(sizes(piece), strides), strict=True)
            offset = start + offset_of(piece, strides) - first * strides[axis]
            near = self._in_l1(tile, view.owner)
            yield kind(near, view.offset, far, offset, counts, tuple(step for (step,) in steps))

    def _pieces(self, root: SSAValue, rows: range) -> list[tuple[SSAValue, int, range]]:
        if root in self.outside:
            return [(self.outside[root], 0, rows)]
        pieces = self.storage.pieces(root, rows)
        return [(self.allocated[buffer], first, own) for buffer, first, own in pieces]

    def _calls(self, tile: _Tile, stage: Stage) -> list[Call]:
        op, places = (
            stage.op,
            [(self._in_l1(tile, view.owner), view.offset) for view in stage.views],
        )
        buffer, offset = places[-1]
        if stage.inside is not None:
            border, self.borders[buffer] = (
                self.borders.get(buffer),
                (sizes(stage.box), stage.inside),
            )
            if border == self.borders[buffer] and not self._ends_its_layer(op):
                return []
        # A pad and the op inside it write apart, so they need no barrier.
        writer = tile.step.tiles.owner(op.output)
        calls = [
            Call(launch, [places[i] for i in launch.operands] or places, op.layer, writer)
            for launch in stage.launches
        ]
        if self._ends_its_layer(op):
            properties = {
                "offset": integer(offset),
                "sizes": ints(sizes(stage.box)),
                "strides": ints(stage.views[-1].strides),
                "origin": ints(span.start for span in stage.box),
                "shape": ints(shape_of(op.output)),
                "layer": op.layer,
            }
            observe = npu.ObserveOp.build(operands=[buffer], properties=properties)
            calls.append(Call(observe, [places[-1]], op.layer, writer))
        return calls

    def _frame_calls(self, plan: Plan) -> list[Call]:
        if not (frame := self.storage.frames.get(plan.output)):
            return []
        places = [(self.allocated[self.storage.segments[plan.output][0][1]], 0)]
        return [
            Call(launch, places, plan.members[-1].layer, plan.output)
            for launch in fill_around(frame.shape, frame.strides, frame.inside, frame.value)
        ]
