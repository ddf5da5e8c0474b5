"""The pass from scheduled groups to commands on buffers."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from math import prod

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import npu
from ...dialects.attributes import array, integer, ints, shape_of
from ...dialects.network import functions
from ...dialects.npu.regions import Box, dense_strides, offset_of, sizes
from ...errors import GapforgeError
from ..kernels.declarations import declare
from ..kernels.kernel import Kernel
from ..layers.copies import fill_around
from ..layers.launches import Launch, as_runs
from .commands import Commands
from .storage import Buffer, GroupStorage, Storage
from .tiles import Stage


@dataclass(frozen=True)
class TilePass(ModulePass):
    """
    Turns each `npu.group` into its tiles' transfers, launches, waits and barriers, and declares
    the kernels that they need. Equal kernels are declared once.
    """

    name = "npu-tile"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = _Kernels()
        for function in functions(op):
            if any(isinstance(child, npu.ComputeOp) for child in function.body.ops):
                raise GapforgeError(f"{self.name} needs the groups that npu-schedule forms")
            if any(isinstance(child, npu.GroupOp) for child in function.body.ops):
                _Tiler(function, kernels).run()
        for kernel, symbol in kernels.symbols.items():
            op.body.block.add_op(declare(symbol, kernel))


class _Kernels:
    def __init__(self):
        self.symbols: dict[Kernel, str] = {}
        self._counts = Counter[str]()

    def symbol(self, kernel: Kernel) -> SymbolRefAttr:
        if kernel not in self.symbols:
            name = kernel.body.NAME
            self.symbols[kernel] = f"gf_{name}_{self._counts[name]}"
            self._counts[name] += 1
        return SymbolRefAttr(self.symbols[kernel])


@dataclass(frozen=True)
class _Step:
    """A tile, with the buffer that holds each value's region, and the values that it loads."""

    regions: dict[SSAValue, Box]
    buffers: dict[SSAValue, Buffer]
    loads: list[SSAValue]


def _steps(group: GroupStorage) -> Iterator[_Step]:
    rings = {value: cycle(ring) for value, ring in group.rings.items()}
    held: dict[SSAValue, Box] = {}
    buffers = {value: ring[0] for value, ring in group.rings.items()}
    for regions in group.steps:
        changed = [
            value for value in rings if value in regions and held.get(value) != regions[value]
        ]
        buffers = buffers | {value: next(rings[value]) for value in changed}
        held |= regions
        yield _Step(regions, buffers, [value for value in changed if value in group.tiles.loaded])


def _ends_its_layer(op: npu.ComputeOp) -> bool:
    pending: list[SSAValue] = [op.output]
    while pending:
        for user in (use.operation for use in pending.pop().uses):
            if isinstance(user, npu.ComputeOp) and user.layer == op.layer:
                return False
            if isinstance(user, npu.YieldOp | npu.ReshapeOp | npu.PartOp):
                pending += (
                    (user.parent_op() or user) if isinstance(user, npu.YieldOp) else user
                ).results
    return True


class _Tiler:
    def __init__(self, function: FuncOp, kernels: _Kernels):
        self.old = [op for op in function.body.ops if op.dialect_name() == "npu"]
        self.storage = Storage([op for op in self.old if isinstance(op, npu.GroupOp)])
        self.builder = Builder(InsertPoint.after(self.old[-1]))
        self.commands, self.kernels = Commands(self.builder), kernels
        self.allocated: dict[Buffer, SSAValue] = {}
        self.outside: dict[SSAValue, SSAValue] = {}
        """The buffers of ports and constants."""

    def run(self) -> None:
        for op in self.old:
            if isinstance(op, npu.PortOp | npu.ConstantOp):
                type = npu.buffer_type(prod(shape_of(op.output)), npu.Memory.L2)
                new = (
                    npu.PortOp(op.input, type)
                    if isinstance(op, npu.PortOp)
                    else npu.ConstantOp(array(op.value), type)
                )
                self.outside[op.output] = self.builder.insert(new).output

        results = [op for op in self.old if isinstance(op, npu.ResultOp)]
        kept = {self.storage.tensors.get(npu.root_of(result.input)) for result in results}
        starting, ending = (
            defaultdict[int, list[Buffer]](list),
            defaultdict[int, list[Buffer]](list),
        )
        for buffer in self.storage.buffers:
            starting[buffer.first].append(buffer)
            ending[buffer.last] += [buffer] * (buffer not in kept)

        steps = [list(_steps(group)) for group in self.storage.groups]
        for index, group in enumerate(self.storage.groups):
            for buffer in starting[index]:
                self.allocated[buffer] = self.builder.insert(
                    npu.AllocOp(buffer.size, buffer.memory)
                ).output
            self._run_group(
                index, group, steps[index], steps[index + 1][0] if steps[index + 1 :] else None
            )
            self.commands.free([self.allocated[buffer] for buffer in ending[index]])
        self.commands.barrier()

        for result in results:
            new = npu.ResultOp(self._in_l2(result.input), result.output.type)
            result.output.replace_all_uses_with(self.builder.insert(new).output)
        for op in reversed(self.old):
            Rewriter.erase_op(op)

    def _run_group(
        self, index: int, group: GroupStorage, steps: list[_Step], after: _Step | None
    ) -> None:
        tiles = group.tiles
        overlaps = group.op.double_buffer is not None
        early = [v for v in after.loads if after.buffers[v].first == index] if after else []
        self._load(steps[0], [v for v in steps[0].loads if steps[0].buffers[v].first == index])

        for before, step, following in zip([None, *steps], steps, [*steps[1:], None], strict=False):
            stages = list(tiles.stages(step.regions))
            if not overlaps and before:
                self._store(before, group.op)
                self._load(step, step.loads)
            *reads, written = (self._in_l1(step, view.owner) for view in stages[0].views)
            self.commands.prepare(stages[0].op, reads, written)
            if overlaps and before:
                self._store(before, group.op)
            if overlaps and following:
                self._load(following, following.loads)
            if after and not following:
                self._load(after, early)
            for stage in stages:
                self._compute(step, stage)
            if not before:
                self._fill_frame(stages[-1])

        self._store(steps[-1], group.op)
        if after:
            self.commands.wait([self.allocated[after.buffers[value]] for value in early])

    def _in_l1(self, step: _Step, owner: SSAValue) -> SSAValue:
        return self.allocated[step.buffers.get(owner) or self.storage.tensors[owner]]

    def _in_l2(self, value: SSAValue) -> SSAValue:
        root = npu.root_of(value)
        return (
            self.outside[root]
            if root in self.outside
            else self.allocated[self.storage.tensors[root]]
        )

    def _transfer(
        self, kind: type[npu.TransferOp], step: _Step, value: SSAValue, l2: SSAValue
    ) -> None:
        box, strides = step.regions[value], dense_strides(shape_of(value))
        axes = as_runs(sizes(box), strides)
        shape, steps = tuple(axis.times for axis in axes), tuple(axis.steps[0] for axis in axes)
        self.commands.start(
            kind(
                self._in_l1(step, value),
                0,
                l2,
                npu.locate(value)[1] + offset_of(box, strides),
                shape,
                steps,
            )
        )

    def _load(self, step: _Step, values: list[SSAValue]) -> None:
        for value in values:
            self._transfer(npu.LoadOp, step, value, self._in_l2(value))

    def _store(self, step: _Step, group: npu.GroupOp) -> None:
        if group.home.data is npu.Memory.L2:
            self._transfer(npu.StoreOp, step, group.members[-1].output, self._in_l2(group.output))

    def _compute(self, step: _Step, stage: Stage) -> None:
        places = [(self._in_l1(step, view.owner), view.offset) for view in stage.views]
        for launch in stage.launches:
            self._launch(stage.op, launch, [places[i] for i in launch.operands] or places)
        if _ends_its_layer(stage.op):
            buffer, offset = places[-1]
            properties = {
                "offset": integer(offset),
                "sizes": ints(sizes(stage.box)),
                "strides": ints(stage.views[-1].strides),
                "origin": ints(span.start for span in stage.box),
                "shape": ints(shape_of(stage.op.output)),
                "layer": stage.op.layer,
            }
            self.builder.insert(npu.ObserveOp.build(operands=[buffer], properties=properties))

    def _fill_frame(self, stage: Stage) -> None:
        owner = stage.views[-1].owner
        if frame := self.storage.frames.get(owner):
            for launch in fill_around(frame.shape, frame.strides, frame.inside, frame.value):
                self._launch(stage.op, launch, [(self.allocated[self.storage.tensors[owner]], 0)])

    def _launch(
        self, op: npu.ComputeOp, launch: Launch, places: list[tuple[SSAValue, int]]
    ) -> None:
        properties = {
            "kernel": self.kernels.symbol(launch.kernel),
            "counts": ints((launch.outer.times, launch.inner.times)),
            "offsets": ints(a + b for (_, a), b in zip(places, launch.offsets, strict=True)),
            "outer_steps": ints(launch.outer.steps),
            "inner_steps": ints(launch.inner.steps),
            "layer": op.layer,
        }
        buffers = [buffer for buffer, _ in places]
        self.commands.launch(op, npu.LaunchOp.build(operands=[buffers], properties=properties))
