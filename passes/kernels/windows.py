"""Windows over each channel by itself: depthwise convolutions and pools."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from . import requantization
from .builder import Builder, Pointer
from .fixed_point import clamp, on_magnitude
from .kernel import Axis, SimpleBody, nest, packed, store_bytes
from .requantization import TWO_TOPS, Epilogue
from .sums import lane_sums


@dataclass(frozen=True)
class Depthwise(SimpleBody):
    """
    A 3x3 window of two channels, down a column of results. Each row of the input is loaded once,
    and goes into the sums of every window that sees it.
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
    """Of the other columns."""

    @property
    def cycles(self) -> int:
        row = 6 * self.stride + self.lanes * (4 + requantization.cycles(self.form)) + 1
        return 40 + self.rows * row

    @property
    def instructions(self) -> int:
        return replace(self, rows=1).cycles

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, weights, output = pointers
        lanes = range(self.lanes)
        biases, top, middle, bottom = (
            [b.load(xpulp.LoadWordOp, weights, 8 * word + 4 * lane) for lane in lanes]
            for word in range(4)
        )
        epilogue = Epilogue(b, self.form, 2, weights, 32)
        requantizers = [epilogue.load_channel(lane) for lane in lanes]
        pack = epilogue.load_packer()

        def dots(row: list[SSAValue], taps: list[SSAValue]) -> list[SSAValue]:
            return [b.emit(xpulp.DotOp(row[lane], taps[lane])) for lane in lanes]

        def add(sums: list[SSAValue], row: list[SSAValue], taps: list[SSAValue]) -> list[SSAValue]:
            return [b.emit(xpulp.SumDotOp(sums[lane], row[lane], taps[lane])) for lane in lanes]

        def start(tops: list[SSAValue], row: list[SSAValue]) -> list[SSAValue]:
            return add([b.emit(riscv.AddOp(tops[i], biases[i])) for i in lanes], row, middle)

        # With a stride of 1 two windows are open: one has seen two rows, and one a single row.
        if self.stride == 1:
            tops = dots(self._row(b, input, 0), top)
            row = self._row(b, input, 1)
            opened = start(tops, row) + dots(row, top)
        else:
            opened = add(biases, self._row(b, input, 0), top)
        windows = [b.variable(sum) for sum in opened]
        steps = {input: self.stride * self.row_step, output: self.output_step}
        for _ in b.loop(self.rows, steps):
            opened = [window.value for window in windows]
            if self.stride == 2:
                opened = add(opened, self._row(b, input, 1), middle)
            row = self._row(b, input, 2)
            sums = add(opened, row, bottom)
            results = [requantize(sum) for requantize, sum in zip(requantizers, sums, strict=True)]
            store_bytes(b, pack(results), self.lanes, output)
            if self.stride == 1:
                opened = start(opened[self.lanes :], row) + dots(row, top)
            else:
                opened = add(biases, row, top)
            for window, sum in zip(windows, opened, strict=True):
                window.value = sum

    def _row(self, b: Builder, input: Pointer, row: int) -> list[SSAValue]:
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
        # The first channel's spare byte carries the last column of the second.
        first = b.emit(xpulp.ShuffleOp(right, both, b.constant(packed(4, 6, 0, 1))))
        if self.lanes == 1:
            return [first]
        return [first, b.emit(xpulp.ShuffleOp(both, first, b.constant(TWO_TOPS)))]


@dataclass(frozen=True)
class Pool(SimpleBody, ABC):
    """One window of up to four channels."""

    lanes: int
    size: Shape
    strides: Shape
    """Of the input's rows and columns."""
    limits: Shape

    @property
    @abstractmethod
    def cycles(self) -> int: ...

    def words(self, b: Builder, input: Pointer) -> Iterator[SSAValue]:
        axes = [Axis(n, (stride,)) for n, stride in zip(self.size, self.strides, strict=True)]
        for _ in nest(b, axes, [input]):
            yield b.load(xpulp.LoadWordOp, input)


@dataclass(frozen=True)
class MaxPool(Pool):
    NAME: ClassVar = "max_pool"

    @property
    def cycles(self) -> int:
        return 5 + self.size[0] * (2 + 3 * self.size[1])

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers
        low, high = self.limits
        maxima = b.variable(b.constant(packed(*[low] * 4)))
        for word in self.words(b, input):
            maxima.value = b.emit(xpulp.MaxBytesOp(maxima.value, word))
        if high < 127:
            maxima.value = b.emit(xpulp.MinBytesOp(maxima.value, b.constant(packed(*[high] * 4))))
        store_bytes(b, maxima.value, self.lanes, output)


@dataclass(frozen=True)
class AvgPool(Pool):
    NAME: ClassVar = "avg_pool"

    unsigned: int = 0

    @property
    def cycles(self) -> int:
        return 14 * self.lanes + self.size[0] * (2 + (2 + self.lanes) * self.size[1])

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers
        count = self.size[0] * self.size[1]
        for lane, total in enumerate(
            lane_sums(b, self.lanes, 128 * count * self.unsigned, self.words(b, input))
        ):
            if self.unsigned:
                mean = b.emit(riscv.AddiOp(self._divide(b, total), -128))
            else:
                mean = on_magnitude(b, total, lambda x: self._divide(b, x))
            if self.limits != (-128, 127):
                mean = clamp(b, mean, *self.limits)
            b.store(xpulp.StoreByteOp, mean, output, lane)

    def _divide(self, b: Builder, x: SSAValue) -> SSAValue:
        """Rounds `x` over the window's size to the nearest."""
        count = self.size[0] * self.size[1]
        half, bits = b.constant(count // 2), count.bit_length() - 1
        if count == 1 << bits:
            return b.emit(xpulp.AddShiftOp(x, half, bits))
        # Exact while the dividend is below 2**31: the factor is less than 1 too high.
        factor = b.constant(2 ** (32 + bits) // count + 1)
        return b.emit(
            rv32.SrliOp(b.emit(riscv.MulhuOp(b.emit(riscv.AddOp(x, half)), factor)), bits)
        )
