"""Convolutions of so few words that the weights and the constants stay in registers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from . import requantization
from .builder import Builder, Pointer
from .kernel import Body, store_bytes
from .matmul import add_offset, dot_for
from .requantization import Epilogue

_REGISTERS = 25
"""What two pointers, a mask and two words of the input leave."""


@dataclass(frozen=True)
class ShortMatMul(Body):
    """`lanes` channels of a block, from the `first`, for one pixel."""

    NAME: ClassVar = "short_matmul"

    form: Form
    first: int
    lanes: int
    words: int
    unsigned: int = 0
    repeats: int = 0
    """The room for words that come twice."""
    repeated: Shape = ()
    """Those that do."""
    offset: int = 0
    """What each stored weight lacks."""

    @property
    def fits(self) -> bool:
        return (
            self.form.is_line
            and self.start_cycles + self.lanes + 2 * bool(self.offset) <= _REGISTERS
        )

    @property
    def cycles(self) -> int:
        lane = self.words + len(self.repeated) + requantization.cycles(self.form)
        share = bool(self.offset) * (1 + self.words + self.lanes)
        return (
            self.words
            + share
            + self.lanes * lane
            + (3, 2, 6, 4)[self.lanes - 1]
            + self.form.has_lowest
        )

    @property
    def instructions(self) -> int:
        return self.start_cycles + self.cycles - 5

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        words = 1 + self.words + len(self.repeated)
        return self.lanes * words + requantization.loads(self.form, self.lanes)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        (input, weights, output), lanes = pointers, range(self.first, self.first + self.lanes)
        order = sorted([*range(self.words), *self.repeated])
        # A count comes before each piece, and a piece starts with each repeat.
        counts = [bool(self.repeats) + index - word for index, word in enumerate(order)]
        biases, *rows = (
            [b.load(xpulp.LoadWordOp, weights, place + 4 * lane) for lane in lanes]
            for place in (0, *(16 + 16 * index + 4 * n for index, n in enumerate(counts)))
        )
        end = 16 + 16 * self.words + (self.repeats and 12 + 20 * self.repeats)
        epilogue = Epilogue(b, self.form, 4, weights, end)
        requantizers = list(map(epilogue.load_channel, lanes))
        pack, dot = epilogue.load_packer(first=self.first), dot_for(self.unsigned)

        def emit() -> None:
            sums = [b.emit(riscv.MVOp(bias)) for bias in biases]
            shares = [b.constant(0)] if self.offset else []
            for word in range(self.words):
                x = b.load(xpulp.LoadWordOp, input, 4 * word)
                shares = [add_offset(b, share, x, self.offset, self.unsigned) for share in shares]
                for row in (row for row, own in zip(rows, order, strict=True) if own == word):
                    sums = [b.emit(dot(sum, x, own)) for sum, own in zip(sums, row, strict=True)]
            for share in shares:
                sums = [b.emit(riscv.AddOp(sum, share)) for sum in sums]
            tops = [requantize(sum) for requantize, sum in zip(requantizers, sums, strict=True)]
            store_bytes(b, pack(tops), self.lanes, output)

        return emit
