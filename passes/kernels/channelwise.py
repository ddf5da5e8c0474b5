"""Depthwise convolutions of any window."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import riscv
from xdsl.ir import SSAValue

from ...dialects import xpulp
from ...dialects.attributes import Shape
from ...dialects.npu import ChannelwiseOp, Form
from . import requantization
from .builder import Builder, Pointer, Variable
from .kernel import Body, add_multiple, packed
from .requantization import Epilogue
from .slides import Slide


@dataclass(frozen=True)
class Channelwise(Body):
    """
    Any window of one channel, to `count` results. For each tap across the slide, words hold the
    latest bytes along it.
    """

    NAME: ClassVar = "channelwise"

    form: Form
    count: int
    stride: int
    size: Shape
    """Of the window: along the slide, and across."""
    gaps: Shape
    """Between taps, in the same order, and then between results."""
    value: int
    """Of what lies outside."""
    padding: Shape
    offset: int = 0
    """What each stored weight lacks."""
    twin: Shape = ()
    """A second slide, which shares the loads: how many taps and how many bytes of result away."""

    @property
    def _slides(self) -> list[Shape]:
        return [(0, 0), self.twin] if self.twin else [(0, 0)]

    @property
    def _shares_offset(self) -> bool:
        return bool(self.twin and self.offset)

    @property
    def _width(self) -> int:
        """The bytes of a line."""
        return self.size[1] + self._slides[-1][0]

    @property
    def accesses(self) -> int:
        """For each step of the slide."""
        return min(self.stride, self.size[0]) * self._width + len(self._slides)

    @property
    def _words(self) -> tuple[int, int]:
        return ChannelwiseOp.words_of(self.size[0])

    @property
    def _held_taps(self) -> int:
        """The words of weights that stay in registers. The others are loaded for each result."""
        (held, words), across = self._words, self.size[1]
        room = 21 - self._width * held - self.form.record_bytes // 4 - bool(self.offset)
        return across * words if across * words <= room else max(room - 3, 0)

    @property
    def result_cycles(self) -> int:
        (held, words), across = self._words, self.size[1]
        lines = min(self.stride, self.size[0]) * self._width * (1 + held)
        dots = 2 * across * words - self._held_taps
        lines += bool(self.offset) * self._width * held + 3 * self._shares_offset
        finish = requantization.cycles(self.form) + 2 + (across == 1)
        return lines + len(self._slides) * (dots + finish)

    @property
    def cycles(self) -> int:
        held, lines = self._words[0], max(self.size[0] - self.stride - self.padding[0], 0)
        return self.count * self.result_cycles + self._width * (held + lines * (1 + held)) + 4

    @property
    def instructions(self) -> int:
        return self.start_cycles + self.result_cycles * (1 + bool(self.padding[1])) + 25

    @property
    def kept(self) -> int:
        return 1

    @property
    def start_cycles(self) -> int:
        return 3 + self._held_taps + requantization.loads(self.form, 1)

    def start(self, b: Builder, pointers: Sequence[Pointer]) -> Callable[[], None]:
        input, weights, output = pointers
        (held, words), (along, across) = self._words, self.size
        slide = Slide(self.count, self.stride, along, self.padding)

        def load_tap(index: int) -> SSAValue:
            """The single weight for the newest byte is a whole number."""
            if index % words < held:
                return b.load(xpulp.LoadWordOp, weights, 4 + 4 * index)
            stored = b.load(xpulp.LoadByteOp, weights, 4 + 4 * index)
            return b.emit(riscv.AddiOp(stored, self.offset)) if self.offset else stored

        bias, taps = b.load(xpulp.LoadWordOp, weights), list(map(load_tap, range(self._held_taps)))
        epilogue = Epilogue(b, self.form, 1, weights, 4 + 4 * across * words)
        requantize, pack = epilogue.load_channel(0), epilogue.load_packer(single=True)
        outside = packed(*[self.value] * 4)

        def load(line: int, tap: int) -> SSAValue:
            if (place := slide.place(line)) is None:
                return b.constant(self.value)
            return b.load(xpulp.LoadByteOp, input, place * self.gaps[0] + tap * self.gaps[1])

        def loads(line: int) -> Iterator[SSAValue]:
            """Each is loaded a turn before its use."""
            byte = load(line, 0)
            for tap in range(1, self._width):
                byte, before = load(line, tap), byte
                yield before
            yield byte

        def push(history: list[Variable], byte: SSAValue) -> None:
            for word, later in zip(history, [*(w.value for w in history[1:]), byte], strict=False):
                word.value = b.emit(
                    xpulp.ShuffleOp(word.value, later, b.constant(packed(1, 2, 3, 4)))
                )

        def take(histories: list[list[Variable]], line: int) -> None:
            for history, byte in zip(histories, loads(line), strict=True):
                push(history, byte)

        def add(sum: SSAValue, tap: int, operands: list[SSAValue]) -> SSAValue:
            indices = range(tap * words, (tap + 1) * words)
            factors = [taps[i] if i < len(taps) else load_tap(i) for i in indices]
            kinds = [*[xpulp.SumDotOp] * held, xpulp.MacOp]
            for kind, operand, factor in zip(kinds, operands, factors, strict=False):
                sum = b.emit(kind(sum, operand, factor))
            return sum

        def step(histories: list[list[Variable]], lines: range) -> list[SSAValue]:
            for line in lines[:-1]:
                take(histories, line)
            # The last sum is what the offset adds to both slides.
            sums = [*[bias] * len(self._slides), *[b.constant(0)] * self._shares_offset]
            for tap, (history, newest) in enumerate(zip(histories, loads(lines[-1]), strict=True)):
                if held == words:
                    push(history, newest)
                users = [
                    i for i, (first, _) in enumerate(self._slides) if tap - first in range(across)
                ]
                for i in users:
                    sums[i] = add(
                        sums[i], tap - self._slides[i][0], [*(w.value for w in history), newest]
                    )
                for word in history:
                    i = users[0] if len(users) == 1 else -1
                    sums[i] = add_multiple(b, sums[i], word.value, self.offset)
                if held < words:
                    push(history, newest)
            if self._shares_offset:
                return [b.emit(riscv.AddOp(sum, sums[-1])) for sum in sums[:-1]]
            return sums

        def emit() -> None:
            histories = [
                [b.variable(b.constant(outside)) for _ in range(held)] for _ in range(self._width)
            ]
            opening = range(self.padding[0], slide.new_lines(0)[0])
            inside = len([line for line in opening if slide.place(line) is not None])
            for lines in filter(None, (opening[:inside], opening[inside:])):
                for _ in b.loop(len(lines), {input: self.gaps[0]}):
                    take(histories, lines[0])
            for run in slide.runs():
                for _ in b.loop(
                    len(run), {input: self.stride * self.gaps[0], output: self.gaps[2]}
                ):
                    sums = step(histories, slide.new_lines(run[0]))
                    for sum, (_, at) in zip(sums, self._slides, strict=True):
                        byte = pack([requantize(sum)])
                        b.store(xpulp.StoreByteOp, byte, output, run[0] * self.gaps[2] + at)

        return emit
