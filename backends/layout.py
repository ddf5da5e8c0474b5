"""Where a lowered module's code, commands, constants and ports lie in the chip's memories."""

import re
import struct
from collections.abc import Sequence
from math import inf

from xdsl.dialects import riscv_func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ..dialects import npu
from ..dialects.attributes import require
from ..dialects.edges import chip_input, chip_output, chip_ports
from ..dialects.network import blame, main_function, returned
from .assembly import Line, assemble, code_bytes
from .commands import encode, offset_of, size_of
from .pages import LEAST_BYTES, Chapters, paginate


class Layout:
    def __init__(self, module: ModuleOp, l2: float = inf):
        """The commands go to flash if they don't fit in what the network leaves of `l2` bytes."""
        function = self._function = main_function(module)
        self.inputs, self.outputs = chip_ports(function)
        self.kernels, self.kernel_offsets = dict[str, list[Line]](), dict[str, int]()
        self.code_bytes = 0
        for op in module.ops:
            if isinstance(op, riscv_func.FuncOp):
                self._add_kernel(op)

        with blame(f"function @{function.sym_name.data}"):
            self._ports = self._port_buffers()
            self._lay_out_ports()
            self.l1 = max(self._top(npu.Memory.L1), npu.RESERVED_L1)
            self.l2_arena: int = self._top(npu.Memory.L2)
            self.ram_arena = self._top(npu.Memory.RAM)
            self.constants = self._constant_bytes(npu.Memory.L2)
            self.flash = self._constant_bytes(npu.Memory.FLASH)
            """The content of flash.bin."""
            self._lay_out_commands(l2 - self.code_bytes - self._data_bytes)
        self.states = {
            offset_of(op.output): op.value.data.data
            for op in function.body.ops
            if isinstance(op, npu.ConstantOp) and op.is_state is not None
        }
        """The first bytes of each, by its offset among the constants."""
        self.macs = sum(op.macs.value.data for op in module.ops if isinstance(op, npu.LayerOp))

    @property
    def l2(self) -> int:
        """Without the runtime."""
        return self.code_bytes + self._data_bytes + size_of(self.commands)

    @property
    def ram(self) -> int:
        return self.ram_arena + self.port_bytes[True]

    @property
    def _data_bytes(self) -> int:
        return len(self.constants) + self.l2_arena + self.port_bytes[False]

    def ram_inputs(self, inputs: Sequence[bytes]) -> bytes:
        """Those of a sample that live in HyperRAM, each at its offset."""
        own = (data for data, in_ram in zip(inputs, self.in_ram, strict=False) if in_ram)
        return b"".join(data + bytes(-len(data) % 4) for data in own)

    def _add_kernel(self, op: riscv_func.FuncOp) -> None:
        with blame(f"kernel @{(name := op.sym_name.data)}"):
            require(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII), "C needs another name")
            self.kernels[name], self.kernel_offsets[name] = assemble(op), self.code_bytes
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
        commands = encode(self._function, self._ports, self.kernel_offsets)
        self.pages = paginate(commands)
        self.commands = [command for page in self.pages for command in page]
        """Those in L2."""
        if size_of(self.commands) > max(room, LEAST_BYTES):
            chapters = Chapters.within(int(room), len(self.flash), self.l2_arena)
            self.commands, *later = self.pages = paginate(commands, chapters)
            words = [word for page in later for command in page for word in command.words]
            self.flash += struct.pack(f"<{len(words)}I", *words)
            self.l2_arena += 2 * chapters.size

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
