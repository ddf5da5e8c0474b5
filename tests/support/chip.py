"""Compares a run on the chip with the interpreter."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gapforge
from gapforge.chip import GAP8
from gapforge.frontends.graph import ImportOptions
from gapforge.frontends.tflite import import_tflite
from gapforge.simulator.elf import Executable
from gapforge.simulator.machine import Machine
from support.reference import noise

EXAMPLES = Path(__file__).parents[2] / "examples"
DIGITS = EXAMPLES / "digits.tflite"


def module_of(model):
    return import_tflite(model, ImportOptions())


def extremes(ports, seed=1):
    """Inputs at the ends of their range, which reach sums that noise doesn't."""
    random = np.random.default_rng(seed)
    return [
        random.choice(
            np.int8([-128, 127, 0, -1][2 * (port.dtype == np.uint8) :][:2]), port.shape
        ).astype(port.dtype)
        for port in ports
    ]


def assert_exact(model, on="sim", **options):
    """Every layer and output, on two samples. Returns the program."""
    program = gapforge.compile(module_of(model), **options)
    samples = zip(noise(program.inputs), extremes(program.inputs), strict=True)
    inputs = [np.concatenate(list(map(np.atleast_1d, pair))) for pair in samples]
    result, expected = program.run(inputs, on=on), program.run(inputs, on="reference")
    reference = {(layer.name, layer.op): layer.values for layer in expected.layers}
    for layer in result.layers:
        if layer.values is not None or (on == "sim" and layer.macs):
            np.testing.assert_array_equal(layer.values, reference[layer.name, layer.op], layer.name)
    np.testing.assert_equal(result.outputs, expected.outputs)
    return program


def runs_in_a_row(program, count, inputs=None):
    """
    The CRC of each one's outputs. It has what the one before left of the program's data, and new
    junk everywhere else. None may use more of L1 or L2 than the program states.
    """
    with TemporaryDirectory() as folder:
        program.write(folder, inputs)
        flash = Path(folder, "flash.bin")
        executable = replace(
            Executable.read(Path(folder, "model.elf").read_bytes()),
            flash=flash.read_bytes() if flash.exists() else b"",
        )
    assert executable.end == GAP8.l2_base + program.memory.l2
    ends = {
        GAP8.l1_base + program.memory.l1: GAP8.l1_base + GAP8.max_l1,
        executable.end: GAP8.l2_base + GAP8.l2_size,
    }
    crcs = []
    for seed in range(1, count + 1):
        machine = Machine(executable, seed=seed)
        beyond = [machine.memory.view(start, [end - start], [1]) for start, end in ends.items()]
        untouched = [view.copy() for view in beyond]
        crcs.append(int(machine.run().split()[-1], 16))
        np.testing.assert_equal(beyond, untouched)
        for address, part in executable.segments:
            left = machine.memory.view(address, [part.stop - part.start], [1])
            executable = executable.patched(address, left.tobytes())
    return crcs
