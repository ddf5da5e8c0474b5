"""Compares a run on the chip with the interpreter."""

from pathlib import Path

import numpy as np

import gapforge
from gapforge.frontends.graph import ImportOptions
from gapforge.frontends.tflite import import_tflite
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
