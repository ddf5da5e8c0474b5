"""Pools, four channels at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import clamp, on_magnitude
from .kernel import Axis, SimpleBody, nest, packed, store_bytes
from .sums import lane_sums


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
        return 6 + self.size[0] * (4 + 3 * self.size[1])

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
