"""Emits transfers and launches, with the waits and barriers that their buffers call for."""

from collections.abc import Collection

from xdsl.builder import Builder
from xdsl.ir import Operation, SSAValue

from ...dialects import npu


class Commands:
    """It waits and meets as late as it can, so that transfers overlap the most work."""

    def __init__(self, builder: Builder):
        self.builder = builder
        self._running: list[npu.TransferOp] = []
        # Since the last barrier:
        self._read = set[SSAValue]()
        self._writers: dict[SSAValue, Operation] = {}
        self._waited = set[SSAValue]()

    def start(self, transfer: npu.TransferOp) -> None:
        buffer = transfer.l1
        self.wait([buffer])
        if buffer in self._writers or (transfer.TO_L1 and buffer in self._read):
            self.barrier()
        self._running.append(self.builder.insert(transfer))

    def wait(self, buffers: Collection[SSAValue]) -> None:
        """For the transfers to and from these buffers in L1."""
        for transfer in [t for t in self._running if t.l1 in buffers]:
            self.builder.insert(npu.WaitOp(transfer.transfer))
            self._running.remove(transfer)
            self._waited.add(transfer.l1)

    def prepare(self, writer: Operation, reads: Collection[SSAValue], written: SSAValue) -> None:
        """Makes it safe for all cores to use these buffers. One writer's launches don't overlap."""
        self.wait([*reads, written])
        if (
            not self._waited.isdisjoint([*reads, written])
            or not self._writers.keys().isdisjoint(reads)
            or self._writers.get(written, writer) is not writer
            or written in self._read
        ):
            self.barrier()

    def launch(self, writer: Operation, launch: npu.LaunchOp) -> None:
        *reads, written = launch.buffers
        self.prepare(writer, reads, written)
        self.builder.insert(launch)
        self._read.update(reads)
        self._writers[written] = writer

    def free(self, buffers: Collection[SSAValue]) -> None:
        """Whatever takes their place may start at once, on any core."""
        self.wait(buffers)
        if any(b in self._read or b in self._writers or b in self._waited for b in buffers):
            self.barrier()
        for buffer in buffers:
            self.builder.insert(npu.FreeOp(buffer))

    def barrier(self) -> None:
        """Unless nothing has happened since the last."""
        if self._read or self._writers or self._waited:
            self.builder.insert(npu.BarrierOp())
        for since in self._read, self._writers, self._waited:
            since.clear()
