"""The C sources of a lowered module."""

import re
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import accumulate
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined
from xdsl.context import Context
from xdsl.dialects import riscv_func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.target import Target

from ..chip import GAP8
from ..dialects import npu
from ..dialects.attributes import require
from ..dialects.edges import chip_input, chip_output, chip_ports
from ..dialects.network import blame, main_function, returned
from .assembly import Line, assemble
from .commands import encode, offset_of, paginate, size_of

_TEMPLATES = Environment(
    loader=PackageLoader("gapforge.backends"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
# Only these characters of a user's text go into a comment: none can end it or start a trigraph.
_TEMPLATES.filters["comment"] = lambda text: re.sub(
    r"[^\w ,.:;<>!()/+-]", "_", str(text), flags=re.ASCII
)


class Sources:
    def __init__(self, module: ModuleOp):
        function = self._function = main_function(module)
        self.inputs, self.outputs = chip_ports(function)
        sizes = [port.size + -port.size % 4 for port in (*self.inputs, *self.outputs)]
        self.port_offsets = [0, *accumulate(sizes)]
        """Where each port starts in the stand-alone program's buffer, and where that ends."""
        with blame(f"function @{function.sym_name.data}"):
            self._ports = self._port_buffers()
            self.pages = paginate(encode(function, self._ports))
            self.l1 = max(self._top(npu.Memory.L1), npu.RESERVED_L1)
            self._activations = self._top(npu.Memory.L2)
            self._constants = self._constant_bytes()
        self.kernels: dict[str, list[Line]] = {}
        for op in module.ops:
            if isinstance(op, riscv_func.FuncOp):
                with blame(f"kernel @{op.sym_name.data}"):
                    require(
                        re.fullmatch(r"[A-Za-z_]\w*", op.sym_name.data, re.ASCII),
                        "C needs another name",
                    )
                    self.kernels[op.sym_name.data] = assemble(op)
        for op in function.body.ops:
            if isinstance(op, npu.LaunchOp):
                with blame(f"kernel {op.kernel}"):
                    require(op.kernel.string_value() in self.kernels, "it has not been generated")

    @property
    def data_bytes(self) -> int:
        """Of L2, without code and commands."""
        return len(self._constants) + self._activations + self.port_offsets[-1]

    @cached_property
    def files(self) -> dict[str, str]:
        """By name: the network, the runtime, and a stand-alone program around them."""
        escaped = self._constants.hex(" ").replace(" ", "\\x")
        escaped = escaped and "\\x" + escaped
        values = {
            "chip": GAP8,
            "ports": [*self.inputs, *self.outputs],
            "inputs": len(self.inputs),
            "port_offsets": self.port_offsets,
            "l1": self.l1,
            "l2_arena": self._activations,
            "kernels": self.kernels,
            "commands": [command for page in self.pages for command in page],
            "first_page": size_of(self.pages[0]),
            "constants": [escaped[start : start + 96] for start in range(0, len(escaped), 96)],
        }
        runtime = files("gapforge.backends").joinpath("runtime").iterdir()
        return {
            name.removesuffix(".j2"): _TEMPLATES.get_template(name).render(values)
            for name in _TEMPLATES.list_templates()
        } | {file.name: file.read_text("utf-8") for file in runtime}

    def _port_buffers(self) -> dict[SSAValue, int]:
        ports: dict[SSAValue, int] = {
            use.operation.output: argument.index
            for argument in self._function.args
            for use in chip_input(argument).uses
            if isinstance(use.operation, npu.PortOp)
        }
        for index, value in enumerate(map(chip_output, returned(self._function)), len(self.inputs)):
            if not isinstance(value.owner, npu.ResultOp) or value.owner.input in ports:
                raise VerifyException("each result must be an npu.result of a buffer of its own")
            ports[value.owner.input] = index
        return ports

    def _top(self, memory: npu.Memory) -> int:
        ends = [0]
        for op in self._function.body.ops:
            if isinstance(op, npu.AllocOp) and op.output not in self._ports:
                size, actual = npu.describe_buffer(op.output)
                ends += [offset_of(op.output) + size] * (actual is memory)
        return max(ends)

    def _constant_bytes(self) -> bytes:
        data = bytearray()
        for op in self._function.body.ops:
            if isinstance(op, npu.ConstantOp):
                offset = offset_of(op.output)
                require(offset >= len(data), "constants must follow each other")
                data += bytes(offset - len(data)) + op.value.data.data
        return bytes(data)


@dataclass(frozen=True)
class CTarget(Target):
    """Lets `xdsl-opt` print `model.c`."""

    name = "gap8-c"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(Sources(module).files["model.c"])
