"""Kernels on two activations or along an axis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from . import requantization
from .builder import Builder, Pointer
from .kernel import Body, SimpleBody, add_multiple
from .requantization import load_finish


@dataclass(frozen=True)
class Dot(Body):
    """`rows` of one operand times `lanes` rows of the other, with all sums in registers."""

    NAME: ClassVar = "dot"

    form: Form
    offset: int
    zero_points: Shape
    words: int
    rows: int = 1
    lanes: int = 1
    gaps: Shape = (0, 0, 0)
    """Between the rows of each operand, and of the result."""

    @property
    def cycles(self) -> int:
        results, is_crossed = self.rows * self.lanes, bool(self.zero_points[0])
        word = max(results + self.rows + self.lanes * (1 + is_crossed), 4)
        finish = results * (1 + is_crossed + requantization.cycles(self.form))
        return self.words * word + finish + 2 * self.rows + self.lanes + 12

    @property
    def instructions(self) -> int:
        return replace(self, words=1).cycles + 5 * self.rows

    @property
    def kept(self) -> int:
        return 0

    @property
    def start_cycles(self) -> int:
        return self.rows * (3 + 2 * self.words * bool(self.zero_points[1])) + 4

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        """`(x - p)(y - q)` is `xy - xq - yp + pq`."""
        (lhs, rhs, table, output), (p, q) = pointers, self.zero_points
        shares = [
            b.variable(b.constant(self.offset + 4 * self.words * p * q)) for _ in range(self.rows)
        ]
        for _ in b.loop(self.words, {lhs: 4}) if q else ():
            xs = [b.load(xpulp.LoadWordOp, lhs, row * self.gaps[0]) for row in range(self.rows)]
            for share, x in zip(shares, xs, strict=True):
                share.value = add_multiple(b, share.value, x, -q)

        def emit() -> None:
            firsts = [b.emit(riscv.MVOp(share.value)) for share in shares]
            sums = [[b.variable(first) for _ in range(self.lanes)] for first in firsts]
            crossed = [b.variable(b.constant(0)) for _ in range(self.lanes)]
            for _ in b.loop(self.words, {lhs: 4, rhs: 4}):
                ys = [b.load(xpulp.LoadWordOp, rhs, i * self.gaps[1]) for i in range(self.lanes)]
                for index, row in enumerate(sums):
                    x = b.load(xpulp.LoadWordOp, lhs, index * self.gaps[0])
                    for sum, y in list(zip(crossed, ys, strict=True))[index :: self.rows]:
                        sum.value = add_multiple(b, sum.value, y, -p)
                    for sum, y in zip(row, ys, strict=True):
                        sum.value = b.emit(xpulp.SumDotOp(sum.value, x, y))
            for row in sums if p else ():
                for sum, cross in zip(row, crossed, strict=True):
                    sum.value = b.emit(riscv.AddOp(sum.value, cross.value))
            finish = load_finish(b, self.form, table, output)
            for index, row in enumerate(sums):
                finish([sum.value for sum in row], index * self.gaps[2])

        return emit


@dataclass(frozen=True)
class Sum(Body):
    NAME: ClassVar = "sum"

    form: Form
    offset: int
    lanes: int
    count: int
    step: int

    @property
    def cycles(self) -> int:
        return (
            self.count * (2 + self.lanes) + self.lanes * (1 + requantization.cycles(self.form)) + 3
        )

    @property
    def instructions(self) -> int:
        return 8 + self.lanes * (3 + requantization.instructions(self.form))

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, table, output = pointers
        finish = load_finish(b, self.form, table, output)

        def emit() -> None:
            words = (
                b.load(xpulp.LoadWordOp, input) for _ in b.loop(self.count, {input: self.step})
            )
            finish(lane_sums(b, self.lanes, self.offset, words), 0)

        return emit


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
