"""Compiles a model's file, and compares it with the file's own runtime."""

import numpy as np

import gapforge
from gapforge.tools.check import compare
from gapforge.tools.frameworks import framework_for
from gapforge.tools.samples import noise


def compile_exactly(path, output_nodes=(), **budget):
    """The program, its inputs and its run, if every layer and output has the runtime's bits."""
    module = gapforge.load(path, output_nodes=output_nodes)
    program = gapforge.compile(module, **budget)
    inputs = noise(program.inputs)
    comparison = compare(program, framework_for(path, module, has_own_inputs=True), [inputs])
    np.testing.assert_equal([a.name for a in comparison.layers + comparison.outputs if a.noise], [])
    assert len(comparison.layers) >= len({layer.name for layer in program.layers if layer.macs})
    return program, inputs, program.run(inputs)
