"""Kernels that compute each byte from those at its place."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, repeat
from typing import ClassVar

from xdsl.dialects import riscv, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from . import requantization
from .builder import Builder, Pointer
from .fixed_point import clamp
from .kernel import Lanewise
from .requantization import load_finish, load_general


@dataclass(frozen=True, kw_only=True)
class LookUp(Lanewise):
    NAME: ClassVar = "look_up"

    @property
    def cycles(self) -> int:
        """A table is read all over the banks, so that most loads meet another core's."""
        return max(self.loads(0) + 2 * self.lanes, 5) + self.lanes * 3 // 4

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        return self.loads(1) + 1

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        tables = [b.address(pointers[1], self.at(1, lane)) for lane in range(self.loads(1))]

        def emit() -> None:
            indices = self.load(b, pointers, 0, xpulp.LoadUnsignedByteOp)
            pairs = zip(cycle(tables), indices, strict=False)
            self.store(b, pointers, [b.emit(xpulp.LookUpByteOp(*pair)) for pair in pairs])

        return emit


@dataclass(frozen=True, kw_only=True)
class Binary(Lanewise, ABC):
    LOAD: ClassVar[type[xpulp.LoadOp]] = xpulp.LoadByteOp

    @abstractmethod
    def combiner(
        self, b: Builder, pointers: Sequence[Pointer]
    ) -> Callable[[SSAValue, SSAValue], SSAValue]:
        """Emits what comes before the loops."""

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        combine = self.combiner(b, pointers)

        def emit() -> None:
            operands = (self.load(b, pointers, operand, self.LOAD) for operand in range(2))
            self.store(b, pointers, list(map(combine, *operands)))

        return emit


@dataclass(frozen=True, kw_only=True)
class Add(Binary):
    NAME: ClassVar = "add"

    terms: Shape
    limits: Shape

    @property
    def cycles(self) -> int:
        lane = 5 + (sum(self.limits) != -1)
        return self.loads(0) + self.loads(1) + self.lanes * lane + (self.lanes == 1)

    def combiner(
        self, b: Builder, pointers: Sequence[Pointer]
    ) -> Callable[[SSAValue, SSAValue], SSAValue]:
        def add(x: SSAValue, y: SSAValue) -> SSAValue:
            lhs, rhs, offset = map(b.constant, self.terms[:3])
            total = b.emit(xpulp.MacOp(b.emit(riscv.MulOp(x, lhs)), y, rhs))
            return clamp(b, b.emit(xpulp.AddShiftOp(total, offset, self.terms[3])), *self.limits)

        return add


@dataclass(frozen=True, kw_only=True)
class TableAdd(Binary):
    NAME: ClassVar = "table_add"
    LOAD: ClassVar = xpulp.LoadUnsignedByteOp

    squares: int
    terms: Shape = ()

    @property
    def cycles(self) -> int:
        if not self.terms:
            return self.lanes * (27 + self.squares)
        return self.lanes * (11 + 2 * bool(self.terms[0]) + (sum(self.terms[3:]) != -1))

    def combiner(
        self, b: Builder, pointers: Sequence[Pointer]
    ) -> Callable[[SSAValue, SSAValue], SSAValue]:
        tables = [b.address(pointers[2], 1024 * operand) for operand in range(2)]
        requantize = partial(self._shift, b) if self.terms else load_general(b, pointers[2], 2048)

        def add(*indices: SSAValue) -> SSAValue:
            offsets = [b.emit(rv32.SlliOp(index, 2)) for index in indices]
            total = b.emit(riscv.AddOp(*map(b.emit, map(xpulp.LookUpWordOp, tables, offsets))))
            return requantize(b.emit(riscv.MulOp(total, total)) if self.squares else total)

        return add

    def _shift(self, b: Builder, x: SSAValue) -> SSAValue:
        jump, offset, shift, low, high = self.terms
        if jump:
            x = b.emit(xpulp.MacOp(x, b.emit(rv32.SraiOp(x, 31)), b.constant(jump)))
        return clamp(b, b.emit(xpulp.AddShiftOp(x, b.constant(offset), shift)), low, high)


@dataclass(frozen=True, kw_only=True)
class Extreme(Binary):
    NAME: ClassVar = "extreme"

    lower: int

    @property
    def cycles(self) -> int:
        return self.loads(0) + self.loads(1) + 2 * self.lanes + (self.lanes == 1)

    def combiner(
        self, b: Builder, pointers: Sequence[Pointer]
    ) -> Callable[[SSAValue, SSAValue], SSAValue]:
        return lambda x, y: b.emit((xpulp.MinOp if self.lower else xpulp.MaxOp)(x, y))


@dataclass(frozen=True, kw_only=True)
class Mul(Lanewise):
    """The lanes of its result are adjacent."""

    NAME: ClassVar = "mul"

    form: Form
    offset: int
    zero_points: Shape
    factor: int = -1
    """An operand that repeats, and stays in registers while it does."""

    @property
    def cycles(self) -> int:
        lane = 3 if self.kept is not None else 4 + sum(map(bool, self.zero_points))
        return self.lanes * (lane + requantization.cycles(self.form)) + 1

    @property
    def kept(self) -> int | None:
        return self.factor if self.factor >= 0 else None

    @property
    def start_cycles(self) -> int:
        return requantization.loads(self.form, 1) + (self.kept is not None) * (4 * self.lanes + 2)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        finish = load_finish(b, self.form, *pointers[2:])

        def centred(operand: int) -> list[SSAValue]:
            stored, zero = self.load(b, pointers, operand), self.zero_points[operand]
            return [b.emit(riscv.AddiOp(x, -zero)) for x in stored] if zero else stored

        def products(*columns: Iterable[SSAValue]) -> list[SSAValue]:
            return list(map(b.emit, map(xpulp.MacOp, *columns)))

        offsets = repeat(b.constant(self.offset))
        if self.kept is None:
            return lambda: finish(products(offsets, centred(0), centred(1)), 0)
        other, factors = 1 - self.factor, centred(self.factor)
        starts = products(offsets, factors, repeat(b.constant(-self.zero_points[other])))
        return lambda: finish(products(starts, factors, self.load(b, pointers, other)), 0)
