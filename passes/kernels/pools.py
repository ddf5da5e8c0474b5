"""Pools, four channels at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import clamp, on_magnitude
from .kernel import Axis, SimpleBody, nest, packed, store_bytes
from .sums import lane_sums

_UNROLLED_TAPS = 9
_SHORT_COUNT = 181
"""Below this, `256 * count**2` is less than `2**23`."""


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

    @property
    def instructions(self) -> int:
        return self.cycles if self.is_unrolled else 14 * self.lanes

    @property
    def is_unrolled(self) -> bool:
        return prod(self.size) <= _UNROLLED_TAPS

    def walk_cycles(self, each: int) -> int:
        """With so many instructions on each word."""
        if self.is_unrolled:
            return prod(self.size) * (1 + each)
        return self.size[0] * (4 + (2 + each) * self.size[1])

    def words(self, b: Builder, input: Pointer) -> Iterator[SSAValue]:
        if self.is_unrolled:
            (down, across), taps = self.strides, product(*map(range, self.size))
            yield from [b.load(xpulp.LoadWordOp, input, i * down + j * across) for i, j in taps]
            return
        axes = [Axis(n, (stride,)) for n, stride in zip(self.size, self.strides, strict=True)]
        for _ in nest(b, axes, [input]):
            yield b.load(xpulp.LoadWordOp, input)


@dataclass(frozen=True)
class MaxPool(Pool):
    NAME: ClassVar = "max_pool"

    @property
    def cycles(self) -> int:
        return 3 + self.walk_cycles(1)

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
        return (10 - 3 * self.unsigned) * self.lanes + self.walk_cycles(self.lanes)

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
        if count < _SHORT_COUNT:
            # The product fits a word, and its error stays below one part in `count`.
            scaled = b.emit(riscv.MulOp(x, b.constant(factor := 2**23 // count + 1)))
            return b.emit(xpulp.AddShiftOp(scaled, b.constant(count // 2 * factor), 23))
        # Exact while the dividend is below 2**31: the factor is less than 1 too high.
        factor = b.constant(2 ** (32 + bits) // count + 1)
        return b.emit(
            rv32.SrliOp(b.emit(riscv.MulhuOp(b.emit(riscv.AddOp(x, half)), factor)), bits)
        )
