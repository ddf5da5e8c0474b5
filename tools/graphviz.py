"""Draws a module, for Graphviz's `dot`."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa
from xdsl.utils.target import Target

from ..dialects import npu, tf
from ..dialects.attributes import format_shape, node_name
from ..dialects.network import functions, input_ports, output_ports, returned
from ..errors import printable


def _quoted(*lines: str) -> str:
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def _label(op: Operation) -> str:
    fused = (op.properties.get(name) for name in ("activation", "pool", "last_activation"))
    steps = [
        f"{attr.data.kind} pool" if isinstance(attr, tf.PoolingAttr) else attr.data.name
        for attr in fused
        if isinstance(attr, tf.PoolingAttr)
        or (isinstance(attr, tf.ActivationAttr) and attr.data != tf.NONE)
    ]
    return _quoted(" + ".join([op.name, *steps]), *{node_name(op)[-40:]} - {op.name})


@dataclass(frozen=True)
class GraphvizTarget(Target):
    """A node for each op but constants, and an edge with its shape for each value."""

    name = "graphviz"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        lines: list[str] = []
        sources: dict[SSAValue, int] = {}

        def node(
            label: str, shape: str, reads: tuple[SSAValue, ...], makes: tuple[SSAValue, ...]
        ) -> None:
            number = len(lines)
            lines.append(f"n{number} [label={label}, shape={shape}]")
            for value in filter(sources.__contains__, reads):
                size = format_shape(value.type.get_shape()) if isa(value.type, TensorType) else ""
                lines.append(f"n{sources[value]} -> n{number} [label={_quoted(size)}]")
            sources.update(dict.fromkeys(makes, number))

        for function in functions(module):
            for port, argument in zip(input_ports(function), function.args, strict=True):
                node(_quoted(port.name), "ellipse", (), (argument,))
            for op in list(function.body.ops)[:-1]:
                if not isinstance(op, tf.ConstOp | npu.ConstantOp):
                    reads = tuple(value for inner in op.walk() for value in inner.operands)
                    node(_label(op), "box", reads, op.results)
            for port, value in zip(output_ports(function), returned(function), strict=True):
                node(_quoted(port.name), "ellipse", (value,), ())
        output.write("digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n")
