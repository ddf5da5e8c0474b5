"""The pass that leads transfers between L1 and external memory through L2."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...chip import GAP8
from ...dialects import npu
from ...dialects.attributes import integer
from ...dialects.network import functions
from ...errors import GapforgeError
from . import costs
from .constants import streamed
from .memory import place_constants
from .placement import whole_words
from .pool import LEAST_POOL, Pool
from .timeline import code_sizes, timeline
from .transfers import Piece

_REQUEST_BYTES = 8192
"""Smaller reads from flash take what follows them along, as an operating system's driver needs
thousands of cycles for each request."""


@dataclass(frozen=True)
class StagePass(ModulePass):
    """
    Moves constants to flash until the rest and the arena fit in `l2` bytes, or as far as that goes.
    Then it gives each transfer from or to external memory a buffer in what the arena has free, and
    fetches as early as that buffer allows.
    """

    name = "npu-stage"

    l2: int = GAP8.default_l2

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            ops = list(function.body.ops)
            allocs = [child for child in ops if isinstance(child, npu.AllocOp)]
            if any(alloc.offset is None and not alloc.is_result for alloc in allocs):
                raise GapforgeError(f"{self.name} needs the offsets that npu-plan-memory gives")
            if not any(isinstance(child, npu.ExternalOp) for child in ops):
                self._stage(function, code_sizes(op))

    def _stage(self, function: FuncOp, code: dict[str, int]) -> None:
        ops = list(function.body.ops)
        for constant in streamed(timeline(ops, code), self.l2):
            type = npu.buffer_type(npu.describe_buffer(constant)[0], npu.Memory.FLASH)
            Rewriter.replace_value_with_new_type(constant, type)
        place_constants(function)
        if any(map(_is_external, ops)):
            buffers = [npu.describe_buffer(c.output) for c in ops if isinstance(c, npu.ConstantOp)]
            kept = sum(whole_words(size) for size, memory in buffers if not memory.is_external)
            _Stager(ops, code, self.l2 - kept).run()


def _is_external(op: Operation) -> bool:
    return isinstance(op, npu.TransferOp) and npu.describe_buffer(op.l2)[1].is_external


def _overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


@dataclass(eq=False)
class _Copy:
    """Words of an external buffer that lie in L2."""

    source: SSAValue
    words: range
    alloc: npu.AllocOp
    place: range
    last: Operation
    """The latest op that uses it."""
    busy_until: int = 0
    """That op's position."""
    transfers: list[npu.TransferOp] = field(default_factory=list[npu.TransferOp])
    """Those that run."""
    request: npu.ExternalOp | None = None
    """Its fetch or its spill, until that is waited for."""


class _Stager:
    """Goes through the old ops in order. New ops go before the old one of some position."""

    def __init__(self, ops: list[Operation], code: dict[str, int], arena: int):
        self.ops, self.now = ops, 0
        self.positions: dict[object, int] = {op: position for position, op in enumerate(ops)}
        self.spans = {
            position: span
            for position, op in enumerate(ops)
            if isinstance(op, npu.AllocOp) and (span := op.span(npu.Memory.L2))
        }
        self.allocations = list(self.spans)
        peak = max((span.stop for span in self.spans.values()), default=0)
        self.pool = Pool(max(arena, peak + LEAST_POOL))
        self.copies: list[_Copy] = []
        self.pieces = defaultdict[SSAValue, list[tuple[_Copy, npu.TransferOp]]](list)
        """Of each old transfer."""
        self.posted = 0
        """The position of the latest request, as they are served in order."""
        self.requests = deque[_Copy]()
        """Those that nothing has waited for."""
        self.waits = deque[tuple[npu.WaitOp, int]]()
        """For the others that may still take a place in the queue, with their positions."""
        self.times, self.ends = [time for _, time in timeline(ops, code)], deque([0.0])
        """Estimates for each old op, and for the request before the queue and each one in it."""
        self.quiet = [*_quiet_positions(ops), len(ops)]

    def run(self) -> None:
        for position, op in enumerate(self.ops):
            self.now = position
            if span := self.spans.get(self.now):
                self._clear(span)
                self.pool.take(span)
            elif isinstance(op, npu.FreeOp):
                if span := self.spans.get(self.positions[op.buffer.owner]):
                    self.pool.release(span, self.now + 1)
                self._drop([copy for copy in self.copies if copy.source is op.buffer])
            elif isinstance(op, npu.TransferOp) and _is_external(op):
                self._transfer(op)
            elif isinstance(op, npu.WaitOp):
                for copy, transfer in self.pieces[op.transfer]:
                    self._finish(copy, transfer)
        self._drop(self.copies)
        for op in filter(_is_external, self.ops):
            for use in list(op.results[0].uses):
                Rewriter.erase_op(use.operation)
            Rewriter.erase_op(op)

    def _emit(self, op: Operation, position: int | None = None) -> None:
        Rewriter.insert_op(
            op, InsertPoint.before(self.ops[self.now if position is None else position])
        )

    def _transfer(self, op: npu.TransferOp) -> None:
        end = max((self.positions[use.operation] for use in op.transfer.uses), default=self.now)
        soon = slice(*(bisect_left(self.allocations, position) for position in (self.now, end)))
        coming = [self.spans[position] for position in self.allocations[soon]]
        # With room for two, one can arrive while the other is in use.
        most = min(self.pool.longest_gap(coming) // 2, GAP8.external_max_bytes)
        for piece in _within(Piece.of(op), most - 6):
            words = range(piece.l2 // 4 * 4, whole_words(piece.l2 + piece.reach))
            if op.TO_L1:
                copy = self._held(op.l2, words) or self._copy(
                    op.l2, _with_following(op.l2, words, most // 4), coming, True
                )
            else:
                self._drop(
                    [c for c in self.copies if c.source is op.l2 and _overlap(c.words, words)]
                )
                # The bytes that the store leaves out must go back as they were.
                copy = self._copy(op.l2, words, coming, piece.sizes != (len(words),))
            self._await(copy)
            offset = piece.l2 - copy.words.start
            new = type(op)(op.l1, piece.l1, copy.alloc.output, offset, piece.sizes, piece.strides)
            self._emit(new)
            copy.transfers.append(new)
            self.pieces[op.transfer].append((copy, new))
            self.pool.release(copy.place, end + 1)

    def _held(self, source: SSAValue, words: range) -> _Copy | None:
        for copy in self.copies:
            covers = copy.source is source and words[0] in copy.words and words[-1] in copy.words
            if covers and all(transfer.TO_L1 for transfer in copy.transfers):
                return copy
        return None

    def _copy(self, source: SSAValue, words: range, coming: list[range], fetches: bool) -> _Copy:
        place = self.pool.oldest(len(words), coming)
        free_since = max(self._clear(place), self.positions[source.owner] + 1)
        for other in self.copies:
            if other.source is source and _overlap(other.words, words):
                for store in [transfer for transfer in other.transfers if not transfer.TO_L1]:
                    self._finish(other, store)
        position = self._post(free_since, len(words)) if fetches else self.now
        alloc = npu.AllocOp(len(words), npu.Memory.L2)
        alloc.offset = integer(place.start)
        self._emit(alloc, position)
        self.copies.append(copy := _Copy(source, words, alloc, place, alloc))
        if fetches:
            copy.request = npu.FetchOp(alloc.output, 0, source, words.start, len(words))
            self._emit(copy.request, position)
            self.requests.append(copy)
        return copy

    def _post(self, earliest: int, size: int) -> int:
        """The position of the next request."""
        earliest, wait, position = max(earliest, self.posted), None, 0
        # One place in the queue is left to the commands.
        if len(self.ends) == GAP8.external_in_flight:
            if not self.waits:
                self._await(self.requests[0])
            (wait, position), _ = self.waits.popleft(), self.ends.popleft()
            earliest = max(earliest, min(position, bisect_left(self.times, self.ends[0]) + 1))
        quiet = self.quiet[bisect_left(self.quiet, earliest)]
        self.posted = quiet if quiet <= self.now else earliest
        if wait and position > self.posted:
            # That request has most likely been served by now, so its wait costs nothing here.
            wait.detach()
            self._emit(wait, self.posted)
        start = max(self.ends[-1], self.times[self.posted - 1])
        self.ends.append(start + costs.external(size))
        return self.posted

    def _await(self, copy: _Copy) -> None:
        while copy.request:
            oldest = self.requests.popleft()
            assert oldest.request is not None
            self._use(oldest, wait := npu.WaitOp(oldest.request.transfer))
            oldest.request = None
            self.waits.append((wait, self.now))

    def _finish(self, copy: _Copy, transfer: npu.TransferOp) -> None:
        if transfer not in copy.transfers:
            return
        copy.transfers.remove(transfer)
        self._use(copy, npu.WaitOp(transfer.transfer))
        if not transfer.TO_L1:
            self._post(self.now, len(copy.words))
            copy.request = npu.SpillOp(
                copy.alloc.output, 0, copy.source, copy.words.start, len(copy.words)
            )
            self._use(copy, copy.request)
            self.requests.append(copy)

    def _use(self, copy: _Copy, op: Operation) -> None:
        self._emit(op)
        copy.last, copy.busy_until = op, self.now

    def _clear(self, place: range) -> int:
        """Ends the copies there, and gives the position from which it is free."""
        self._drop([copy for copy in self.copies if _overlap(copy.place, place)])
        return self.pool.free_since(place)

    def _drop(self, copies: list[_Copy]) -> None:
        for copy in list(copies):
            for transfer in list(copy.transfers):
                self._finish(copy, transfer)
            self._await(copy)
            Rewriter.insert_op(npu.FreeOp(copy.alloc.output), InsertPoint.after(copy.last))
            self.pool.release(copy.place, copy.busy_until)
            self.copies.remove(copy)


def _within(piece: Piece, reach: int) -> Iterator[Piece]:
    if piece.reach <= reach:
        yield piece
        return
    count = (reach - piece.slab.reach) // piece.strides[0] + 1
    for part in piece.cut(max(count, 1) if piece.sizes[1:] else count // 4 * 4):
        yield from _within(part, reach)


def _with_following(source: SSAValue, words: range, most: int) -> range:
    size, memory = npu.describe_buffer(source)
    times = max(min(most, _REQUEST_BYTES) // len(words), 1) if memory is npu.Memory.FLASH else 1
    return range(words.start, min(words.start + times * len(words), whole_words(size)))


def _quiet_positions(ops: list[Operation]) -> Iterator[int]:
    """
    A request waits for the bus, which transfers book. It is free before the first of them, and
    most likely when the cores have computed.
    """
    is_quiet = True
    for position, op in enumerate(ops):
        if is_quiet and not isinstance(op, npu.LaunchOp | npu.ObserveOp):
            yield position
        is_quiet = isinstance(op, npu.LaunchOp) or (is_quiet and not isinstance(op, npu.LoadOp))
