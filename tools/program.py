"""A network compiled for the chip."""

import re
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ..backends.folder import write_folder
from ..backends.names import require_prefix
from ..backends.sources import Sources
from ..chip import GAP8
from ..dialects import tf
from ..dialects.attributes import Array
from ..dialects.edges import chip_input, chip_output
from ..dialects.network import input_ports, main_function, output_ports, returned
from ..errors import GapforgeError, SimulationError
from ..interpreter import evaluate_op, trace
from ..simulator.elf import Executable
from ..simulator.gvsoc import run_on_gvsoc
from .fitting import Budget, fit
from .models import diagnosed, is_tf
from .page import render_page
from .profile import Profile, Watch
from .reference import run_reference
from .results import Memory, Result, join_results
from .samples import Inputs, iterate_samples, split_samples

if TYPE_CHECKING:
    from .check import Comparison


class Program:
    """`gapforge.compile` makes one."""

    def __init__(self, source: ModuleOp, budget: Budget, prefix: str, imported: ModuleOp):
        require_prefix(prefix)
        self.imported = imported
        """The module as it was given."""
        self.prefix = prefix
        """Of its names in C, and of its files."""
        self.source = source
        """The quantised module that it was made from."""
        self.module, self._layout, self._executable = fit(source, budget)
        """The lowered module."""
        self._function = function = main_function(self.module)
        self.inputs, self.outputs = input_ports(function), output_ports(function)
        self.chip_inputs, self.chip_outputs = self._layout.inputs, self._layout.outputs
        """The same as they lie in L2 or HyperRAM, where none is float."""
        ports = zip((*self.inputs, *self.outputs), self._layout.in_ram, strict=True)
        self.ports_in_ram = [port.name for port, in_ram in ports if in_ram]
        self.ram_bytes = self._layout.ram
        self.flash_bytes = len(self._layout.flash)
        l2 = self._executable.end - GAP8.l2_base
        self.memory = Memory(self._layout.l1, l2, self.ram_bytes + self.flash_bytes)
        self._profile = Profile(self.module, source, self._layout.pages)
        self.layers = self._profile.layers

    def write(
        self,
        folder: str | PathLike[str],
        inputs: Inputs | None = None,
        *,
        result: Result | None = None,
        comparison: "Comparison | None" = None,
        megahertz: float = GAP8.megahertz,
    ) -> None:
        """
        The files for an application. The self-test and `model.elf` hold the first sample, or else
        seeded noise. The report shows a `result`'s cycles in place of estimates.
        """
        sample = next(iterate_samples(self.inputs, inputs))
        executable = self._with(sample)
        results = enumerate(returned(main_function(self.source)))
        sources = Sources(self._layout, self.prefix, [i for i, y in results if _is_softmax(y)])
        files = sources.network() | sources.self_test(self._stored(sample) + self._expected(sample))
        files["model.elf"] = executable.file
        files["report.html"] = render_page(
            self, result, comparison, megahertz, imported=self.imported, title=self.prefix
        ).encode()
        if executable.flash:
            files["flash.bin"] = executable.flash
        with diagnosed():
            write_folder(Path(folder), files)

    def run(
        self,
        inputs: Inputs | None = None,
        on: Literal["sim", "gvsoc", "reference"] = "sim",
        *,
        keep_values: bool = True,
    ) -> Result:
        """
        Without inputs, on seeded noise. With many samples, the layers' values may be too much to
        keep.
        """
        if on == "reference":
            return run_reference(self.source, inputs, keep_values)
        runners = {"sim": self._simulate, "gvsoc": self._run_on_gvsoc}
        if on not in runners:
            raise GapforgeError(f"a program runs on sim, gvsoc or reference, not on {on!r}")
        samples = split_samples(self.inputs, inputs)
        return join_results((runners[on](self._with(sample)) for sample in samples), keep_values)

    def _address(self, port: int) -> int:
        return self._executable.symbols["gf_port_data"] + self._layout.port_offsets[port]

    def _stored(self, sample: list[Array]) -> list[bytes]:
        """As the chip takes it."""
        stored: list[bytes] = []
        for port, argument, values in zip(self.inputs, self._function.args, sample, strict=True):
            if isinstance(edge := chip_input(argument).owner, tf.QuantizeOp):
                if np.isnan(values).any():
                    raise GapforgeError(f"input {port.name!r} has NaN, which no integer stands for")
                values = evaluate_op(edge, [values])
            stored.append(values.tobytes())
        return stored

    def _expected(self, sample: list[Array]) -> list[bytes]:
        """Where it can, from the reference, which shares no code with the program."""
        if not is_tf(self.source):
            return self._execute(self._with(sample), None)[1]
        function = main_function(self.source)
        outputs = list(map(chip_output, returned(function)))
        values = {value: x for value, x in trace(function, sample) if value in outputs}
        return [values[output].tobytes() for output in outputs]

    def _with(self, sample: list[Array]) -> Executable:
        stored, executable = self._stored(sample), self._executable
        for index, data in enumerate(stored):
            if not self._layout.in_ram[index]:
                executable = executable.patched(self._address(index), data)
        return replace(executable, flash=executable.flash + self._layout.ram_inputs(stored))

    def _execute(self, executable: Executable, watch: Watch | None) -> tuple[str, list[bytes]]:
        """What it prints on the built-in simulator, and its outputs."""
        # This imports numba, which a compile does without.
        from ..simulator.machine import Machine

        machine = Machine(executable, on_barrier=watch and watch.at_barrier)
        return machine.run(), [
            machine.memory.ram[self._layout.port_offsets[index] :][: port.size].tobytes()
            if self._layout.in_ram[index]
            else machine.memory.view(self._address(index), [port.size], [1]).tobytes()
            for index, port in enumerate(self.chip_outputs, len(self.inputs))
        ]

    def _simulate(self, executable: Executable) -> Result:
        printed, outputs = self._execute(executable, watch := self._profile.watch())
        result = self._result(printed, b"".join(outputs))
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


def _is_softmax(result: SSAValue) -> bool:
    """Whatever converts or rearranges it afterwards."""
    op = result.owner
    while isinstance(op, tf.QuantizeOp | tf.DequantizeOp | tf.MovementOp):
        if isinstance(op, tf.ConcatV2Op):
            return all(map(_is_softmax, op.inputs))
        op = op.operands[0].owner
    return isinstance(op, tf.SoftmaxOp)
