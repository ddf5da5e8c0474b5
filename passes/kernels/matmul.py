"""Matrix products: convolutions and fully connected layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import ClassVar

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from . import requantization
from .builder import Builder, Pointer, Variable
from .kernel import Axis, SimpleBody, nest, store_bytes
from .requantization import Epilogue

Sums = list[list[Variable]]
"""For each channel, the sum of each pixel."""


def _start(b: Builder, weights: Pointer, offset: int, lanes: int, pixels: int) -> Sums:
    biases = [b.load(xpulp.LoadWordOp, weights, offset + 4 * lane) for lane in range(lanes)]
    return [[b.variable(bias) for _ in range(pixels)] for bias in biases]


def _accumulate(
    b: Builder, sums: Sums, input: Pointer, pixel_step: int, weights: Pointer, offset: int
) -> None:
    """One word of every pixel, times one word of every channel."""
    pixel = b.load(xpulp.LoadWordOp, input)
    words = [b.load(xpulp.LoadWordOp, weights, offset + 4 * lane) for lane in range(len(sums))]
    for index, column in enumerate(zip(*sums, strict=True)):
        if index:
            pixel = b.load(xpulp.LoadWordOp, input, index * pixel_step)
        for sum, word in zip(column, words, strict=True):
            sum.value = b.emit(xpulp.SumDotOp(sum.value, pixel, word))


def _finish(b: Builder, sums: Sums, epilogue: Epilogue, output: Pointer, pixel_step: int) -> None:
    tops = [
        list(map(epilogue.load_channel(lane), (sum.value for sum in row)))
        for lane, row in enumerate(sums)
    ]
    pack = epilogue.load_packer()
    for index, column in enumerate(zip(*tops, strict=True)):
        store_bytes(b, pack(column), len(sums), output, index * pixel_step)


def _cycles(form: Form, lanes: int, pixels: int, words: int) -> int:
    products = words * (lanes * pixels + lanes + pixels)
    return products + lanes * pixels * (1 + requantization.cycles(form)) + 5 * lanes + pixels + 4


@dataclass(frozen=True)
class MatMul(SimpleBody):
    """`lanes` channels of a block, for a few pixels, with all sums in registers."""

    NAME: ClassVar = "matmul"

    form: Form
    lanes: int
    pixels: int
    input_step: int
    output_step: int
    counts: Shape
    """Of the loops over a window's words, outermost first."""
    strides: Shape
    """Of the input, in each of these loops."""

    @staticmethod
    def most_pixels(form: Form) -> int:
        """What the registers hold beside the constants of this form."""
        return 5 if form in (Form.SPLIT, Form.WIDE) else 4

    @property
    def cycles(self) -> int:
        loops = sum(2 * prod(self.counts[:depth]) for depth in range(len(self.counts)))
        return loops + _cycles(self.form, self.lanes, self.pixels, prod(self.counts))

    @property
    def instructions(self) -> int:
        return _cycles(self.form, self.lanes, self.pixels, 1)

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, weights, output = pointers
        sums = _start(b, weights, 0, self.lanes, self.pixels)
        axes = [
            Axis(count, (stride, 16 * prod(self.counts[depth + 1 :])))
            for depth, (count, stride) in enumerate(zip(self.counts, self.strides, strict=True))
        ]
        for _ in nest(b, axes, (input, weights)):
            _accumulate(b, sums, input, self.input_step, weights, 16)
        epilogue = Epilogue(b, self.form, 4, weights, 16 + 16 * prod(self.counts))
        _finish(b, sums, epilogue, output, self.output_step)


@dataclass(frozen=True)
class MatVec(SimpleBody):
    """`lanes` channels of a block, for one vector whose length the block itself states."""

    NAME: ClassVar = "matvec"

    form: Form
    block: int
    lanes: int

    def cycles(self, words: int) -> int:
        return _cycles(self.form, self.lanes, 1, words)

    def own_steps(self, steps: Shape) -> Shape:
        # The loop over the words has passed the weights themselves.
        return 0, 4 + 4 * self.block + self.form.block_bytes(self.block), self.block

    def emit(self, b: Builder, pointers: Sequence[Pointer]) -> None:
        input, weights, output = pointers
        words = b.load(xpulp.LoadWordOp, weights)
        sums, header = _start(b, weights, 4, self.lanes, 1), 4 + 4 * self.block
        vector = b.pointer(b.address(input))
        for _ in b.loop(words, {vector: 4, weights: 4 * self.block}):
            _accumulate(b, sums, vector, 0, weights, header)
        _finish(b, sums, Epilogue(b, self.form, self.block, weights, header), output, 0)
