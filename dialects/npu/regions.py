"""Boxes within tensors, and the box of an operand that a box of a result needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeAlias

from ..attributes import Array, Shape

Box: TypeAlias = tuple[range, ...]


def whole(shape: Shape) -> Box:
    return tuple(map(range, shape))


def sizes(box: Box) -> Shape:
    return tuple(map(len, box))


def dense_strides(shape: Sequence[int]) -> Shape:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def offset_of(box: Box, strides: Shape) -> int:
    return sum(span.start * stride for span, stride in zip(box, strides, strict=True))


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


@dataclass(frozen=True)
class Reach:
    """
    How an axis of an operand follows an `axis` of the result. Granule `i` of the result reads
    `extent` elements from `i * stride - offset`. Without an axis, all of it is read. The start
    counts `parts` to an element, and is rounded down.
    """

    axis: int | None = None
    stride: int = 1
    extent: int = 1
    offset: int = 0
    granule: int = 1
    parts: int = 1

    def span(self, box: Box, size: int) -> range:
        """Clipped to an axis of this size, so it may be empty."""
        if self.axis is None:
            return range(size)
        first, last = box[self.axis].start, box[self.axis].stop - 1
        start = (first // self.granule * self.stride - self.offset) // self.parts
        stop = (last // self.granule * self.stride - self.offset) // self.parts + self.extent
        return range(min(max(start, 0), size), min(max(stop, 0), size))

    def longest(self, counts: Array) -> Array:
        """The most elements that so many adjacent results read, if they start at a granule."""
        return self.extent - (counts - 1) // self.granule * -self.stride // self.parts
