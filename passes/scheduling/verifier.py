"""Checks a plan by walking its commands. It shares no logic with the passes that made it."""

from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import Array, require
from ...dialects.network import blame, functions


@dataclass(frozen=True)
class VerifyPlanPass(ModulePass):
    """
    Fails unless each buffer lies within its memory and apart from all others that live, is used
    only while it lives, and is not used while a transfer or another core may still change it.
    """

    name = "npu-verify-plan"

    l1: int = GAP8.default_l1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            walk = _Walk(self.l1)
            for index, child in enumerate(function.body.ops):
                with blame(f"the plan is unsafe at op {index}, {child.name}"):
                    walk.step(child)
            with blame("the plan is unsafe at its end"):
                require(not walk.running, "a transfer is never waited for")


def _accesses(op: npu.TransferOp | npu.ExternalOp) -> list[tuple[SSAValue, bool]]:
    """Its buffers, and whether it writes each."""
    if isinstance(op, npu.TransferOp):
        return [(op.l1, op.TO_L1), (op.l2, not op.TO_L1)]
    return [(op.l2, op.TO_L2), (op.l3, not op.TO_L2)]


def _bytes(op: npu.TransferOp | npu.ExternalOp, buffer: SSAValue) -> Array:
    """The offsets that it moves in one of its buffers."""
    if isinstance(op, npu.ExternalOp):
        start = op.l2_offset if buffer is op.l2 else op.l3_offset
        return start.value.data + np.arange(op.size.value.data)
    sizes = op.sizes.get_values()
    if buffer is op.l1:
        return op.l1_offset.value.data + np.arange(np.prod(sizes))
    offsets = np.array(op.l2_offset.value.data)
    for size, stride in zip(sizes, op.strides.get_values(), strict=True):
        offsets = np.add.outer(offsets, np.arange(size) * stride)
    return offsets.ravel()


class _Walk:
    def __init__(self, l1: int):
        self.bounds = {
            npu.Memory.L1: range(npu.RESERVED_L1, l1),
            npu.Memory.L2: range(GAP8.l2_size),
            npu.Memory.RAM: range(GAP8.ram_size),
        }
        self.live: dict[SSAValue, tuple[npu.Memory, range]] = {}
        self.running: list[npu.TransferOp | npu.ExternalOp] = []
        # Since the last barrier, the buffers that cores have read and written, and those whose
        # transfers only core 0 knows to have ended:
        self.read, self.written, self.waited = set[SSAValue](), set[SSAValue](), set[SSAValue]()

    def step(self, op: Operation) -> None:
        for value in op.operands:
            require(
                not isinstance(value.owner, npu.AllocOp) or value in self.live, "a buffer is freed"
            )
        if isinstance(op, npu.AllocOp):
            self._allocate(op)
        elif isinstance(op, npu.FreeOp):
            self._require_still(op.buffer)
            require(op.buffer not in self.read | self.written, "cores may still use the buffer")
            require(self.live.pop(op.buffer, None), "only an allocated buffer can be freed")
        elif isinstance(op, npu.TransferOp | npu.ExternalOp):
            self._start(op)
        elif isinstance(op, npu.WaitOp):
            transfer = next((t for t in self.running if t.transfer is op.transfer), None)
            require(transfer, "the transfer was waited for before")
            self.running = [other for other in self.running if other is not transfer]
            self.waited.update([transfer.l1] if isinstance(transfer, npu.TransferOp) else [])
        elif isinstance(op, npu.BarrierOp):
            for since in self.read, self.written, self.waited:
                since.clear()
        elif isinstance(op, npu.LaunchOp):
            self._launch(op)

    def _allocate(self, op: npu.AllocOp) -> None:
        size, memory = npu.describe_buffer(op.output)
        span = range(0)
        if not op.is_result:
            require(op.offset is not None, "the buffer has no offset")
            start, bounds = op.offset.value.data if op.offset else 0, self.bounds.get(memory, span)
            span = range(start, start + size)
            require(
                bounds.start <= start and span.stop <= bounds.stop,
                f"bytes {start}..{span.stop} of {memory} are outside {bounds.start}..{bounds.stop}",
            )
            require(start % 4 == 0, "a buffer must start at a word")
        for other_memory, other in self.live.values():
            if other_memory is memory and span.start < other.stop and other.start < span.stop:
                require(False, f"it overlaps the buffer at {other.start} of {memory}")
        self.live[op.output] = memory, span

    def _start(self, op: npu.TransferOp | npu.ExternalOp) -> None:
        for buffer, writes in _accesses(op):
            busy = buffer in self.written or (writes and buffer in self.read)
            require(not busy, "cores may still use the buffer")
            for other in self.running:
                in_order = isinstance(op, npu.ExternalOp) and isinstance(other, npu.ExternalOp)
                if not in_order and any(b is buffer and (writes or w) for b, w in _accesses(other)):
                    shared = np.isin(_bytes(op, buffer), _bytes(other, buffer)).any()
                    require(not shared, "another transfer of its bytes is not waited for")
        self.running.append(op)

    def _launch(self, op: npu.LaunchOp) -> None:
        """Launches that write one buffer between two barriers are taken to write apart."""
        *reads, result = op.buffers
        for buffer in op.buffers:
            self._require_still(buffer)
            require(buffer not in self.waited, "only core 0 knows that its transfer has ended")
        others = {buffer for buffer in reads if buffer is not result}
        require(self.written.isdisjoint(others), "cores may still write an operand")
        require(result not in self.read, "cores may still read its result's buffer")
        self.read |= others
        self.written.add(result)

    def _require_still(self, buffer: SSAValue) -> None:
        moving = any(buffer in transfer.operands for transfer in self.running)
        require(not moving, "a transfer of the buffer is not waited for")
