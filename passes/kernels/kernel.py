"""A kernel is a body inside a nest of loops, of which the outermost has its count in a0."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from xdsl.dialects import riscv_func, rv32
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from .builder import Builder, Pointer

STORES: dict[int, type[xpulp.StoreOp]] = {
    1: xpulp.StoreByteOp,
    2: xpulp.StoreHalfOp,
    4: xpulp.StoreWordOp,
}


class Axis(NamedTuple):
    """A loop, with the bytes by which each iteration advances each operand."""

    times: int
    steps: Shape


@dataclass(frozen=True)
class Body(ABC):
    """The work on one item. Fields are numbers, tuples of numbers or enums, as IR holds them."""

    NAME: ClassVar[str]

    @abstractmethod
    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        """
        Emits what items have in common, and gives the function that emits an item. The pointers
        are the op's operands in order, then its result.
        """

    @property
    def kept(self) -> int | None:
        """The operand that `start` reads. It runs again whenever a loop moves that."""
        return None

    @property
    def start_cycles(self) -> int:
        return 0

    @property
    def instructions(self) -> int:
        """About how many it emits."""
        return 24

    def own_steps(self, steps: Shape) -> Shape:
        """What the kernel must add for each item, where items lie `steps` apart."""
        return steps


@dataclass(frozen=True)
class SimpleBody(Body, ABC):
    """One with nothing before the loops."""

    @abstractmethod
    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None: ...

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        return lambda: self.emit(b, pointers)


@dataclass(frozen=True)
class Kernel:
    body: Body
    steps: Shape
    axes: tuple[Axis, ...] = ()
    """Loops of fixed counts within each item, outermost first."""
    stagger: int = 0
    """The cycles by which each core starts after the one before."""

    @property
    def code_bytes(self) -> int:
        """An estimate, which needs no code."""
        return 4 * (self.body.instructions + 10 + 5 * len(self.axes) + 7 * bool(self.stagger))

    def generate(self, name: str) -> riscv_func.FuncOp:
        b = Builder(1 + len(self.steps))
        count, *addresses = b.arguments
        pointers = [b.pointer(address) for address in addresses]
        if self.stagger:
            # An empty loop has two instructions.
            turns = xpulp.MacOp(
                b.constant(1), b.emit(xpulp.CoreOp()), b.constant(self.stagger // 2)
            )
            for _ in b.loop(b.emit(turns), {}):
                pass
        loops = [(count, self.steps), *self.axes]
        depth = start_depth(self.body.kept, [steps for _, steps in loops])
        for _ in nest(b, loops[:depth], pointers):
            emit = self.body.start(b, pointers)
            for _ in nest(b, loops[depth:], pointers):
                emit()
        return b.finish(name)


@dataclass(frozen=True, kw_only=True)
class Lanewise(Body, ABC):
    """Works on a few bytes in turns, so that none waits for its load."""

    lanes: int = 1
    gaps: Shape = ()
    """From one lane to the next, in each operand."""

    @property
    @abstractmethod
    def cycles(self) -> int: ...

    @property
    def instructions(self) -> int:
        return self.start_cycles + self.cycles

    def at(self, operand: int, lane: int) -> int:
        return lane and lane * self.gaps[operand]

    def loads(self, operand: int) -> int:
        """A broadcast operand takes only one."""
        return self.lanes if self.at(operand, self.lanes - 1) else 1

    def load(
        self,
        b: Builder,
        pointers: Sequence[Pointer],
        operand: int,
        kind: type[xpulp.LoadOp] = xpulp.LoadByteOp,
    ) -> list[SSAValue]:
        values = [
            b.load(kind, pointers[operand], self.at(operand, i)) for i in range(self.loads(operand))
        ]
        return values * (self.lanes // len(values))

    def store(self, b: Builder, pointers: Sequence[Pointer], values: Sequence[SSAValue]) -> None:
        for lane, value in enumerate(values):
            b.store(xpulp.StoreByteOp, value, pointers[-1], self.at(-1, lane))


def start_depth(kept: int | None, loops: Sequence[Shape]) -> int:
    """How many of the loops with these steps lie around a body's start."""
    moving = (i + 1 for i, steps in enumerate(loops) if kept is not None and steps[kept])
    return max(moving, default=0)


def nest(
    b: Builder, axes: Sequence[tuple[int | SSAValue, Shape]], pointers: Sequence[Pointer]
) -> Iterator[None]:
    """Loops within loops, used as `Builder.loop` is."""
    if not axes:
        yield
        return
    (times, steps), *inner = axes
    for _ in b.loop(times, dict(zip(pointers, steps, strict=True))):
        yield from nest(b, inner, pointers)


def add_multiple(b: Builder, sum: SSAValue, word: SSAValue, factor: int, taps: int = 4) -> SSAValue:
    """Adds each of a word's first bytes `factor` times, from -128 to 255."""
    kind = xpulp.SumDotUnsignedOp if factor > 127 else xpulp.SumDotOp
    return b.emit(kind(sum, b.constant(packed(*[factor] * taps)), word)) if factor else sum


def store_bytes(b: Builder, word: SSAValue, lanes: int, pointer: Pointer, offset: int = 0) -> None:
    """Stores the low `lanes` bytes of a word."""
    b.store(STORES.get(lanes, xpulp.StoreHalfOp), word, pointer, offset)
    if lanes == 3:
        b.store(xpulp.StoreByteOp, b.emit(rv32.SrliOp(word, 16)), pointer, offset + 2)


def packed(*values: int) -> int:
    """A word of bytes, the lowest first."""
    return int.from_bytes(bytes(value & 0xFF for value in values), "little")
