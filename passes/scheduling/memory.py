"""The pass that gives every buffer its offset."""

from collections import Counter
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
from .placement import Buffer, place, top, whole_words


@dataclass(frozen=True)
class PlanMemoryPass(ModulePass):
    """
    Places buffers in the arena of each memory, where they share space if they don't live at once.
    Constants follow each other. A buffer that becomes a result is the caller's, and gets no offset.
    """

    name = "npu-plan-memory"

    l1: int = GAP8.default_l1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            buffers = _lifetimes(function)
            for memory in npu.Memory:
                own = [buffer for buffer in buffers if buffer.memory is memory]
                if all(buffers[buffer].offset is not None for buffer in own):
                    continue
                offsets = place(own, self.l1)
                if memory is npu.Memory.L1 and top(offsets) > self.l1:
                    raise GapforgeError(
                        f"the buffers need {top(offsets)} bytes of L1, but the budget is {self.l1}"
                    )
                for buffer, offset in offsets.items():
                    buffers[buffer].offset = integer(offset)
            place_constants(function)


def _lifetimes(function: FuncOp) -> dict[Buffer, npu.AllocOp]:
    """A step ends wherever an allocation follows a free."""
    first: dict[npu.AllocOp, int] = {}
    last: dict[object, int] = {}
    step, freeing = 0, False
    for op in function.body.ops:
        if isinstance(op, npu.AllocOp):
            step, freeing = step + freeing, False
            if not op.is_result:
                first[op] = step
        elif isinstance(op, npu.FreeOp):
            last[op.buffer.owner], freeing = step, True
    buffers: dict[Buffer, npu.AllocOp] = {}
    for op, start in first.items():
        size, memory = npu.describe_buffer(op.output)
        buffers[Buffer(memory, size, start, last.get(op, step))] = op
    return buffers


def place_constants(function: FuncOp) -> None:
    ends = Counter[npu.Memory]()
    for op in function.body.ops:
        if isinstance(op, npu.ConstantOp) and isinstance(op.output.type, MemRefType):
            size, memory = npu.describe_buffer(op.output)
            op.offset = integer(ends[memory])
            ends[memory] += whole_words(size)
