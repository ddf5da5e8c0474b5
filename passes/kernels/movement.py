"""Kernels that rearrange bytes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv

from ...dialects import xpulp
from .builder import Builder, Pointer
from .kernel import Lanewise, SimpleBody, packed, store_bytes


@dataclass(frozen=True)
class Run(SimpleBody, ABC):
    """Writes `lanes` adjacent bytes."""

    lanes: int

    @property
    def words(self) -> list[tuple[int, int]]:
        """The offset and the bytes of each."""
        return [(at, min(self.lanes - at, 4)) for at in range(0, self.lanes, 4)]

    @property
    def instructions(self) -> int:
        return self.cycles + 2

    @property
    @abstractmethod
    def cycles(self) -> int: ...


@dataclass(frozen=True)
class Fill(Run):
    NAME: ClassVar = "fill"

    value: int

    @property
    def cycles(self) -> int:
        return max(len(self.words) + 2 * (self.lanes % 4 == 3), 2)

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        for at, size in self.words:
            store_bytes(b, b.constant(packed(*[self.value] * 4)), size, pointers[0], at)


@dataclass(frozen=True)
class Copy(Run):
    NAME: ClassVar = "copy"

    mask: int = 0
    """The bits to invert in each byte."""

    @property
    def cycles(self) -> int:
        return (
            len(self.words) * (2 + bool(self.mask)) + (self.lanes <= 4) + 2 * (self.lanes % 4 == 3)
        )

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers
        words = [
            b.load(xpulp.LoadByteOp if size == 1 else xpulp.LoadWordOp, input, at)
            for at, size in self.words
        ]
        for word, (at, size) in zip(words, self.words, strict=True):
            if self.mask:
                word = b.emit(riscv.XorOp(word, b.constant(packed(*[self.mask] * 4))))
            store_bytes(b, word, size, output, at)


@dataclass(frozen=True, kw_only=True)
class Pick(Lanewise):
    """Copies bytes that lie apart."""

    NAME: ClassVar = "pick"

    @property
    def cycles(self) -> int:
        return max(self.loads(0) + self.lanes, 3)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        return lambda: self.store(b, pointers, self.load(b, pointers, 0))


@dataclass(frozen=True)
class Gather(SimpleBody):
    NAME: ClassVar = "gather"

    lanes: int
    step: int

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, table, output = pointers
        offset = b.emit(riscv.MulOp(b.load(xpulp.LoadWordOp, table), b.constant(self.step)))
        store_bytes(b, b.emit(xpulp.LookUpWordOp(b.address(input), offset)), self.lanes, output)
