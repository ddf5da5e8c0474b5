"""Imports a TFLite flatbuffer into the `tf` dialect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Block, SSAValue
from xdsl.utils.frontend import Frontend

from ...dialects.attributes import format_shape, require, shape_of
from ...dialects.network import blame, make_function
from ...errors import GapforgeError
from ..graph import ImportOptions, nodes_between
from .importer import Node
from .model import Model, Tensor, read_model
from .operators import OPERATORS


def import_tflite(data: bytes, options: ImportOptions) -> ModuleOp:
    model = read_model(data)
    outputs = _find(model, options.output_nodes) or model.outputs
    cuts = _find(model, options.input_nodes)
    operators = nodes_between(model.operators, cuts, outputs)
    _refuse_unknown([(op.name, op.kind) for op in operators if op.kind not in OPERATORS])
    if not outputs:
        raise GapforgeError("the model has no outputs")

    inputs = model.inputs
    if cuts or options.output_nodes:
        used = {tensor for op in operators for tensor in op.inputs} | set(outputs)
        inputs = list(dict.fromkeys([*cuts, *(tensor for tensor in inputs if tensor in used)]))
    if unknown := options.input_shapes.keys() - {tensor.name for tensor in inputs}:
        raise GapforgeError(f"the model has no input named {min(unknown)!r}")

    block = Block(arg_types=[_input_type(tensor, options) for tensor in inputs])
    values: dict[Tensor, SSAValue] = dict(zip(inputs, block.args, strict=True))
    for operator in operators:
        with blame(f"node {operator.name!r} ({operator.kind})"):
            node = Node(operator, block, values)
            result = values[node.result] = OPERATORS[operator.kind](node)
            require(
                options.input_shapes or shape_of(result) == node.result.shape,
                f"its result is {format_shape(shape_of(result))}, "
                f"but the model says {format_shape(node.result.shape)}",
            )
    for tensor in outputs:
        if tensor not in values:
            raise GapforgeError(f"the output {tensor.name!r} does not come from an input")
    named = [(tensor.name, values[tensor]) for tensor in outputs]
    return ModuleOp([make_function(block, [tensor.name for tensor in inputs], named)])


def _find(model: Model, names: Sequence[str]) -> list[Tensor]:
    by_name = {tensor.name: tensor for tensor in model.tensors}
    for name in names:
        if name not in by_name:
            raise GapforgeError(f"the model has no node named {name!r}")
    return [by_name[name] for name in names]


def _refuse_unknown(nodes: list[tuple[str, str]]) -> None:
    if nodes:
        (name, kind), others = nodes[0], sorted({kind for _, kind in nodes} - {nodes[0][1]})
        also = f" (nor are {', '.join(others)})" if others else ""
        raise GapforgeError(f"node {name!r}: the op {kind} is not supported{also}")


def _input_type(tensor: Tensor, options: ImportOptions) -> TensorType:
    with blame(f"input {tensor.name!r}"):
        shape = options.input_shapes.get(tensor.name, tensor.shape)
        require(
            tensor.name in options.input_shapes or -1 not in tensor.signature[1:],
            "its shape is dynamic; fix it with --input-shape",
        )
        require(min(shape, default=1) > 0, f"its shape {format_shape(shape)} is empty")
        return TensorType(tensor.element(), shape)


@dataclass(frozen=True)
class TFLiteFrontend(Frontend):
    """Lets `xdsl-opt` read `.tflite` files."""

    name = "tflite"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        return import_tflite(input.read(), ImportOptions())
