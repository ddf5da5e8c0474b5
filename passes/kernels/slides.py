"""
A window slides along one axis of the input, and takes in a line across it at a time, so that no
line is loaded twice.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ...dialects.attributes import Shape


class Slide(NamedTuple):
    """The way of a window of `extent` lines to its `results`."""

    results: int
    stride: int
    extent: int
    padding: Shape
    """How many of the first and of the last lines that it meets lie outside the input."""

    def place(self, line: int) -> int | None:
        """Of a line, from the first one in the input."""
        end = (self.results - 1) * self.stride + self.extent - self.padding[1]
        return line - self.padding[0] if self.padding[0] <= line < end else None

    def new_lines(self, result: int) -> range:
        """Those that the window before has not seen."""
        end = result * self.stride + self.extent
        return range(end - min(self.stride, self.extent), end)

    def runs(self) -> Iterator[range]:
        """Of results whose new lines lie alike, so that one loop serves them."""

        def outside(result: int) -> list[bool]:
            return [self.place(line) is None for line in self.new_lines(result)]

        for _, run in groupby(range(self.results), outside):
            results = list(run)
            yield range(results[0], results[-1] + 1)
