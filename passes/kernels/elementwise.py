"""Kernels that work on a byte or a word at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv, rv32

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer
from .fixed_point import clamp
from .kernel import Body, packed, store_bytes
from .requantization import load_general


@dataclass(frozen=True)
class Fill(Body):
    NAME: ClassVar = "fill"

    lanes: int
    value: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        store_bytes(b, b.constant(packed(*[self.value] * 4)), self.lanes, pointers[0])


@dataclass(frozen=True)
class Copy(Body):
    NAME: ClassVar = "copy"

    lanes: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers
        store_bytes(b, b.load(xpulp.LoadWordOp, input), self.lanes, output)


@dataclass(frozen=True)
class LookUp(Body):
    NAME: ClassVar = "look_up"

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, table, output = pointers
        index = b.load(xpulp.LoadUnsignedByteOp, input)
        b.store(xpulp.StoreByteOp, b.emit(xpulp.LookUpByteOp(b.address(table), index)), output)


@dataclass(frozen=True)
class Add(Body):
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
class TableAdd(Body):
    NAME: ClassVar = "table_add"

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        *inputs, table, output = pointers
        indices = [b.load(xpulp.LoadUnsignedByteOp, input) for input in inputs]
        lhs, rhs = (
            b.emit(xpulp.LookUpWordOp(b.address(table, 1024 * i), b.emit(rv32.SlliOp(index, 2))))
            for i, index in enumerate(indices)
        )
        requantize = load_general(b, table, 2048)
        b.store(xpulp.StoreByteOp, requantize(b.emit(riscv.AddOp(lhs, rhs))), output)
