"""From `tf` to `npu` on tensors."""

from collections import Counter
from dataclasses import dataclass

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, TensorType, i8
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import npu, tf
from ...dialects.attributes import element_of, node_name, require, shape_of
from ...dialects.network import blame, functions, input_ports, output_ports, returned
from ...dialects.quant import UniformType
from .context import Lowering
from .ops import lower


@dataclass(frozen=True)
class ConvertTFToNPUPass(ModulePass):
    """
    Turns quantised `tf` ops into integer ops on bytes, with packed weights and exact
    requantisation. The function keeps its signature.
    """

    name = "convert-tf-to-npu"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        taken = Counter[str]()
        for function in functions(op):
            if not any(isinstance(child, npu.ResultOp) for child in function.body.ops):
                _convert(function, taken)


def _require_int8(value: SSAValue) -> None:
    element = element_of(value)
    require(
        isinstance(element, UniformType) and element.storage == i8 and element.axis is None,
        f"the chip needs int8 with one scale, not {element}",
    )


def _convert(function: FuncOp, taken: Counter[str]) -> None:
    outputs, ports = returned(function), output_ports(function)
    *old, terminator = function.body.ops
    builder = Builder(InsertPoint.before(terminator))
    values: dict[SSAValue, SSAValue] = {}

    def start_layer(node: str, kind: str, result: SSAValue, macs: int = 0) -> Lowering:
        symbol = f"{kind.lower()}_{taken[kind]}"
        taken[kind] += 1
        layer = npu.LayerOp(symbol, node, kind, shape_of(result), macs)
        Rewriter.insert_op(layer, InsertPoint.before(function))
        return Lowering(builder, values, SymbolRefAttr(symbol))

    for port, argument in zip(input_ports(function), function.args, strict=True):
        with blame(f"input {port.name!r}"):
            _require_int8(argument)
        values[argument] = builder.insert(npu.PortOp(argument, _bytes(argument))).output

    for op in old:
        if not isinstance(op, tf.ConstOp):
            with blame(f"node {node_name(op)!r}"):
                require(isinstance(op, tf.TFOp), f"the chip has no kernel for {op.name}")
                assert isinstance(op, tf.TFOp)
                _require_int8(op.output)
                lowering = start_layer(node_name(op), op.kind, op.output, op.macs)
                values[op.output] = lowering.reshape(
                    lower(op, lowering), _bytes(op.output).get_shape()
                )

    results: list[SSAValue] = []
    owned = set[SSAValue]()
    for port, output in zip(ports, outputs, strict=True):
        with blame(f"output {port.name!r}"):
            _require_int8(output)
        value = values.get(output)
        # Each result has a buffer of its own, which a kernel must fill.
        if value is None or (root := npu.root_of(value)) in owned or not _is_computed(root):
            lowering = start_layer(port.name, "Copy", output)
            source = lowering.operand(output)
            value = lowering.copy(source, [(0, 0)] * len(shape_of(source)))
        owned.add(npu.root_of(value))
        results.append(builder.insert(npu.ResultOp(value, output.type)).output)
    Rewriter.replace_op(terminator, ReturnOp(*results))
    for op in reversed(old):
        Rewriter.erase_op(op)


def _is_computed(value: SSAValue) -> bool:
    return isinstance(value.owner, npu.ComputeOp)


def _bytes(value: SSAValue) -> TensorType:
    return TensorType(i8, shape_of(value) or (1,))
