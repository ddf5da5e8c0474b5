"""An ONNX node, as the functions of the table see it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from xdsl.ir import Attribute, SSAValue

from ...dialects.attributes import Array, element_for, element_of, node_location, require
from ...dialects.quant import UniformType
from ...dialects.shaped import require_size
from ...errors import GapforgeError
from ...interpreter.builder import TFBuilder
from ..graph import SourceNode, nodes_between, require_count
from ..importer import Importer, Node, Value, Values, lookup


def element_for_code(code: int) -> Attribute:
    return element_for(np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code)))


def _array(tensor: onnx.TensorProto) -> Array:
    require_size(tuple(tensor.dims))
    return numpy_helper.to_array(tensor)


def require_text(*names: object) -> None:
    """protobuf gives bytes for what it can't decode."""
    if not all(isinstance(name, str) for name in names):
        raise GapforgeError("the ONNX model is damaged: a name is not UTF-8")


def source_nodes(graph: onnx.GraphProto) -> list[SourceNode]:
    """A node comes after whatever its subgraphs read from outside."""
    require_count(len(graph.node))
    nodes: list[SourceNode] = []
    for node in graph.node:
        subgraphs = [a.g for a in node.attribute if a.HasField("g")]
        inner = [name for g in subgraphs for n in source_nodes(g) for name in (*n.inputs, *n.after)]
        inner += [info.name for g in subgraphs for info in g.output]
        kind = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        name, inputs = node.name or next(iter(node.output), kind), [n or None for n in node.input]
        require_text(name, node.op_type, *node.input, *node.output)
        nodes.append(SourceNode(name, kind, inputs, list(node.output), node, inner))
    return nodes


class Initializers(dict[Hashable, Value]):
    """Values that make a constant of an initializer when something first reads it."""

    def __init__(
        self, importer: Importer[Any], graph: onnx.GraphProto, outer: Values | None = None
    ):
        self.builder, self.outer = importer.builder, outer
        self.tensors = {tensor.name: tensor for tensor in graph.initializer}

    def __missing__(self, name: str) -> Value:
        if name not in self.tensors and self.outer is not None:
            return self.outer[name]
        builder = TFBuilder(self.builder, node_location(name))
        value = self[name] = builder.constant(_array(self.tensors[name]))
        return value


class OnnxNode(Node):
    """The importer's context is the opset. An attribute that nothing has read is an error."""

    def __init__(self, importer: Importer[Any], source: SourceNode, values: Values):
        super().__init__(importer, source, values)
        self.opset: int = importer.context
        self._attributes = {attribute.name: attribute for attribute in source.details.attribute}
        self._unread = set(self._attributes)

    def attribute(self, name: str, default: Any = None) -> Any:
        if name not in self._attributes:
            return default
        self._unread.discard(name)
        value: Any = onnx.helper.get_attribute_value(self._attributes[name])
        if isinstance(value, onnx.TensorProto):
            return _array(value)
        return value.decode() if isinstance(value, bytes) else value

    def ignore(self, *names: str) -> None:
        self._unread -= set(names)

    def expect(self, **values: Any) -> None:
        """These attributes must be absent, or have these values."""
        for name, value in values.items():
            require(
                (given := self.attribute(name, value)) == value, f"{name}={given} is not supported"
            )

    def input(self, index: int) -> SSAValue:
        """In ONNX a quantised tensor is plain integers, and its users state the scale."""
        value = super().input(index)
        type = element_of(value)
        return self.bitcast(value, type.storage) if isinstance(type, UniformType) else value

    def listed(self, name: str, index: int) -> list[int] | None:
        """What older opsets have as an attribute, and newer ones as an input."""
        return self.ints(index, name) if self.has(index) else self.attribute(name)

    def wants(self, index: int) -> bool:
        return any(self.source.outputs[index : index + 1])

    def call(self, name: str) -> list[Value]:
        """Inlines a subgraph without inputs."""
        graph: onnx.GraphProto = self.attribute(name)
        values, outputs = (
            Initializers(self.importer, graph, self.values),
            [o.name for o in graph.output],
        )
        self.importer.run(nodes_between(source_nodes(graph), (), outputs), values)
        return [lookup(values, output) for output in outputs]

    def check(self, results: Sequence[Value]) -> None:
        require(not self._unread, f"its attribute {min(self._unread, default='')} is not supported")
