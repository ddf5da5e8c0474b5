"""tflite-micro's LSTM, as `interpreter.recurrent` computes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import clamp
from .kernel import SimpleBody
from .requantization import load_general

_INT16 = -(2**15), 2**15 - 1


@dataclass(frozen=True)
class Gate(SimpleBody):
    NAME: ClassVar = "gate"

    words: Shape

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        *vectors, weights, output = pointers
        parts: list[SSAValue] = []
        start = 0
        for vector, words in zip(vectors, self.words, strict=True):
            total = b.variable(b.load(xpulp.LoadWordOp, weights, start))
            for _ in b.loop(words, {vector: 4, weights: 4}):
                pair = (
                    b.load(xpulp.LoadWordOp, vector),
                    b.load(xpulp.LoadWordOp, weights, start + 4),
                )
                total.value = b.emit(xpulp.SumDotOp(total.value, *pair))
            parts.append(load_general(b, weights, start + 4 + 4 * words)(total.value))
            start += 16 + 4 * words
        b.store(xpulp.StoreHalfOp, clamp(b, b.emit(riscv.AddOp(*parts)), *_INT16), output)


@dataclass(frozen=True)
class Cell(SimpleBody):
    NAME: ClassVar = "cell"

    limit: int
    shift: int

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
