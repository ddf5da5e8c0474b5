"""tflite-micro's LSTM, as `interpreter.recurrent` computes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import clamp
from .kernel import Lanewise, SimpleBody
from .requantization import load_general

_INT16 = -(2**15), 2**15 - 1


@dataclass(frozen=True, kw_only=True)
class Gate(Lanewise):
    NAME: ClassVar = "gate"

    words: Shape

    @property
    def cycles(self) -> int:
        return 6 + self.lanes * 60 + max(1 + 2 * self.lanes, 4) * sum(self.words)

    @property
    def instructions(self) -> int:
        return 10 + 56 * self.lanes

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        *vectors, weights, output = pointers

        def products(vector: Pointer, start: int, words: int) -> list[SSAValue]:
            rows = [start + self.at(2, lane) for lane in range(self.lanes)]
            totals = [b.variable(b.load(xpulp.LoadWordOp, weights, row)) for row in rows]
            for _ in b.loop(words, {vector: 4, weights: 4}):
                x = b.load(xpulp.LoadWordOp, vector)
                loaded = [b.load(xpulp.LoadWordOp, weights, row + 4) for row in rows]
                for total, word in zip(totals, loaded, strict=True):
                    total.value = b.emit(xpulp.SumDotOp(total.value, x, word))
            return [
                load_general(b, weights, row + 4 + 4 * words)(total.value)
                for row, total in zip(rows, totals, strict=True)
            ]

        def emit() -> None:
            parts = map(products, vectors, (0, 16 + 4 * self.words[0]), self.words)
            for lane, pair in enumerate(zip(*parts, strict=True)):
                total = clamp(b, b.emit(riscv.AddOp(*pair)), *_INT16)
                b.store(xpulp.StoreHalfOp, total, output, self.at(-1, lane))

        return emit


@dataclass(frozen=True)
class Cell(SimpleBody):
    NAME: ClassVar = "cell"

    limit: int
    shift: int

    @property
    def instructions(self) -> int:
        return 200

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        gates, state, table, output = pointers
        curve = b.address(table)

        def gate(index: int) -> SSAValue:
            x = b.load(xpulp.LoadHalfOp, gates, 2 * index)
            return _tanh(b, curve, x, 0) if index == 2 else _sigmoid(b, curve, x)

        def product(record: int, x: SSAValue, y: SSAValue) -> SSAValue:
            return load_general(b, table, 1024 + 12 * record)(b.emit(riscv.MulOp(x, y)))

        kept = product(0, gate(1), b.load(xpulp.LoadHalfOp, state))
        cell = b.emit(riscv.AddOp(kept, product(1, gate(0), gate(2))))
        cell = clamp(b, cell, max(-self.limit, _INT16[0]), min(self.limit, _INT16[1]))
        b.store(xpulp.StoreHalfOp, cell, output)
        b.store(
            xpulp.StoreHalfOp, product(2, gate(3), _tanh(b, curve, cell, self.shift)), output, 2
        )


def _interpolate(b: Builder, curve: SSAValue, x: SSAValue, bits: int, beyond: int) -> SSAValue:
    magnitude = b.emit(xpulp.AbsOp(x))
    index = b.emit(rv32.SrliOp(magnitude, bits))
    offset = b.emit(rv32.SlliOp(b.emit(xpulp.MinOp(index, b.constant(254))), 2))
    low, high = (
        b.emit(xpulp.LookUpWordOp(curve, at)) for at in (offset, b.emit(riscv.AddiOp(offset, 4)))
    )
    part = b.emit(riscv.AndiOp(magnitude, 2**bits - 1))
    value = b.emit(
        xpulp.MacOp(b.emit(rv32.SlliOp(low, bits)), part, b.emit(riscv.SubOp(high, low)))
    )
    is_beyond = b.emit(riscv.SltOp(b.constant(254), index))
    return b.emit(xpulp.MacOp(value, is_beyond, b.emit(riscv.SubOp(b.constant(beyond), value))))


def _mirrored(b: Builder, x: SSAValue, above: SSAValue, centre: int) -> SSAValue:
    """
    `above - centre` where `x` is not negative, and one below the opposite of that where it is.
    """
    distance = b.emit(riscv.SubOp(above, b.constant(centre)))
    return b.emit(riscv.XorOp(distance, b.emit(rv32.SraiOp(x, 31))))


def _sigmoid(b: Builder, curve: SSAValue, x: SSAValue) -> SSAValue:
    above = _interpolate(b, curve, b.emit(riscv.MulOp(x, b.constant(3))), 9, 0x7FFF << 10)
    return b.emit(xpulp.AddShiftOp(_mirrored(b, x, above, 2**24), b.constant(2**24 + 2**9), 10))


def _tanh(b: Builder, curve: SSAValue, x: SSAValue, shift: int) -> SSAValue:
    x = b.emit(riscv.MulOp(x, b.constant(3 << max(shift, 0))))
    if shift < 0:
        x = b.emit(xpulp.AddShiftOp(x, b.constant(1 << -shift >> 1), -shift))
    above = _interpolate(b, curve, x, 8, 0xFFFF << 8)
    return b.emit(xpulp.AddShiftOp(_mirrored(b, x, above, 2**23), b.constant(2**7), 8))
