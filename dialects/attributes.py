"""Conversions between Python or NumPy values and builtin attributes."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import (
    I64,
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    Float32Type,
    IntegerAttr,
    IntegerType,
    NameLoc,
    NoneAttr,
    Signedness,
    StringAttr,
    TensorType,
    f32,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Ints: TypeAlias = DenseArrayBase[I64]

u8 = IntegerType(8, Signedness.UNSIGNED)

_ELEMENTS: dict[np.dtype[Any], IntegerType | Float32Type] = {
    np.dtype("i1"): i8,
    np.dtype("u1"): u8,
    np.dtype("<i4"): i32,
    np.dtype("<i8"): i64,
    np.dtype("<f4"): f32,
}
_DTYPES: dict[Attribute, np.dtype[Any]] = {element: dt for dt, element in _ELEMENTS.items()}


def require(condition: object, message: str) -> None:
    """A line of a verifier."""
    if not condition:
        raise VerifyException(message)


def ints(values: Iterable[int]) -> Ints:
    return DenseArrayBase(i64, BytesAttr(np.fromiter(values, "<i8").tobytes()))


def integer(value: int) -> IntegerAttr[I64]:
    return IntegerAttr(value, i64)


def element_for(dtype: np.dtype[Any]) -> IntegerType | Float32Type:
    return _ELEMENTS[dtype]


def dtype_for(element: Attribute) -> np.dtype[Any]:
    require(element in _DTYPES, f"the element type {element} is not supported")
    return _DTYPES[element]


def dense(values: Array) -> DenseIntOrFPElementsAttr:
    tensor = TensorType(element_for(values.dtype), values.shape)
    return DenseIntOrFPElementsAttr(tensor, BytesAttr(values.tobytes()))


def array(attr: DenseIntOrFPElementsAttr) -> Array:
    """A read-only view of the attribute's bytes."""
    flat = np.frombuffer(attr.data.data, dtype_for(attr.get_element_type()))
    return flat.reshape(attr.get_shape())


def tensor_type(value: SSAValue) -> TensorType:
    if not isa(value.type, TensorType):
        raise VerifyException(f"expected a tensor, not {value.type}")
    return value.type


def shape_of(value: SSAValue) -> Shape:
    return tensor_type(value).get_shape()


def element_of(value: SSAValue) -> Attribute:
    return tensor_type(value).element_type


def format_shape(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def node_location(name: str) -> NameLoc:
    return NameLoc(StringAttr(name), NoneAttr())


def node_name(op: Operation) -> str:
    """The source node that `op` came from, or else what the IR calls it."""
    if isinstance(op.location, NameLoc):
        return op.location.desc.data
    return next((result.name_hint for result in op.results if result.name_hint), op.name)
