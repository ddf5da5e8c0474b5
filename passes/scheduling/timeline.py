"""The cycle model of commands: when each one ends."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import prod

from xdsl.context import Context
from xdsl.dialects import riscv_func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import integer
from ...dialects.network import functions
from ..kernels.declarations import declared
from . import costs


@dataclass(frozen=True)
class EstimatePass(ModulePass):
    """Gives each `npu.layer` its estimated cycles. A wait counts towards the next launch."""

    name = "npu-estimate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        cycles, code = Counter[str](), code_sizes(op)
        for function in functions(op):
            layer, counted, now = "", 0, 0.0
            for child, now in timeline(function.body.ops, code):
                if isinstance(child, npu.LaunchOp):
                    cycles[layer := child.layer.string_value()] += round(now) - counted
                    counted = round(now)
            cycles[layer] += round(now) - counted
        for layer in op.ops:
            if isinstance(layer, npu.LayerOp):
                layer.cycles = integer(cycles[layer.sym_name.data])


def code_sizes(module: ModuleOp) -> dict[str, int]:
    """The approximate bytes of each kernel, generated or not."""
    return {
        op.sym_name.data: (
            declared(op).code_bytes if isinstance(op, npu.KernelOp) else 4 * len(list(op.walk()))
        )
        for op in module.ops
        if isinstance(op, npu.KernelOp | riscv_func.FuncOp)
    }


def timeline(
    ops: Iterable[Operation], code: Mapping[str, int]
) -> Iterator[tuple[Operation, float]]:
    """A transfer that isn't staged yet counts as one from L2."""
    now = float(costs.START)
    bus = controller = 0.0
    engines, cache = [0.0, 0.0], costs.Cache[str]()
    ends: dict[SSAValue, float] = {}
    for op in ops:
        if isinstance(op, npu.LaunchOp):
            kernel = op.kernel.string_value()
            if cache.misses(kernel, size := code.get(kernel, 0)):
                now = max(now, bus) + size * costs.COLD_BYTE
            now += op.cycles.value.data if op.cycles else 0
        elif isinstance(op, npu.TransferOp):
            *rows, length = op.sizes.get_values()
            now += costs.TRANSFER
            start = max(now, engines[op.TO_L1])
            ends[op.transfer] = engines[op.TO_L1] = start + prod(rows) * costs.row(length, op.TO_L1)
            if op.TO_L1:
                bus = max(bus, start) + prod(rows) * length / GAP8.bus_bytes_per_cycle
        elif isinstance(op, npu.ExternalOp):
            now = max(now, bus) + costs.TRANSFER
            controller = max(now, controller) + costs.external(op.size.value.data)
            ends[op.transfer] = controller
        elif isinstance(op, npu.WaitOp):
            now = max(now, ends.get(op.transfer, 0)) + costs.WAIT
        elif isinstance(op, npu.BarrierOp):
            now += costs.BARRIER
        yield op, now
