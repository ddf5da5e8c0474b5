"""A TensorFlow node, as the functions of the table see it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from ...dialects.attributes import Shape, element_for, require
from ...dialects.shaped import require_size
from ..importer import Node, TensorList, Value, Values, lookup
from .graph import op_definition
from .library import library


def element_for_code(code: int) -> Attribute:
    dtype = library().as_dtype(code).base_dtype
    require(dtype.is_numeric or dtype.is_bool, f"{dtype.name} tensors are not supported")
    return element_for(np.dtype(dtype.as_numpy_dtype))


def sizes_of(shape: Any) -> Shape | None:
    return None if shape.unknown_rank else tuple(dimension.size for dimension in shape.dim)


def attribute_of(node: Any, name: str, default: Any = None) -> Any:
    """One that a tool has stripped has the default of the op's definition."""
    defaults = {a.name: a.default_value for a in getattr(op_definition(node.op), "attr", ())}
    if name not in node.attr and name not in defaults:
        return default
    value = node.attr[name] if name in node.attr else defaults[name]
    match value.WhichOneof("value"):
        case "s":
            return value.s.decode()
        case "type":
            return element_for_code(value.type)
        case "shape":
            return sizes_of(value.shape)
        case "tensor":
            element_for_code(value.tensor.dtype)
            require_size(sizes_of(value.tensor.tensor_shape) or ())
            return library().make_ndarray(value.tensor)
        case "list":
            return list(value.list.i)
        case "func":
            return value.func.name
        case "i" | "f" | "b" as kind:
            return getattr(value, kind)
        case _:
            return default


class TensorFlowNode(Node):
    """The importer's context is the `Graph` and its `Flattener`."""

    def attribute(self, name: str, default: Any = None) -> Any:
        return attribute_of(self.source.details, name, default)

    def value(self, index: int) -> Value:
        if (value := self.inputs[index]) is None:
            raise VerifyException(f"input {index} is missing")
        return value

    def tensors(self, index: int) -> TensorList:
        if not isinstance(value := self.inputs[index], TensorList):
            raise VerifyException(f"input {index} must be a list of tensors")
        return value

    def call(self, attribute: str, arguments: Sequence[Value]) -> list[Value]:
        """Inlines the function that an attribute names."""
        keys, nodes, results = self.importer.context[1].function(self.attribute(attribute))
        values: Values = dict(zip(keys, arguments, strict=True))
        self.importer.run(nodes, values)
        return [lookup(values, result) for result in results]
