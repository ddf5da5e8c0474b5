"""A TFLite operator, as the functions of the table see it."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import tf
from ...dialects.attributes import element_of, format_shape, node_location, require, shape_of
from ...dialects.quant import are_alike
from ...interpreter.builder import TFBuilder
from ..graph import nodes_between
from ..importer import Importer, Node, Value, lookup
from .model import Graph, Tensor, enum_name, schema

_ACTIVATIONS = {"RELU": tf.ReluOp, "RELU6": tf.Relu6Op, "TANH": tf.TanhOp}


class Constants(dict[Hashable, Value]):
    """Values that make a constant of a tensor when something first reads it."""

    def __init__(self, importer: Importer[Any]):
        self.builder = importer.builder

    def __missing__(self, tensor: Tensor) -> Value:
        builder = TFBuilder(self.builder, node_location(tensor.name))
        value = self[tensor] = builder.constant(tensor.values(), tensor.element())
        return value


class TFLiteNode(Node):
    """The importer's context is the model's graphs, and whether their shapes still hold."""

    def attribute(self, name: str, default: Any = None) -> Any:
        camel = re.sub("_(.)", lambda found: found[1].upper(), name)
        value = getattr(self.source.details, camel, None)
        return default if value is None else getattr(value, "tolist", lambda: value)()

    @property
    def output(self) -> Tensor:
        tensor = self.source.outputs[0]
        assert isinstance(tensor, Tensor)
        return tensor

    @property
    def element(self) -> Attribute:
        return self.output.element()

    @property
    def padding(self) -> str:
        return enum_name(schema.Padding, self.attribute("padding", 0))

    @property
    def activation(self) -> str:
        return enum_name(
            schema.ActivationFunctionType, self.attribute("fused_activation_function", 0)
        )

    def activated(self, x: SSAValue) -> SSAValue:
        """A fused activation becomes an op of its own."""
        if (name := self.activation) == "NONE":
            return x
        if name == "RELU_N1_TO_1":
            return self.add(tf.ClipByValueOp, x, low=-1.0, high=1.0)
        require(
            name in _ACTIVATIONS and (name != "TANH" or tf.kind_of(x) == "f"),
            f"the fused activation {name} is not supported",
        )
        return self.add(_ACTIVATIONS[name], x)

    def call(self, attribute: str, arguments: Sequence[Value | None]) -> list[Value]:
        """Inlines the graph that an option names."""
        graph: Graph = self.importer.context[0][self.attribute(attribute)]
        values = Constants(self.importer)
        values.update((t, value) for t, value in zip(graph.inputs, arguments, strict=True) if value)
        self.importer.run(nodes_between(graph.nodes, graph.inputs, graph.outputs), values)
        return [lookup(values, tensor) for tensor in graph.outputs]

    def check(self, results: Sequence[Value]) -> None:
        for tensor, result in zip(self.source.outputs, results, strict=True):
            if not isinstance(tensor, Tensor) or not isinstance(result, SSAValue):
                continue
            element, stated = element_of(result), tensor.element()
            if not are_alike(element, stated):
                raise VerifyException(f"its result is {element}, but the model says {stated}")
            # Old converters leave the shape out, and new ones give 1 for what they leave open.
            is_fixed = self.importer.context[1] and tensor.shape and -1 not in tensor.signature
            require(
                not is_fixed or shape_of(result) == tensor.shape,
                f"its result is {format_shape(shape_of(result))}, "
                f"but the model says {format_shape(tensor.shape)}",
            )
