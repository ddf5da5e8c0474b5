"""Kernels that work on a byte or a word at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import clamp, on_magnitude
from .kernel import SimpleBody, packed, store_bytes
from .requantization import load_general


@dataclass(frozen=True)
class Fill(SimpleBody):
    NAME: ClassVar = "fill"

    lanes: int
    value: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        store_bytes(b, b.constant(packed(*[self.value] * 4)), self.lanes, pointers[0])


@dataclass(frozen=True)
class Copy(SimpleBody):
    NAME: ClassVar = "copy"

    lanes: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers
        load = xpulp.LoadByteOp if self.lanes == 1 else xpulp.LoadWordOp
        store_bytes(b, b.load(load, input), self.lanes, output)


@dataclass(frozen=True)
class LookUp(SimpleBody):
    NAME: ClassVar = "look_up"

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, table, output = pointers
        index = b.load(xpulp.LoadUnsignedByteOp, input)
        b.store(xpulp.StoreByteOp, b.emit(xpulp.LookUpByteOp(b.address(table), index)), output)


@dataclass(frozen=True)
class Add(SimpleBody):
    NAME: ClassVar = "add"

    terms: Shape
    limits: Shape

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        *inputs, output = pointers
        *factors, offset, shift = self.terms
        operands = [b.load(xpulp.LoadByteOp, input) for input in inputs]
        sum = b.constant(offset)
        for operand, factor in zip(operands, factors, strict=True):
            sum = b.emit(xpulp.MacOp(sum, operand, b.constant(factor)))
        result = clamp(b, b.emit(rv32.SraiOp(sum, shift)), *self.limits)
        b.store(xpulp.StoreByteOp, result, output)


@dataclass(frozen=True)
class TableAdd(SimpleBody):
    NAME: ClassVar = "table_add"

    squares: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        *inputs, table, output = pointers
        indices = [b.load(xpulp.LoadUnsignedByteOp, input) for input in inputs]
        lhs, rhs = (
            b.emit(xpulp.LookUpWordOp(b.address(table, 1024 * i), b.emit(rv32.SlliOp(index, 2))))
            for i, index in enumerate(indices)
        )
        requantize = load_general(b, table, 2048)
        total = b.emit(riscv.AddOp(lhs, rhs))
        total = b.emit(riscv.MulOp(total, total)) if self.squares else total
        b.store(xpulp.StoreByteOp, requantize(total), output)


@dataclass(frozen=True)
class Extreme(SimpleBody):
    NAME: ClassVar = "extreme"

    lower: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        *inputs, output = pointers
        lhs, rhs = (b.load(xpulp.LoadByteOp, input) for input in inputs)
        b.store(
            xpulp.StoreByteOp,
            b.emit((xpulp.MinOp if self.lower else xpulp.MaxOp)(lhs, rhs)),
            output,
        )


@dataclass(frozen=True)
class Gather(SimpleBody):
    NAME: ClassVar = "gather"

    lanes: int
    step: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, table, output = pointers
        offset = b.emit(riscv.MulOp(b.load(xpulp.LoadWordOp, table), b.constant(self.step)))
        store_bytes(b, b.emit(xpulp.LookUpWordOp(b.address(input), offset)), self.lanes, output)


@dataclass(frozen=True)
class Bilinear(SimpleBody):
    """All channels of one pixel."""

    NAME: ClassVar = "bilinear"

    channels: int
    strides: Shape
    """Of the input's rows and columns."""

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, *tables, output = pointers

        def neighbours(table: Pointer, stride: int) -> list[tuple[SSAValue, SSAValue]]:
            *indices, share = (b.load(xpulp.LoadWordOp, table, at) for at in (0, 4, 8))
            offsets = (b.emit(riscv.MulOp(index, b.constant(stride))) for index in indices)
            return list(
                zip(offsets, (b.emit(riscv.SubOp(b.constant(1024), share)), share), strict=True)
            )

        rows, columns = map(neighbours, tables, self.strides)
        corner = b.address(input)
        corners = {
            b.pointer(b.emit(riscv.AddOp(b.emit(riscv.AddOp(corner, row)), column))): b.emit(
                riscv.MulOp(height, width)
            )
            for row, height in rows
            for column, width in columns
        }
        for _ in b.loop(self.channels, dict.fromkeys([*corners, output], 1)):
            total = b.constant(0)
            for pointer, share in corners.items():
                total = b.emit(xpulp.MacOp(total, b.load(xpulp.LoadByteOp, pointer), share))
            rounded = on_magnitude(
                b, total, lambda x: b.emit(xpulp.AddShiftOp(x, b.constant(2**19), 20))
            )
            b.store(xpulp.StoreByteOp, rounded, output)
