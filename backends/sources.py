"""The C sources of a lowered module."""

import re
import struct
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from math import inf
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
from .assembly import Line, assemble, code_bytes
from .commands import encode, offset_of, size_of
from .pages import LEAST_BYTES, Chapters, paginate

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
    def __init__(self, module: ModuleOp, l2: float = inf):
        """The commands go to flash if they don't fit in what the network leaves of `l2` bytes."""
        function = self._function = main_function(module)
        self.inputs, self.outputs = chip_ports(function)
        self.kernels, self._kernel_offsets = dict[str, list[Line]](), dict[str, int]()
        self.code_bytes = 0
        for op in module.ops:
            if isinstance(op, riscv_func.FuncOp):
                self._add_kernel(op)

        with blame(f"function @{function.sym_name.data}"):
            self._ports = self._port_buffers()
            self._lay_out_ports()
            self.l1 = max(self._top(npu.Memory.L1), npu.RESERVED_L1)
            self.l2_arena, self.ram_arena = self._top(npu.Memory.L2), self._top(npu.Memory.RAM)
            self._constants = self._constant_bytes(npu.Memory.L2)
            self.flash = self._constant_bytes(npu.Memory.FLASH)
            """The content of flash.bin."""
            self._lay_out_commands(l2 - self.code_bytes - self._data_bytes)

    @property
    def l2(self) -> int:
        """Without the runtime."""
        return self.code_bytes + self._data_bytes + size_of(self._commands)

    @property
    def _data_bytes(self) -> int:
        return len(self._constants) + self.l2_arena + self.port_bytes[False]

    def _add_kernel(self, op: riscv_func.FuncOp) -> None:
        with blame(f"kernel @{(name := op.sym_name.data)}"):
            require(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII), "C needs another name")
            self.kernels[name], self._kernel_offsets[name] = assemble(op), self.code_bytes
        self.code_bytes += code_bytes(self.kernels[name])

    def _lay_out_ports(self) -> None:
        ports = [*self.inputs, *self.outputs]
        external = {i for x, i in self._ports.items() if npu.describe_buffer(x)[1].is_external}
        self.in_ram = [index in external for index in range(len(ports))]
        self.port_offsets, self.port_bytes = list[int](), {False: 0, True: 0}
        """In the stand-alone program's buffer in L2, or in the one in HyperRAM."""
        for port, in_ram in zip(ports, self.in_ram, strict=True):
            self.port_offsets.append(self.port_bytes[in_ram])
            self.port_bytes[in_ram] += port.size + -port.size % 4

    def _lay_out_commands(self, room: float) -> None:
        commands = encode(self._function, self._ports, self._kernel_offsets)
        self.pages = paginate(commands)
        self._commands = [command for page in self.pages for command in page]
        """Those in L2."""
        if size_of(self._commands) > max(room, LEAST_BYTES):
            chapters = Chapters.within(int(room), len(self.flash), self.l2_arena)
            self._commands, *later = self.pages = paginate(commands, chapters)
            words = [word for page in later for command in page for word in command.words]
            self.flash += struct.pack(f"<{len(words)}I", *words)
            self.l2_arena += 2 * chapters.size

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
            "port_bytes": self.port_bytes,
            "in_ram": self.in_ram,
            "l2_arena": self.l2_arena,
            "ram_arena": self.ram_arena,
            "flash_bytes": len(self.flash),
            "kernel_offsets": self._kernel_offsets,
            "kernels": self.kernels,
            "commands": self._commands,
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
        return max(ends) + -max(ends) % 4

    def _constant_bytes(self, memory: npu.Memory) -> bytes:
        data = bytearray()
        for op in self._function.body.ops:
            if isinstance(op, npu.ConstantOp) and npu.describe_buffer(op.output)[1] is memory:
                offset = offset_of(op.output)
                require(offset >= len(data), "constants must follow each other")
                data += bytes(offset - len(data)) + op.value.data.data
        return bytes(data + bytes(-len(data) % 4))


@dataclass(frozen=True)
class CTarget(Target):
    """Lets `xdsl-opt` print `model.c`."""

    name = "gap8-c"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(Sources(module).files["model.c"])
