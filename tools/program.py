"""A network compiled for the chip."""

import re
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ..backends.toolchain import write_files
from ..chip import GAP8
from ..dialects import tf
from ..dialects.attributes import Array
from ..dialects.edges import chip_input
from ..dialects.network import input_ports, main_function, output_ports, returned
from ..errors import GapforgeError, SimulationError
from ..interpreter import evaluate_op
from ..simulator.elf import Executable
from ..simulator.gvsoc import run_on_gvsoc
from .fitting import Budget, fit
from .models import diagnosed
from .profile import Profile
from .reference import run_reference
from .results import Memory, Result, join_results
from .samples import Inputs, split_samples


class Program:
    """`gapforge.compile` makes one."""

    def __init__(self, source: ModuleOp, budget: Budget):
        self.source = source
        """The quantised module that it was made from."""
        self.module, self._sources, self._executable = fit(source, budget)
        """The lowered module."""
        self._function = function = main_function(self.module)
        self.inputs, self.outputs = input_ports(function), output_ports(function)
        self.chip_inputs, self.chip_outputs = self._sources.inputs, self._sources.outputs
        """The same as they lie in L2 or HyperRAM, where none is float."""
        ports = zip((*self.inputs, *self.outputs), self._sources.in_ram, strict=True)
        self.ports_in_ram = [port.name for port, in_ram in ports if in_ram]
        self.ram_bytes = self._sources.ram_arena + self._sources.port_bytes[True]
        self.flash_bytes = len(self._sources.flash)
        l2 = self._executable.end - GAP8.l2_base
        self.memory = Memory(self._sources.l1, l2, self.ram_bytes + self.flash_bytes)
        self._profile = Profile(self.module, source, self._sources.pages)
        self.layers = self._profile.layers

    def write(self, folder: str | PathLike[str], inputs: Inputs | None = None) -> None:
        """The C sources, and `model.elf` with the first sample in it, or else seeded noise."""
        executable = self._with(split_samples(self.inputs, inputs)[0])
        with diagnosed():
            Path(folder).mkdir(parents=True, exist_ok=True)
            write_files(self._sources.files, Path(folder))
            Path(folder, "model.elf").write_bytes(executable.file)
            if executable.flash:
                Path(folder, "flash.bin").write_bytes(executable.flash)

    def run(
        self, inputs: Inputs | None = None, on: Literal["sim", "gvsoc", "reference"] = "sim"
    ) -> Result:
        """Without inputs, on seeded noise."""
        if on == "reference":
            return run_reference(self.source, inputs)
        runners = {"sim": self._simulate, "gvsoc": self._run_on_gvsoc}
        if on not in runners:
            raise GapforgeError(f"a program runs on sim, gvsoc or reference, not on {on!r}")
        results = [runners[on](self._with(sample)) for sample in split_samples(self.inputs, inputs)]
        return join_results(results)

    def _address(self, port: int) -> int:
        return self._executable.symbols["gf_ports"] + self._sources.port_offsets[port]

    def _with(self, sample: list[Array]) -> Executable:
        executable = self._executable
        for index, (argument, values) in enumerate(zip(self._function.args, sample, strict=True)):
            if isinstance(edge := chip_input(argument).owner, tf.QuantizeOp):
                if np.isnan(values).any():
                    raise GapforgeError(
                        f"input {self.inputs[index].name!r} has NaN, which no integer stands for"
                    )
                values = evaluate_op(edge, [values])
            if self._sources.in_ram[index]:
                data = values.tobytes() + bytes(-values.nbytes % 4)
                executable = replace(executable, flash=executable.flash + data)
            else:
                executable = executable.patched(self._address(index), values.tobytes())
        return executable

    def _simulate(self, executable: Executable) -> Result:
        # This imports numba, which a compile does without.
        from ..simulator.machine import Machine

        watch = self._profile.watch()
        machine = Machine(executable, on_barrier=watch.at_barrier)
        printed = machine.run()
        data = b"".join(
            machine.memory.ram[self._sources.port_offsets[index] :][: port.size].tobytes()
            if self._sources.in_ram[index]
            else machine.memory.view(self._address(index), [port.size], [1]).tobytes()
            for index, port in enumerate(self.chip_outputs, len(self.inputs))
        )
        result = self._result(printed, data)
        return replace(result, layers=watch.layers(result.cycles or 0))

    def _run_on_gvsoc(self, executable: Executable) -> Result:
        talkative = executable.patched(executable.symbols["gf_print_outputs"], b"\1")
        printed = run_on_gvsoc(
            talkative, timeout=120 + sum(layer.macs for layer in self.layers) / 1e5
        )
        return self._result(printed, bytes.fromhex("".join(re.findall(r"output (\w+)", printed))))

    def _result(self, printed: str, data: bytes) -> Result:
        found = re.search(r"cycles (\d+)\s+crc32 (\w{8})", printed)
        if found is None or int(found[2], 16) != zlib.crc32(data):
            raise SimulationError(f"the program's report is missing or wrong: {printed[-200:]!r}")
        outputs: dict[str, Array] = {}
        for port, value in zip(self.chip_outputs, returned(self._function), strict=True):
            outputs[port.name] = (
                np.frombuffer(data[: port.size], port.dtype).reshape(port.shape).copy()
            )
            data = data[port.size :]
            if isinstance(value.owner, tf.DequantizeOp):
                outputs[port.name] = evaluate_op(value.owner, [outputs[port.name]])
        return Result(outputs, self.layers, int(found[1]), self.memory)
