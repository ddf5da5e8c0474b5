"""A matrix times one vector, whole or in pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from .builder import Builder, Pointer
from .kernel import SimpleBody, add_multiple
from .matmul import Sums, accumulate, finish, load_biases, product_cycles, product_instructions
from .requantization import Epilogue

_BLOCK = 4


def _multiply(
    b: Builder,
    sums: Sums,
    input: Pointer,
    weights: Pointer,
    at: int,
    words: int | SSAValue,
    offsets: Sequence[SSAValue],
) -> None:
    """`offsets` may have what each weight lacks."""
    totals = [b.variable(b.constant(0)) for _ in offsets]
    vector = b.pointer(b.address(input))
    for _ in b.loop(words, {vector: 4, weights: 4 * _BLOCK}):
        word = accumulate(b, sums, vector, 0, weights, at)
        for total in totals:
            total.value = add_multiple(b, total.value, word, 1)
    for total, offset in zip(totals, offsets, strict=True):
        for (sum,) in sums:
            sum.value = b.emit(xpulp.MacOp(sum.value, total.value, offset))


@dataclass(frozen=True)
class MatVec(SimpleBody):
    """`lanes` channels of a block, for one vector whose length the block itself states."""

    NAME: ClassVar = "matvec"

    form: Form
    lanes: int
    has_offset: int = 0

    def cycles(self, words: int) -> int:
        return product_cycles(self.form, self.lanes, 1, words) + self.has_offset * (words + 8)

    @property
    def instructions(self) -> int:
        return product_instructions(self.form, self.lanes, 1) + 8 * self.has_offset - 8

    def own_steps(self, steps: Shape) -> Shape:
        # The loop over the words has passed the weights themselves.
        return 0, self._header + self.form.block_bytes(_BLOCK), _BLOCK

    @property
    def _header(self) -> int:
        return 4 * (1 + self.has_offset + _BLOCK)

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, weights, output = pointers
        words, *offsets = (
            b.load(xpulp.LoadWordOp, weights, 4 * i) for i in range(1 + self.has_offset)
        )
        sums = load_biases(b, weights, self._header - 4 * _BLOCK, self.lanes, 1)
        _multiply(b, sums, input, weights, self._header, words, offsets)
        finish(b, sums, Epilogue(b, self.form, _BLOCK, weights, self._header), output, 0)


@dataclass(frozen=True)
class PartialSums(SimpleBody):
    """A block's sums over one piece of the vector."""

    NAME: ClassVar = "partial_sums"

    words: int
    offset: int

    @property
    def cycles(self) -> int:
        return 14 + self.words * (2 * _BLOCK + 1 + bool(self.offset))

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, weights, output = pointers
        sums = [[b.variable(b.constant(0))] for _ in range(_BLOCK)]
        offsets = [b.constant(self.offset)] if self.offset else []
        _multiply(b, sums, input, weights, 0, self.words, offsets)
        for lane, (sum,) in enumerate(sums):
            b.store(xpulp.StoreWordOp, sum.value, output, 4 * lane)


@dataclass(frozen=True)
class Total(SimpleBody):
    """`lanes` channels of a block, from `count` partial sums that lie a `step` apart."""

    NAME: ClassVar = "total"

    form: Form
    lanes: int
    count: int
    step: int

    @property
    def cycles(self) -> int:
        return product_cycles(self.form, self.lanes, 1, self.count)

    @property
    def instructions(self) -> int:
        return product_instructions(self.form, self.lanes, 1)

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, weights, output = pointers
        sums = load_biases(b, weights, 0, self.lanes, 1)
        for _ in b.loop(self.count, {input: self.step}):
            parts = [b.load(xpulp.LoadWordOp, input, 4 * lane) for lane in range(self.lanes)]
            for (sum,), part in zip(sums, parts, strict=True):
                sum.value = b.emit(riscv.AddOp(sum.value, part))
        finish(b, sums, Epilogue(b, self.form, _BLOCK, weights, 4 * _BLOCK), output, 0)
