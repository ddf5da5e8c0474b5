"""Kernels on two activations or along an axis."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from .builder import Builder, Pointer
from .kernel import Body, SimpleBody, packed, store_bytes
from .requantization import Epilogue


@dataclass(frozen=True)
class Requantized(Body, ABC):
    """Its constants are the same for every item, so they are loaded before the loops."""

    form: Form
    offset: int

    @abstractmethod
    def sums(self, b: Builder, inputs: Sequence[Pointer]) -> list[SSAValue]:
        """Of up to four adjacent results, with the offset."""

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        *inputs, table, output = pointers
        epilogue = Epilogue(b, self.form, 1, table, 0)
        requantize, pack = epilogue.load_channel(0), epilogue.load_packer()

        def emit() -> None:
            sums = self.sums(b, inputs)
            store_bytes(b, pack(list(map(requantize, sums))), len(sums), output)

        return emit


@dataclass(frozen=True)
class Dot(Requantized):
    NAME: ClassVar = "dot"

    zero_points: Shape
    words: int

    def sums(self, b: Builder, inputs: Sequence[Pointer]) -> list[SSAValue]:
        """`(x - p)(y - q)` is `xy - (xq + yp) + pq`."""
        p, q = self.zero_points
        total = b.variable(b.constant(self.offset + 4 * self.words * p * q))
        crossed = b.variable(b.constant(0))
        for _ in b.loop(self.words, dict.fromkeys(inputs, 4)):
            x, y = (b.load(xpulp.LoadWordOp, input) for input in inputs)
            for word, zero in (x, q), (y, p):
                if zero:
                    crossed.value = b.emit(
                        xpulp.SumDotOp(crossed.value, word, b.constant(packed(*[zero] * 4)))
                    )
            total.value = b.emit(xpulp.SumDotOp(total.value, x, y))
        return [b.emit(riscv.SubOp(total.value, crossed.value))]


@dataclass(frozen=True)
class Sum(Requantized):
    NAME: ClassVar = "sum"

    lanes: int
    count: int
    step: int

    def sums(self, b: Builder, inputs: Sequence[Pointer]) -> list[SSAValue]:
        words = (
            b.load(xpulp.LoadWordOp, inputs[0]) for _ in b.loop(self.count, {inputs[0]: self.step})
        )
        return lane_sums(b, self.lanes, self.offset, words)


def lane_sums(b: Builder, lanes: int, initial: int, words: Iterator[SSAValue]) -> list[SSAValue]:
    """Sums each byte of the words by itself. The iterator opens its loops on first use."""
    sums = [b.variable(b.constant(initial)) for _ in range(lanes)]
    for word in words:
        for lane, total in enumerate(sums):
            total.value = b.emit(xpulp.SumDotOp(total.value, word, b.constant(1 << 8 * lane)))
    return [total.value for total in sums]


@dataclass(frozen=True)
class ArgMax(SimpleBody):
    """The maximum of keys that have the value above the distance from the end."""

    NAME: ClassVar = "arg_max"

    count: int
    step: int
    width: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers
        best, left = b.variable(b.constant(-(2**31))), b.variable(b.constant(self.count))
        for _ in b.loop(self.count, {input: self.step}):
            value = b.load(xpulp.LoadByteOp, input)
            left.value = b.emit(riscv.AddiOp(left.value, -1))
            key = b.emit(riscv.AddOp(b.emit(rv32.SlliOp(value, 24)), left.value))
            best.value = b.emit(xpulp.MaxOp(best.value, key))
        distance = b.emit(riscv.AndOp(best.value, b.constant(2**24 - 1)))
        b.store(
            xpulp.StoreWordOp, b.emit(riscv.SubOp(b.constant(self.count - 1), distance)), output
        )
        if self.width == 8:
            b.store(xpulp.StoreWordOp, b.constant(0), output, 4)
