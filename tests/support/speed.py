"""Measures a model on the built-in simulator."""

from pathlib import Path

import numpy as np

import gapforge
from gapforge.tools.floor import network_floor
from support.chip import module_of
from support.reference import noise
from support.seeded import FAMILIES

GUARDED = dict.fromkeys(FAMILIES, 0)
"""The seed of each family's network whose cycles are on record."""
EXPECTED = Path(__file__).parents[1] / "passes" / "cycles.json"


def measure(model):
    """Its MACs, cycles and floor, if its outputs are exact."""
    program = gapforge.compile(module_of(model))
    inputs = noise(program.inputs)
    result = program.run(inputs)
    np.testing.assert_equal(result.outputs, program.run(inputs, on="reference").outputs)
    return result.macs, result.cycles, network_floor(program.source)
