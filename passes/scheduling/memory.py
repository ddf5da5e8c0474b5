"""The pass that gives every buffer its offset."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import integer
from ...dialects.network import functions
from ...errors import GapforgeError
from .placement import place, top
from .storage import Buffer


@dataclass(frozen=True)
class PlanMemoryPass(ModulePass):
    """
    Places buffers in the arenas of L1 and L2, where they share space if they don't live at once.
    Constants follow each other. A buffer that becomes a result is the caller's, and gets no offset.
    """

    name = "npu-plan-memory"

    l1: int = GAP8.default_l1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            buffers = _lifetimes(function)
            for memory, start, limit in (
                (npu.Memory.L1, npu.RESERVED_L1, self.l1),
                (npu.Memory.L2, 0, 0),
            ):
                offsets = place([b for b in buffers if b.memory is memory], start, limit)
                if memory is npu.Memory.L1 and top(offsets) > limit:
                    raise GapforgeError(
                        f"the buffers need {top(offsets)} bytes of L1, but the budget is {limit}"
                    )
                for buffer, offset in offsets.items():
                    buffers[buffer].offset = integer(offset)
            _place_constants(function)


def _lifetimes(function: FuncOp) -> dict[Buffer, npu.AllocOp]:
    """A step ends wherever an allocation follows a free."""
    first: dict[npu.AllocOp, int] = {}
    last: dict[object, int] = {}
    step, freeing = 0, False
    for op in function.body.ops:
        if isinstance(op, npu.AllocOp):
            step, freeing = step + freeing, False
            if not any(isinstance(use.operation, npu.ResultOp) for use in op.output.uses):
                first[op] = step
        elif isinstance(op, npu.FreeOp):
            last[op.buffer.owner], freeing = step, True
    buffers: dict[Buffer, npu.AllocOp] = {}
    for op, start in first.items():
        size, memory = npu.describe_buffer(op.output)
        buffers[Buffer(memory, size, start, last.get(op, step))] = op
    return buffers


def _place_constants(function: FuncOp) -> None:
    offset = 0
    for op in function.body.ops:
        if isinstance(op, npu.ConstantOp) and isinstance(op.output.type, MemRefType):
            op.offset = integer(offset)
            offset += len(op.value) + -len(op.value) % 4
