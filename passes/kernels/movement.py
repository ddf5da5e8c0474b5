"""Kernels that rearrange bytes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import ClassVar

from xdsl.dialects import riscv
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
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


@dataclass(frozen=True)
class Patch(SimpleBody):
    """Joins runs of `length` bytes into whole words. One with a negative start is all `value`."""

    NAME: ClassVar = "patch"

    starts: Shape
    length: int
    value: int = 0

    @cached_property
    def words(self) -> list[list[range]]:
        """For each word of the result, the adjacent bytes of the input that it is made of."""
        places = [start + byte for start in self.starts for byte in range(self.length)]
        words: list[list[range]] = []
        for at in range(0, len(places), 4):
            words.append(pieces := [])
            for place in places[at : at + 4]:
                start = pieces.pop().start if pieces and pieces[-1].stop == place else place
                pieces.append(range(start, place + 1))
        return words

    @property
    def instructions(self) -> int:
        return sum(2 * len(pieces) for pieces in self.words)

    @property
    def cycles(self) -> int:
        """Three in four loads of a word cross a bank."""
        crossing = sum(len(piece) > 1 for pieces in self.words for piece in pieces) * 3 // 4
        return self.instructions + crossing

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, output = pointers

        def load(piece: range) -> SSAValue:
            if piece.start < 0:
                return b.constant(packed(*[self.value] * 4))
            kind = {1: xpulp.LoadByteOp, 2: xpulp.LoadHalfOp}.get(len(piece), xpulp.LoadWordOp)
            return b.load(kind, input, piece.start)

        for first in range(0, len(self.words), 4):
            batch = self.words[first : first + 4]
            loaded = [list(map(load, pieces)) for pieces in batch]
            for index, (word, *others) in enumerate(loaded):
                filled = accumulate(map(len, batch[index]))
                for other, count in zip(others, filled, strict=False):
                    order = b.constant(packed(*range(count), *range(4, 8 - count)))
                    word = b.emit(xpulp.ShuffleOp(word, other, order))
                b.store(xpulp.StoreWordOp, word, output, 4 * (first + index))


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
