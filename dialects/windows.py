"""The geometry of a window that slides over the height and width of an NHWC tensor."""

from collections.abc import Sequence
from dataclasses import dataclass

from .attributes import Shape, format_shape, require
from .shaped import require_size


@dataclass(frozen=True)
class Window:
    """Sizes are (height, width); the padding is (top, bottom, left, right)."""

    size: Shape
    strides: Shape
    dilations: Shape = (1, 1)
    padding: Shape = (0, 0, 0, 0)

    @property
    def extent(self) -> Shape:
        """The rows and columns from the first tap to the last."""
        return tuple((n - 1) * d + 1 for n, d in zip(self.size, self.dilations, strict=True))

    @property
    def pad_widths(self) -> tuple[Shape, ...]:
        """The padding as a (before, after) pair for each NHWC axis."""
        return (0, 0), self.padding[:2], self.padding[2:], (0, 0)

    @property
    def always_sees_input(self) -> bool:
        return all(pad < self.size[side // 2] for side, pad in enumerate(self.padding))

    def verify(self) -> None:
        pairs = {"window": self.size, "strides": self.strides, "dilations": self.dilations}
        for name, pair in pairs.items():
            require(len(pair) == 2 and min(pair) >= 1, f"the {name} must be two positive numbers")
        require(
            len(self.padding) == 4 and min(self.padding) >= 0,
            "the padding must be four numbers, none negative",
        )

    def same_padding(self, shape: Sequence[int]) -> Shape:
        """TensorFlow's SAME: an odd row or column goes to the end."""
        self.verify()
        require(len(shape) == 4, f"the input must be NHWC, not {format_shape(shape)}")
        padding: list[int] = []
        for size, extent, stride in zip(shape[1:3], self.extent, self.strides, strict=True):
            total = max((size - 1) // stride * stride + extent - size, 0)
            padding += total // 2, total - total // 2
        return tuple(padding)

    def output_shape(self, shape: Sequence[int], channels: int) -> Shape:
        self.verify()
        require(len(shape) == 4, f"the input must be NHWC, not {format_shape(shape)}")
        padded = [shape[axis] + sum(self.pad_widths[axis]) for axis in (1, 2)]
        require(min(shape) > 0, "the input is empty")
        require_size((shape[0], *padded, shape[3]))
        require(
            all(size >= extent for size, extent in zip(padded, self.extent, strict=True)),
            f"the {format_shape(self.extent)} window exceeds the {format_shape(padded)} input",
        )
        height, width = ((padded[i] - self.extent[i]) // self.strides[i] + 1 for i in (0, 1))
        return shape[0], height, width, channels

    def pooled_shape(self, shape: Sequence[int]) -> Shape:
        """The channels stay, and every position of the window must see some of the input."""
        result = self.output_shape(shape, shape[-1] if shape else 0)
        require(self.always_sees_input, "the padding must be narrower than the window")
        return result

    def spread_shape(self, shape: Sequence[int], channels: int) -> Shape:
        """The least input from which the window gives a result of this height and width."""
        self.verify()
        require(
            len(shape) == 4 and all(shape), f"the input must be NHWC, not {format_shape(shape)}"
        )
        height, width = ((shape[i + 1] - 1) * self.strides[i] + self.extent[i] for i in (0, 1))
        return require_size((shape[0], height, width, channels))
