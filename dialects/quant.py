"""The `!quant.uniform` element type, spelled as in MLIR."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xdsl.dialects.builtin import BytesAttr, IntAttr, IntegerType, NoneAttr, i8, i16, i32
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .attributes import dtype_for, require, u8, u16
from .reals import format_real

_STORAGE: dict[str, Attribute] = {
    "i8": i8,
    "u8": u8,
    "i16": i16,
    "u16": u16,
    "i32": i32,
}


@irdl_attr_definition
class UniformType(ParametrizedAttribute, TypeAttribute):
    """
    Integers that stand for `scale * (stored - zero_point)`, with one pair for the whole tensor
    or one for each index of an axis. Scales are float32. A zero point of 0 may be left out.

        !quant.uniform<i8:f32, 0.5:-128>
        !quant.uniform<i8:f32:3, {0.5, 0.25}>
    """

    name = "quant.uniform"

    storage: IntegerType
    scale_bytes: BytesAttr
    zero_point_bytes: BytesAttr
    axis_attr: IntAttr | NoneAttr

    @staticmethod
    def of(
        storage: IntegerType, scales: ArrayLike, zero_points: ArrayLike, axis: int | None = None
    ) -> "UniformType":
        return UniformType(storage, *_parameters(scales, zero_points, axis))

    @property
    def scales(self) -> NDArray[np.float32]:
        return np.frombuffer(self.scale_bytes.data, "<f4")

    @property
    def zero_points(self) -> NDArray[np.int64]:
        return np.frombuffer(self.zero_point_bytes.data, "<i8")

    @property
    def axis(self) -> int | None:
        return self.axis_attr.data if isinstance(self.axis_attr, IntAttr) else None

    @property
    def scale(self) -> float:
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points[0])

    @property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest stored value."""
        info = np.iinfo(dtype_for(self.storage))
        return int(info.min), int(info.max)

    def transposed(self, order: Sequence[int]) -> "UniformType":
        """For a tensor whose axes are put in this order."""
        axis = None if self.axis is None else order.index(self.axis)
        return UniformType.of(self.storage, self.scales, self.zero_points, axis)

    def verify(self) -> None:
        scales, zero_points = self.scales, self.zero_points
        require(
            self.storage in _STORAGE.values(), "the storage type must be i8, u8, i16, u16 or i32"
        )
        require(len(scales) == len(zero_points), "each scale needs one zero point")
        require(self.axis is not None or len(scales) == 1, "several scales need an axis")
        require(np.all(np.isfinite(scales) & (scales > 0)), "scales must be positive and finite")
        low, high = self.limits
        require(
            np.all((low <= zero_points) & (zero_points <= high)),
            f"zero points must lie in {low}..{high}",
        )

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def parse_pair() -> tuple[float, int]:
            scale = parser.parse_number()
            return scale, parser.parse_integer() if parser.parse_optional_punctuation(":") else 0

        with parser.in_angle_brackets():
            storage = parser.parse_identifier()
            if storage not in _STORAGE:
                parser.raise_error("the storage type must be i8, u8, i16, u16 or i32")
            parser.parse_punctuation(":")
            parser.parse_keyword("f32")
            axis = None
            if parser.parse_optional_punctuation(":"):
                axis = parser.parse_integer(allow_negative=False)
            parser.parse_punctuation(",")
            if axis is None:
                pairs = [parse_pair()]
            else:
                pairs = parser.parse_comma_separated_list(parser.Delimiter.BRACES, parse_pair)
        return _STORAGE[storage], *_parameters([p[0] for p in pairs], [p[1] for p in pairs], axis)

    def print_parameters(self, printer: Printer) -> None:
        storage = next(name for name, type in _STORAGE.items() if type == self.storage)
        pairs = ", ".join(
            format_real(scale) + (f":{zero_point}" if zero_point else "")
            for scale, zero_point in zip(self.scales, self.zero_points, strict=True)
        )
        if self.axis is None:
            printer.print_string(f"<{storage}:f32, {pairs}>")
        else:
            printer.print_string(f"<{storage}:f32:{self.axis}, {{{pairs}}}>")


def _parameters(
    scales: ArrayLike, zero_points: ArrayLike, axis: int | None
) -> tuple[BytesAttr, BytesAttr, IntAttr | NoneAttr]:
    return (
        BytesAttr(np.asarray(scales, "<f4").tobytes()),
        BytesAttr(np.asarray(zero_points, "<i8").tobytes()),
        NoneAttr() if axis is None else IntAttr(axis),
    )


def are_alike(a: Attribute, b: Attribute) -> bool:
    """Of element types. Converters leave scales a rounding error apart, as TFLite allows."""
    return a == b or (
        isinstance(a, UniformType)
        and isinstance(b, UniformType)
        and (a.storage, a.zero_point) == (b.storage, b.zero_point)
        and a.axis is b.axis is None
        and abs(a.scale - b.scale) <= 1e-6
    )


def storage_dtype(element: Attribute) -> np.dtype[Any]:
    """The NumPy type that holds elements of any type, quantised or not."""
    return dtype_for(element.storage if isinstance(element, UniformType) else element)


Quant = Dialect("quant", [], [UniformType])
