"""Draws a module, for Graphviz's `dot`."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ..dialects.network import functions
from ..errors import printable
from .graphs import nodes_of


def _quoted(*lines: str) -> str:
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


@dataclass(frozen=True)
class GraphvizTarget(Target):
    """A node for each op but constants, and an edge with its shape for each value."""

    name = "graphviz"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        lines: list[str] = []
        for index, function in enumerate(functions(module)):
            for row, node in enumerate(nodes := nodes_of(function)):
                label, shape = _quoted(node.name), "ellipse"
                if node.steps:
                    names = {node.name[-40:]} - {node.steps[0]}
                    label, shape = _quoted(" + ".join(node.steps), *names), "box"
                lines.append(f"n{index}_{row} [label={label}, shape={shape}]")
                lines += (
                    f"n{index}_{source} -> n{index}_{row} [label={_quoted(nodes[source].shape)}]"
                    for source in node.sources
                )
        output.write("digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n")
