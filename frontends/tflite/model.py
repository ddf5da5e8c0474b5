"""Reads a TFLite flatbuffer into plain records, and refuses one that is damaged."""

import struct
from dataclasses import dataclass
from importlib import import_module
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from ...dialects.attributes import Array, Shape, element_for, require
from ...dialects.quant import UniformType
from ...errors import GapforgeError

schema: Any = import_module("ai_edge_litert.schema_py_generated")

_DTYPES = {"FLOAT32": "<f4", "INT8": "i1", "INT32": "<i4", "INT64": "<i8"}


def enum_name(enum: Any, value: int) -> str:
    names = (name for name in dir(enum) if name.isupper() and getattr(enum, name) == value)
    return next(names, f"number {value}")


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: Shape
    signature: Shape
    """The shape with -1 for each size that the model leaves open."""
    type_name: str
    data: bytes
    scales: Array
    zero_points: Array
    axis: int
    is_plain: bool
    """Neither sparse nor state."""

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.type_name not in _DTYPES:
            raise VerifyException(f"{self.type_name.lower()} tensors are not supported")
        return np.dtype(_DTYPES[self.type_name])

    def element(self, axis: int | None = None) -> Attribute:
        """`axis` is where the scales lie in the imported tensor, if it may have several."""
        storage = element_for(self.dtype)
        if not isinstance(storage, IntegerType) or self.dtype.itemsize != 1:
            return storage
        require(len(self.scales), f"the int8 tensor {self.name!r} has no scale")
        require(axis is not None or len(self.scales) == 1, f"{self.name!r} has several scales")
        zero_points = self.zero_points
        if len(zero_points) == 1:
            zero_points = np.repeat(zero_points, len(self.scales))
        axis = axis if len(self.scales) > 1 else None
        return UniformType.of(storage, self.scales, zero_points, axis)

    def values(self) -> Array:
        require(self.is_plain, f"{self.name!r} is sparse or holds state, which is not supported")
        require(self.data, f"{self.name!r} must be a constant")
        require(
            min(self.shape, default=1) > 0
            and len(self.data) == prod(self.shape) * self.dtype.itemsize,
            f"the data of {self.name!r} does not match its shape",
        )
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class Operator:
    kind: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: Any

    @property
    def name(self) -> str:
        """TFLite's operators have no names, so one goes by that of its first output."""
        return self.outputs[0].name


@dataclass(frozen=True)
class Model:
    tensors: list[Tensor]
    operators: list[Operator]
    inputs: list[Tensor]
    outputs: list[Tensor]


def read_model(data: bytes) -> Model:
    if data[4:8] != b"TFL3":
        raise GapforgeError("this is not a TFLite model: it lacks the TFL3 identifier")
    try:
        return _unpack(data)
    except (struct.error, LookupError, TypeError, ValueError, OverflowError):
        raise GapforgeError("the TFLite model is damaged or cut short") from None


def _items(vector: Any) -> list[Any]:
    return [] if vector is None else list(vector)


def _ints(vector: Any) -> Shape:
    return tuple(map(int, _items(vector)))


def _unpack(data: bytes) -> Model:
    model = schema.ModelT.InitFromPackedBuf(data)
    graph = model.subgraphs[0]

    def contents(buffer: Any) -> bytes:
        if buffer.offset > 1:
            return data[buffer.offset : buffer.offset + buffer.size]
        return b"" if buffer.data is None else bytes(buffer.data)

    buffers = [contents(buffer) for buffer in model.buffers]

    def tensor(index: int, source: Any) -> Tensor:
        quantization = source.quantization or schema.QuantizationParametersT()
        return Tensor(
            name=source.name.decode(errors="replace") if source.name else f"tensor_{index}",
            shape=_ints(source.shape),
            signature=_ints(source.shapeSignature) or _ints(source.shape),
            type_name=enum_name(schema.TensorType, source.type),
            data=buffers[int(source.buffer)],
            scales=np.array(_items(quantization.scale), np.float32),
            zero_points=np.array(_items(quantization.zeroPoint) or [0], np.int64),
            axis=quantization.quantizedDimension,
            is_plain=source.sparsity is None and not source.isVariable,
        )

    tensors = {index: tensor(index, source) for index, source in enumerate(graph.tensors)}

    def operator(source: Any) -> Operator:
        code = model.operatorCodes[source.opcodeIndex]
        kind = enum_name(schema.BuiltinOperator, max(code.builtinCode, code.deprecatedBuiltinCode))
        if code.customCode:
            kind = f"CUSTOM {code.customCode.decode(errors='replace')!r}"
        inputs = [None if i == -1 else tensors[i] for i in _ints(source.inputs)]
        outputs = [tensors[i] for i in _ints(source.outputs)]
        return Operator(kind, inputs, outputs, source.builtinOptions)

    return Model(
        list(tensors.values()),
        [operator(source) for source in _items(graph.operators)],
        [tensors[i] for i in _ints(graph.inputs)],
        [tensors[i] for i in _ints(graph.outputs)],
    )
