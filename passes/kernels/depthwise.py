"""Depthwise convolutions of 3x3."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import DepthwiseOp, Form
from . import requantization
from .builder import Builder, Pointer
from .kernel import Body, add_multiple, packed, store_bytes
from .requantization import TWO_TOPS, Epilogue
from .slides import Slide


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
