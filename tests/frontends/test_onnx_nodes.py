"""ONNX's own node tests. Each passes or is refused with a reason, and none gives a wrong value."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from gapforge import GapforgeError, interpreter
from gapforge.dialects.network import main_function
from gapforge.frontends.graph import ImportOptions
from gapforge.frontends.onnx import import_onnx
from gapforge.frontends.onnx.operators import OPERATORS
from gapforge.tools.api import prepare

BEYOND_THEIR_OWN_GRAPH = "small_log_probability.*expanded"
"""These spell out log(1 + tiny), which is 0 in their dtype, and yet expect tiny."""


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def run(model, inputs):
    """If the op needs constants, all inputs but the first are bound, and then that too."""
    for free in len(inputs), 1, 0:
        bound = onnx.ModelProto()
        bound.CopyFrom(model)
        for info, values in zip(model.graph.input[free:], inputs[free:], strict=True):
            bound.graph.initializer.append(numpy_helper.from_array(values, info.name))
        shapes = {i.name: x.shape for i, x in zip(model.graph.input[:free], inputs, strict=False)}
        try:
            module = import_onnx(bound, ImportOptions(shapes))
        except GapforgeError as error:
            if free and re.search("must be (a )?constant|known at compile time", str(error)):
                continue
            raise
        return [interpreter.run(main_function(m), inputs[:free]) for m in (module, prepare(module))]
    raise AssertionError("with every input bound, nothing is left to be constant")


def test_node_tests():
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    passed, wrong = [], {}
    for case in cases:
        graph = case.model.graph
        if re.search(BEYOND_THEIR_OWN_GRAPH, case.name):
            continue
        if not all(node.op_type in OPERATORS for node in graph.node) or not all(
            info.type.HasField("tensor_type") for info in (*graph.input, *graph.output)
        ):
            continue
        inputs, expected = ([as_array(value) for value in side] for side in case.data_sets[0])
        try:
            for outputs in run(case.model, inputs):
                for actual, wanted in zip(outputs, expected, strict=True):
                    # The tests' own tolerance is less than a step of float16.
                    rtol = max(case.rtol, 2e-3 * (wanted.dtype == np.float16))
                    np.testing.assert_allclose(actual, wanted, rtol, case.atol, strict=True)
            passed.append(case.name)
        except GapforgeError:
            pass
        except AssertionError as error:
            wrong[case.name] = str(error)
    assert not wrong
    stated = re.search(
        r"([\d,]+) of ONNX's own node tests",
        (Path(__file__).parents[2] / "docs/importing.md").read_text(),
    )
    assert len(passed) >= int(stated[1].replace(",", "")) >= 500
