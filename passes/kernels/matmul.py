"""Matrix products, for convolutions and all that lowers to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import gcd, prod
from typing import ClassVar

from xdsl.dialects import riscv
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import Form
from . import requantization
from .builder import Builder, Pointer, Variable
from .kernel import Axis, Body, add_multiple, nest, packed, store_bytes
from .requantization import Epilogue

Sums = list[list[Variable]]
"""For each channel, the sum of each pixel."""


def load_biases(
    b: Builder,
    weights: Pointer,
    offset: int,
    lanes: int,
    pixels: int,
    shares: Sequence[Variable] = (),
) -> Sums:
    """The biases, plus each pixel's share if it has one."""
    biases = [b.load(xpulp.LoadWordOp, weights, offset + 4 * lane) for lane in range(lanes)]
    if not shares:
        return [[b.variable(bias) for _ in range(pixels)] for bias in biases]
    # The shares wait on the stack, so each is read only once.
    rows = [[b.emit(riscv.AddOp(share.value, biases[0])) for share in shares]]
    for rise in [b.emit(riscv.SubOp(bias, biases[0])) for bias in biases[1:]]:
        rows.append([b.emit(riscv.AddOp(sum, rise)) for sum in rows[0]])
    return [list(map(b.variable, row)) for row in rows]


def dot_for(unsigned: int) -> type[xpulp.UpdateOp]:
    return xpulp.SumDotUnsignedOp if unsigned else xpulp.SumDotOp


def add_offset(b: Builder, sum: SSAValue, word: SSAValue, offset: int, unsigned: int) -> SSAValue:
    """Adds what a word of the input makes of the weights' offset."""
    if unsigned:
        return b.emit(xpulp.SumDotUnsignedOp(sum, word, b.constant(packed(*[offset] * 4))))
    return add_multiple(b, sum, word, offset)


def accumulate(
    b: Builder,
    sums: Sums,
    input: Pointer,
    pixel_step: int,
    weights: Pointer,
    offset: int,
    kind: type[xpulp.UpdateOp] = xpulp.SumDotOp,
) -> SSAValue:
    """One word of every pixel, times one word of every channel. Returns the last pixel's."""
    pixel = b.load(xpulp.LoadWordOp, input)
    words = [b.load(xpulp.LoadWordOp, weights, offset + 4 * lane) for lane in range(len(sums))]
    for index, column in enumerate(zip(*sums, strict=True)):
        if index:
            pixel = b.load(xpulp.LoadWordOp, input, index * pixel_step)
        for sum, word in zip(column, words, strict=True):
            sum.value = b.emit(kind(sum.value, pixel, word))
    return pixel


def finish(b: Builder, sums: Sums, epilogue: Epilogue, output: Pointer, pixel_step: int) -> None:
    tops = [
        list(map(epilogue.load_channel(lane), (sum.value for sum in row)))
        for lane, row in enumerate(sums)
    ]
    pack = epilogue.load_packer()
    for index, column in enumerate(zip(*tops, strict=True)):
        store_bytes(b, pack(column), len(sums), output, index * pixel_step)


def product_cycles(form: Form, lanes: int, pixels: int, words: int) -> int:
    products = words * (lanes * pixels + lanes + pixels)
    results = lanes * pixels * (1 + requantization.cycles(form)) + pixels
    return products + results + requantization.loads(form, lanes) + 5


def product_instructions(form: Form, lanes: int, pixels: int) -> int:
    waits = requantization.cycles(form) - requantization.instructions(form)
    return product_cycles(form, lanes, pixels, 1) - lanes * pixels * waits


@dataclass(frozen=True)
class MatMul(Body):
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
    offset: int = 0
    """What each stored weight lacks."""
    repeats: int = 0
    """The room for words that come twice. With any, the innermost loop goes in pieces."""
    unsigned: int = 0
    """Whether the input's bytes are."""

    @staticmethod
    def most_pixels(form: Form) -> int:
        """What the registers hold beside the constants of this form."""
        return 2 if form.is_search else 5 if form.is_line and form.record_bytes <= 24 else 4

    @property
    def cycles(self) -> int:
        loops = sum(2 * prod(self.counts[:depth]) for depth in range(len(self.counts)))
        loops += bool(self.repeats) * (8 * prod(self.counts[:-1]) + 2)
        # Where one block has several repeats, most have some.
        loops += max(self.repeats - 1, 0) * ((self.lanes + 1) * (self.pixels + 1) + 4) * 3 // 4
        loops += bool(self.offset) * (2 * self.pixels + 4)
        # A word that lies across two banks takes one more cycle.
        crossing = 4 - gcd(4, self.input_step, *self.strides), 4 - gcd(4, self.output_step)
        loops += self.pixels * (prod(self.counts) * crossing[0] + crossing[1]) // 4
        return loops + product_cycles(self.form, self.lanes, self.pixels, prod(self.counts))

    @property
    def instructions(self) -> int:
        extra = 5 * self.pixels * bool(self.offset) + 8 * bool(self.repeats) + 3 * len(self.counts)
        return product_instructions(self.form, self.lanes, self.pixels) + extra

    @property
    def kept(self) -> int | None:
        return 0 if self.offset else None

    @property
    def start_cycles(self) -> int:
        return bool(self.offset) * (2 * self.pixels * (prod(self.counts) + 1) + 8)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, weights, output = pointers
        # What the offset adds to a pixel's sums is the same for every channel.
        shares = [b.variable(b.constant(0)) for _ in range(self.pixels * bool(self.offset))]
        if shares:
            axes = [Axis(n, (step,)) for n, step in zip(self.counts, self.strides, strict=True)]
            for _ in nest(b, axes, [input]):
                words = [
                    b.load(xpulp.LoadWordOp, input, i * self.input_step) for i in range(self.pixels)
                ]
                for share, word in zip(shares, words, strict=True):
                    share.value = add_offset(b, share.value, word, self.offset, self.unsigned)

        def emit() -> None:
            sums = load_biases(b, weights, 0, self.lanes, self.pixels, shares)
            end = (self._in_pieces if self.repeats else self._in_order)(b, sums, input, weights)
            finish(b, sums, Epilogue(b, self.form, 4, weights, end), output, self.output_step)

        return emit

    def _axes(self, depth: int, step: int) -> list[Axis]:
        """The outer loops, of which the innermost moves the weights by `step`."""
        return [
            Axis(self.counts[i], (self.strides[i], step * prod(self.counts[i + 1 : depth])))
            for i in range(depth)
        ]

    def _in_order(self, b: Builder, sums: Sums, input: Pointer, weights: Pointer) -> int:
        """Adds up the products, and returns where the weights end."""
        for _ in nest(b, self._axes(len(self.counts), 16), (input, weights)):
            accumulate(b, sums, input, self.input_step, weights, 16, dot_for(self.unsigned))
        return 16 + 16 * prod(self.counts)

    def _in_pieces(self, b: Builder, sums: Sums, input: Pointer, weights: Pointer) -> int:
        """The same for the layout with `npu.Conv2DOp.repeats`."""
        runs = prod(self.counts[:-1])
        for _ in nest(b, self._axes(len(self.counts) - 1, 4), (input, weights)):
            count = b.variable(b.load(xpulp.LoadWordOp, weights, 16))
            for _ in b.loop(count, {input: -4, weights: 4}):
                for _ in b.loop(count.value, {input: 4, weights: 16}):
                    accumulate(b, sums, input, self.input_step, weights, 20, dot_for(self.unsigned))
                count.value = b.load(xpulp.LoadWordOp, weights, 20)
            # However the run was cut, the pointer has come to its last word.
            input.position += 4 * self.counts[-1] - 4
        unused = b.load(xpulp.LoadWordOp, weights, 16 + 4 * runs)
        weights.value = b.emit(riscv.AddOp(weights.value, unused))
        weights.position = 16 + 16 * prod(self.counts) + 8 * runs + 20 * self.repeats
        return weights.position + 4
