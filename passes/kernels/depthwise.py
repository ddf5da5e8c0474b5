"""
Depthwise convolutions. A window slides along one axis of the input, and takes in a line across it
at a time, so that no line is loaded twice.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, NamedTuple

from xdsl.dialects import riscv
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import ChannelwiseOp, DepthwiseOp, Form
from . import requantization
from .builder import Builder, Pointer, Variable
from .kernel import Body, add_multiple, packed, store_bytes
from .requantization import TWO_TOPS, Epilogue


class Slide(NamedTuple):
    """The way of a window of `extent` lines to its `results`."""

    results: int
    stride: int
    extent: int
    padding: Shape
    """How many of the first and of the last lines that it meets lie outside the input."""

    def place(self, line: int) -> int | None:
        """Of a line, from the first one in the input."""
        end = (self.results - 1) * self.stride + self.extent - self.padding[1]
        return line - self.padding[0] if self.padding[0] <= line < end else None

    def new_lines(self, result: int) -> range:
        """Those that the window before has not seen."""
        end = result * self.stride + self.extent
        return range(end - min(self.stride, self.extent), end)

    def runs(self) -> Iterator[range]:
        """Of results whose new lines lie alike, so that one loop serves them."""

        def outside(result: int) -> list[bool]:
            return [self.place(line) is None for line in self.new_lines(result)]

        for _, run in groupby(range(self.results), outside):
            results = list(run)
            yield range(results[0], results[-1] + 1)


@dataclass(frozen=True)
class Depthwise(Body):
    """
    A 3x3 window of two channels, to `rows` results. Each line goes into the sums of every window
    that sees it. The names are those of a slide down a column; along a row they trade places.
    """

    NAME: ClassVar = "depthwise"

    form: Form
    lanes: int
    rows: int
    stride: int
    row_step: int
    column_step: int
    output_step: int
    taps: Shape
    """The window's columns that lie in the input. The pointer is at the first of them."""
    value: int
    """Of what lies outside."""
    padding: Shape = (0, 0)
    offset: int = 0
    """What each stored weight lacks."""
    doubles: int = 0
    """Whether the block says which tap a line's fourth byte repeats."""

    @property
    def _slide(self) -> Slide:
        return Slide(self.rows, self.stride, 3, self.padding)

    @property
    def _line_cycles(self) -> int:
        return 6 + self.doubles - (self.lanes == 1)

    @property
    def accesses(self) -> int:
        """For each result."""
        return 3 * self.stride + 1

    @property
    def result_cycles(self) -> int:
        lane = 3 + 3 * bool(self.offset) + requantization.cycles(self.form)
        return self.stride * self._line_cycles + self.lanes * lane + 2 + self.form.has_lowest

    @property
    def cycles(self) -> int:
        lines = 3 - self.stride - sum(self.padding)
        opening = self.lanes * (5 - self.stride) * (1 + bool(self.offset))
        return self.rows * self.result_cycles + lines * self._line_cycles + opening + 2

    @property
    def instructions(self) -> int:
        return self.start_cycles + self.result_cycles * (1 + bool(self.padding[1])) + 20

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        return (4 + self.doubles) * self.lanes + requantization.loads(self.form, self.lanes)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, weights, output = pointers
        lanes, slide = range(self.lanes), self._slide
        biases, top, middle, bottom, *orders = (
            [b.load(xpulp.LoadWordOp, weights, 8 * word + 4 * lane) for lane in lanes]
            for word in range(4 + self.doubles)
        )
        epilogue = Epilogue(b, self.form, 2, weights, 32 + 8 * self.doubles)
        requantizers = [epilogue.load_channel(lane) for lane in lanes]
        pack = epilogue.load_packer()

        def line(index: int) -> list[SSAValue]:
            if (place := slide.place(index)) is None:
                return [b.constant(packed(*[self.value] * 4))] * self.lanes
            return self._load(b, input, place, orders[0] if orders else [])

        def add(
            sums: list[SSAValue], words: list[SSAValue], taps: list[SSAValue]
        ) -> list[SSAValue]:
            """Without sums, it starts them."""
            sums = [
                b.emit(
                    xpulp.SumDotOp(sums[i], words[i], taps[i])
                    if sums
                    else xpulp.DotOp(words[i], taps[i])
                )
                for i in lanes
            ]
            return [add_multiple(b, sums[i], words[i], self.offset, 3) for i in lanes]

        def advance(tops: list[SSAValue], words: list[SSAValue]) -> list[SSAValue]:
            """With a stride of 1 two windows are open: one has seen two lines, and one a single."""
            if self.stride == 2:
                return add(biases, words, top)
            sums = [b.emit(riscv.AddOp(tops[i], biases[i])) for i in lanes]
            return add(sums, words, middle) + add([], words, top)

        def emit() -> None:
            tops = add([], line(0), top) if self.stride == 1 else []
            windows = list(map(b.variable, advance(tops, line(2 - self.stride))))
            steps = {input: self.stride * self.row_step, output: self.output_step}
            for run in slide.runs():
                for _ in b.loop(len(run), steps):
                    opened, new = [window.value for window in windows], slide.new_lines(run[0])
                    if self.stride == 2:
                        opened = add(opened, line(new[0]), middle)
                    sums = add(opened, words := line(new[-1]), bottom)
                    results = [requantizers[lane](sums[lane]) for lane in lanes]
                    store_bytes(b, pack(results), self.lanes, output, run[0] * self.output_step)
                    if run[0] < self.rows - 1:
                        for window, sum in zip(
                            windows, advance(opened[self.lanes :], words), strict=True
                        ):
                            window.value = sum

        return emit

    def _load(self, b: Builder, input: Pointer, row: int, orders: list[SSAValue]) -> list[SSAValue]:
        """A word for each channel, with its three columns in the order of `DepthwiseOp.TAPS`."""
        left, centre, right = (
            b.load(
                xpulp.LoadHalfOp,
                input,
                row * self.row_step + self.taps.index(tap) * self.column_step,
            )
            if tap in self.taps
            else b.constant(packed(self.value, self.value))
            for tap in range(3)
        )
        both = b.emit(xpulp.PackHalvesOp(centre, left))
        if orders:
            return [b.emit(xpulp.ShuffleOp(right, both, order)) for order in orders]
        # The first channel's spare byte carries the last column of the second.
        first = b.emit(xpulp.ShuffleOp(right, both, b.constant(packed(*DepthwiseOp.BYTES, 1))))
        if self.lanes == 1:
            return [first]
        return [first, b.emit(xpulp.ShuffleOp(both, first, b.constant(TWO_TOPS)))]


@dataclass(frozen=True)
class Channelwise(Body):
    """
    Any window of one channel, to `count` results. For each tap across the slide, words hold the
    latest bytes along it.
    """

    NAME: ClassVar = "channelwise"

    form: Form
    count: int
    stride: int
    size: Shape
    """Of the window: along the slide, and across."""
    gaps: Shape
    """Between taps, in the same order, and then between results."""
    value: int
    """Of what lies outside."""
    padding: Shape
    offset: int = 0
    """What each stored weight lacks."""
    twin: Shape = ()
    """A second slide, which shares the loads: how many taps and how many bytes of result away."""

    @property
    def _slides(self) -> list[Shape]:
        return [(0, 0), self.twin] if self.twin else [(0, 0)]

    @property
    def _width(self) -> int:
        """The bytes of a line."""
        return self.size[1] + self._slides[-1][0]

    @property
    def accesses(self) -> int:
        """For each step of the slide."""
        return min(self.stride, self.size[0]) * self._width + len(self._slides)

    @property
    def _words(self) -> tuple[int, int]:
        return ChannelwiseOp.words_of(self.size[0])

    @property
    def _held_taps(self) -> int:
        """The words of weights that stay in registers. The others are loaded for each result."""
        (held, words), across = self._words, self.size[1]
        room = 21 - self._width * held - self.form.record_bytes // 4 - 2 * bool(self.offset)
        return across * words if across * words <= room else max(room - 3, 0)

    @property
    def result_cycles(self) -> int:
        (held, words), across = self._words, self.size[1]
        lines = min(self.stride, self.size[0]) * self._width * (1 + held)
        dots = across * words * (2 + bool(self.offset)) - self._held_taps
        finish = requantization.cycles(self.form) + 2 + (across == 1)
        return lines + len(self._slides) * (dots + finish)

    @property
    def cycles(self) -> int:
        held, lines = self._words[0], max(self.size[0] - self.stride - self.padding[0], 0)
        return self.count * self.result_cycles + self._width * (held + lines * (1 + held)) + 4

    @property
    def instructions(self) -> int:
        return self.start_cycles + self.result_cycles * (1 + bool(self.padding[1])) + 25

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        return 3 + self._held_taps + requantization.loads(self.form, 1)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, weights, output = pointers
        (held, words), (along, across) = self._words, self.size
        slide = Slide(self.count, self.stride, along, self.padding)
        bias, *taps = (b.load(xpulp.LoadWordOp, weights, 4 * i) for i in range(1 + self._held_taps))
        epilogue = Epilogue(b, self.form, 1, weights, 4 + 4 * across * words)
        requantize, pack = epilogue.load_channel(0), epilogue.load_packer(single=True)
        outside = packed(*[self.value] * 4)

        def load(line: int, tap: int) -> SSAValue:
            if (place := slide.place(line)) is None:
                return b.constant(outside)
            return b.load(xpulp.LoadByteOp, input, place * self.gaps[0] + tap * self.gaps[1])

        def loads(line: int) -> Iterator[SSAValue]:
            """Each is loaded a turn before its use."""
            byte = load(line, 0)
            for tap in range(1, self._width):
                byte, before = load(line, tap), byte
                yield before
            yield byte

        def push(history: list[Variable], byte: SSAValue) -> None:
            for word, later in zip(history, [*(w.value for w in history[1:]), byte], strict=False):
                word.value = b.emit(
                    xpulp.ShuffleOp(word.value, later, b.constant(packed(1, 2, 3, 4)))
                )

        def take(histories: list[list[Variable]], line: int) -> None:
            for history, byte in zip(histories, loads(line), strict=True):
                push(history, byte)

        def add(sum: SSAValue, tap: int, operands: list[tuple[SSAValue, int]]) -> SSAValue:
            factors = [
                taps[i] if i < len(taps) else b.load(xpulp.LoadWordOp, weights, 4 + 4 * i)
                for i in range(tap * words, (tap + 1) * words)
            ]
            for (word, count), factor in zip(operands, factors, strict=False):
                sum = b.emit(xpulp.SumDotOp(sum, word, factor))
                sum = add_multiple(b, sum, word, self.offset, count)
            return sum

        def step(histories: list[list[Variable]], lines: range) -> list[SSAValue]:
            for line in lines[:-1]:
                take(histories, line)
            sums = [bias] * len(self._slides)
            for tap, (history, newest) in enumerate(zip(histories, loads(lines[-1]), strict=True)):
                if held == words:
                    push(history, newest)
                operands = [*((word.value, 4) for word in history), (newest, 1)]
                for index, (first, _) in enumerate(self._slides):
                    if tap - first in range(across):
                        sums[index] = add(sums[index], tap - first, operands)
                if held < words:
                    push(history, newest)
            return sums

        def emit() -> None:
            histories = [
                [b.variable(b.constant(outside)) for _ in range(held)] for _ in range(self._width)
            ]
            opening = range(self.padding[0], slide.new_lines(0)[0])
            inside = len([line for line in opening if slide.place(line) is not None])
            for lines in filter(None, (opening[:inside], opening[inside:])):
                for _ in b.loop(len(lines), {input: self.gaps[0]}):
                    take(histories, lines[0])
            for run in slide.runs():
                for _ in b.loop(
                    len(run), {input: self.stride * self.gaps[0], output: self.gaps[2]}
                ):
                    sums = step(histories, slide.new_lines(run[0]))
                    for sum, (_, at) in zip(sums, self._slides, strict=True):
                        byte = pack([requantize(sum)])
                        b.store(xpulp.StoreByteOp, byte, output, run[0] * self.gaps[2] + at)

        return emit
