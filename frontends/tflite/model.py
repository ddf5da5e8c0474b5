"""Reads a TFLite flatbuffer into plain records, and refuses one that is damaged."""

import struct
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from ...dialects.attributes import Array, Shape, element_for, require
from ...dialects.quant import UniformType
from ...dialects.shaped import require_size
from ...errors import GapforgeError
from ..graph import SourceNode, require_count

schema: Any = import_module("ai_edge_litert.schema_py_generated")

_TYPES = "BOOL", "FLOAT16", "FLOAT32", "FLOAT64", "INT8", "INT16", "INT32", "INT64", "UINT8"


@cache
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
    is_sparse: bool
    is_state: bool

    def __str__(self) -> str:
        return self.name

    @property
    def dtype(self) -> np.dtype[Any]:
        require(self.type_name in _TYPES, f"{self.type_name.lower()} tensors are not supported")
        return np.dtype(self.type_name.lower())

    def element(self, axis: int | None = None) -> Attribute:
        """`axis` is where the scales lie in the imported tensor, if that is not as in the file."""
        storage = element_for(self.dtype)
        # The scale of a bias follows from its layer's, and some files give plain numbers one.
        if not isinstance(storage, IntegerType) or self.dtype.itemsize > 2 or not self.scales.any():
            return storage
        zero_points = self.zero_points
        if len(zero_points) == 1:
            zero_points = np.repeat(zero_points, len(self.scales))
        axis = None if len(self.scales) == 1 else self.axis if axis is None else axis
        return UniformType.of(storage, self.scales, zero_points, axis)

    def values(self) -> Array:
        """State starts at zero."""
        require(not self.is_sparse, f"{self.name!r} is sparse, which is not supported")
        if self.is_state:
            zero = self.zero_points[0] if self.dtype.kind != "f" else 0
            return np.full(require_size(self.shape), zero, self.dtype)
        require(
            len(self.data) == prod(require_size(self.shape)) * self.dtype.itemsize,
            f"{self.name!r} is no input, and its data does not match its shape",
        )
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class Graph:
    """A node's details are its options. It has no name, so it goes by that of its first output."""

    tensors: list[Tensor]
    nodes: list[SourceNode]
    inputs: list[Tensor]
    outputs: list[Tensor]


def read_model(data: bytes) -> list[Graph]:
    """The main graph, and then the bodies of its control flow."""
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


def _unpack(data: bytes) -> list[Graph]:
    packed = schema.Model.GetRootAs(data)
    graphs = map(packed.Subgraphs, range(packed.SubgraphsLength()))
    if (count := sum(graph.OperatorsLength() for graph in graphs)) > len(data) // 4:
        raise ValueError("each operator takes at least a word")
    require_count(count)
    model = schema.ModelT.InitFromObj(packed)

    def contents(buffer: Any) -> bytes:
        if buffer.offset > 1:
            if buffer.offset + buffer.size > len(data):
                raise ValueError("a buffer ends after the file")
            return data[buffer.offset : buffer.offset + buffer.size]
        return b"" if buffer.data is None else bytes(buffer.data)

    def kind(code: Any) -> str:
        if code.customCode:
            return f"CUSTOM {code.customCode.decode(errors='replace')!r}"
        return enum_name(schema.BuiltinOperator, max(code.builtinCode, code.deprecatedBuiltinCode))

    buffers, kinds = (
        list(map(contents, model.buffers)),
        list(map(kind, _items(model.operatorCodes))),
    )
    main, *others = (_graph(graph, buffers, kinds) for graph in model.subgraphs)
    return [main, *others]


def _graph(graph: Any, buffers: list[bytes], kinds: list[str]) -> Graph:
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
            is_sparse=source.sparsity is not None,
            is_state=bool(source.isVariable),
        )

    tensors = {index: tensor(index, source) for index, source in enumerate(_items(graph.tensors))}

    def node(source: Any) -> SourceNode:
        kind = kinds[int(source.opcodeIndex)]
        inputs = [None if i == -1 else tensors[i] for i in _ints(source.inputs)]
        outputs = [tensors[i] for i in _ints(source.outputs)]
        options = source.builtinOptions or source.builtinOptions2
        return SourceNode(outputs[0].name if outputs else kind, kind, inputs, outputs, options)

    return Graph(
        list(tensors.values()),
        list(map(node, _items(graph.operators))),
        [tensors[i] for i in _ints(graph.inputs)],
        [tensors[i] for i in _ints(graph.outputs)],
    )
