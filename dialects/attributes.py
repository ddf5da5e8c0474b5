"""Conversions between Python or NumPy values and builtin attributes."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    NameLoc,
    NoneAttr,
    Signedness,
    StringAttr,
    TensorType,
    UnitAttr,
    f16,
    f32,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from .reals import real

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Ints: TypeAlias = DenseArrayBase[I64]
Property: TypeAlias = Attribute | bool | int | float | Sequence[int] | None

u8, u16 = IntegerType(8, Signedness.UNSIGNED), IntegerType(16, Signedness.UNSIGNED)

_ELEMENTS: dict[np.dtype[Any], IntegerType | AnyFloat] = {
    np.dtype(bool): i1,
    **{np.dtype(f"<i{n}"): IntegerType(8 * n) for n in (1, 2, 4, 8)},
    **{np.dtype(f"<u{n}"): IntegerType(8 * n, Signedness.UNSIGNED) for n in (1, 2, 4, 8)},
    np.dtype("<f2"): f16,
    np.dtype("<f4"): f32,
    np.dtype("<f8"): f64,
}
_DTYPES: dict[Attribute, np.dtype[Any]] = {element: dt for dt, element in _ELEMENTS.items()}


def require(condition: object, message: str) -> None:
    """A line of a verifier. Where the message is costly to make, write the `if` out."""
    if not condition:
        raise VerifyException(message)


def ints(values: Iterable[int]) -> Ints:
    return DenseArrayBase(i64, BytesAttr(np.fromiter(values, "<i8").tobytes()))


def integer(value: int) -> IntegerAttr[I64]:
    return IntegerAttr(value, i64)


def attribute_for(value: Property) -> Attribute | None:
    """A flag that is false is left out."""
    if value is None or isinstance(value, Attribute):
        return value
    if isinstance(value, bool):
        return UnitAttr() if value else None
    if isinstance(value, int):
        return integer(value)
    return real(value) if isinstance(value, float) else ints(value)


def element_for(dtype: np.dtype[Any]) -> IntegerType | AnyFloat:
    if (element := _ELEMENTS.get(dtype)) is None:
        raise VerifyException(f"{dtype.name} tensors are not supported")
    return element


def dtype_for(element: Attribute) -> np.dtype[Any]:
    if (dtype := _DTYPES.get(element)) is None:
        raise VerifyException(f"the element type {element} is not supported")
    return dtype


def dense(values: Array) -> DenseIntOrFPElementsAttr:
    tensor = TensorType(element_for(values.dtype), values.shape)
    # xDSL stores true as all ones.
    stored = -values.astype(np.int8) if values.dtype == bool else values
    return DenseIntOrFPElementsAttr(tensor, BytesAttr(stored.tobytes()))


def array(attr: DenseIntOrFPElementsAttr) -> Array:
    """A read-only view of the attribute's bytes."""
    flat = np.frombuffer(attr.data.data, dtype_for(attr.get_element_type()))
    return (flat.view(np.int8) != 0 if flat.dtype == bool else flat).reshape(attr.get_shape())


def tensor_type(value: SSAValue) -> TensorType:
    if not isinstance(type := value.type, TensorType):
        raise VerifyException(f"expected a tensor, not {type}")
    return cast(TensorType, type)


def shape_of(value: SSAValue) -> Shape:
    return tensor_type(value).get_shape()


def element_of(value: SSAValue) -> Attribute:
    return tensor_type(value).element_type


def axis_in(axis: int, rank: int) -> int:
    """Counts a negative axis from the end."""
    require(-rank <= axis < rank, f"axis {axis} is outside a tensor of {rank} axes")
    return axis % rank


def broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    columns = [
        set(sizes) - {1}
        for sizes in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)
    ]
    require(
        all(len(sizes) <= 1 for sizes in columns),
        f"{' and '.join(map(format_shape, shapes))} don't broadcast",
    )
    return tuple(max(sizes, default=1) for sizes in columns)


def joined(shapes: Sequence[Shape], axis: int) -> Shape:
    """Of a concatenation."""
    require(shapes and 0 <= axis < len(shapes[0]), f"the inputs have no axis {axis}")
    require(
        len({(len(s), s[:axis], s[axis + 1 :]) for s in shapes}) == 1,
        f"{', '.join(map(format_shape, shapes[:8]))} don't join along axis {axis}",
    )
    return *shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :]


def format_shape(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def node_location(name: str) -> NameLoc:
    return NameLoc(StringAttr(name), NoneAttr())


def node_name(op: Operation) -> str:
    """The source node that `op` came from, or else what the IR calls it."""
    if isinstance(op.location, NameLoc):
        return op.location.desc.data
    return next((result.name_hint for result in op.results if result.name_hint), op.name)


def only_moves_ones(shape: Shape, order: Sequence[int]) -> bool:
    """Whether a transpose leaves every element where it is stored."""
    moved = [axis for axis in order if shape[axis] != 1]
    return moved == sorted(moved)
