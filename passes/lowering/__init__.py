"""From `tf` to `npu` on tensors."""

from collections import Counter
from dataclasses import dataclass

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, TensorType, i8
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import element_of, node_name, require, shape_of
from ...dialects.edges import chip_input, chip_output
from ...dialects.network import blame, functions, input_ports, output_ports, returned
from ...dialects.quant import storage_dtype
from .context import BYTES, Lowering, require_bytes, shift_of
from .ops import has_kernel, lower


@dataclass(frozen=True)
class ConvertTFToNPUPass(ModulePass):
    """
    Turns quantised `tf` ops into integer ops on bytes, with packed weights and exact
    requantisation. The function keeps its signature: the `tf.Quantize` of a float input and the
    `tf.Dequantize` of a float output stay, and run off the chip.
    """

    name = "convert-tf-to-npu"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        taken = Counter[str]()
        for function in functions(op):
            if not any(isinstance(child, npu.ResultOp) for child in function.body.ops):
                _Conversion(function, taken).run()


class _Conversion:
    def __init__(self, function: FuncOp, taken: Counter[str]):
        self.function, self.taken = function, taken
        *self.old, self.terminator = function.body.ops
        self.builder = Builder(InsertPoint.before(self.terminator))
        self.values: dict[SSAValue, SSAValue] = {}
        self.constants: dict[Attribute, SSAValue] = {}
        self.states: dict[SSAValue, SSAValue] = {}

    def run(self) -> None:
        function = self.function
        outputs, edges = list(returned(function)), set[Operation | Block]()
        for port, argument in zip(input_ports(function), function.args, strict=True):
            with blame(f"input {port.name!r}"):
                edges.add(self._port(port.name, chip_input(argument)))
        for op in self.old:
            if op not in edges and not isinstance(op, tf.ConstOp | tf.DequantizeOp):
                with blame(f"node {node_name(op)!r}"):
                    self._lower(op)

        owned, stored = set[SSAValue](), list[SSAValue]()
        for port, output in zip(output_ports(function), outputs, strict=True):
            with blame(f"output {port.name!r}"):
                stored.append(self._owned_bytes(port.name, chip_output(output), owned))
        # Only now is it safe to overwrite them.
        for state, last in self.states.items():
            copy = self._layer("state", "Copy", last).copy(last, [(0, 0)] * len(shape_of(last)))
            self.builder.insert(npu.KeepOp.create(operands=[copy, state]))
        results = [
            self.builder.insert(npu.ResultOp(x, chip_output(y).type)).output
            for x, y in zip(stored, outputs, strict=True)
        ]
        for index, output in enumerate(outputs):
            if isinstance(edge := output.owner, tf.DequantizeOp):
                results[index] = self.builder.insert(
                    edge.clone({edge.input: results[index]})
                ).output
        Rewriter.replace_op(self.terminator, ReturnOp(*results))
        for op in list(reversed(function.body.block.ops))[1:]:
            if not isinstance(op, npu.PortOp | npu.KeepOp) and op.results[0].first_use is None:
                Rewriter.erase_op(op)

    def _layer(self, node: str, kind: str, result: SSAValue, macs: int = 0) -> Lowering:
        symbol, dtype = f"{kind.lower()}_{self.taken[kind]}", storage_dtype(element_of(result))
        self.taken[kind] += 1
        layer = npu.LayerOp(symbol, node, kind, shape_of(result), macs, dtype.name)
        Rewriter.insert_op(layer, InsertPoint.before(self.function))
        return Lowering(
            self.builder, self.values, self.constants, self.states, SymbolRefAttr(symbol)
        )

    def _port(self, name: str, value: SSAValue) -> Operation | Block:
        require_bytes(value)
        x = self.builder.insert(npu.PortOp(value, TensorType(i8, shape_of(value) or (1,)))).output
        self.values[value] = (
            self._layer(name, "Copy", value).look_up(x, BYTES ^ -128) if shift_of(value) else x
        )
        return value.owner

    def _lower(self, op: Operation) -> None:
        if not isinstance(op, tf.TFOp) or not has_kernel(type(op)):
            raise VerifyException(f"the chip has no kernel for {op.name}")
        require(all(shape_of(op.output)), "the chip takes no empty tensor")
        shape = shape_of(op.output) or (1,)
        if isinstance(op, tf.ArgOp):
            shape = *shape, storage_dtype(element_of(op.output)).itemsize
        else:
            require_bytes(op.output)
        lowering = self._layer(node_name(op), op.kind, op.output, op.macs)
        self.values[op.output] = lowering.reshape(lower(op, lowering), shape)

    def _owned_bytes(self, name: str, output: SSAValue, owned: set[SSAValue]) -> SSAValue:
        """Each result has a buffer of its own, which a kernel must fill."""

        def is_own(x: SSAValue) -> bool:
            root = npu.root_of(x)
            return root not in owned and isinstance(root.owner, npu.ComputeOp) and npu.is_whole(x)

        x = self.values.get(output)
        if x is None or shift_of(output) or not is_own(x):
            lowering = self._layer(name, "Copy", output)
            x = lowering.look_up(x or lowering.operand(output), BYTES ^ -shift_of(output))
            x = x if is_own(x) else lowering.copy(x, [(0, 0)] * len(shape_of(x)))
        owned.add(npu.root_of(x))
        return x
