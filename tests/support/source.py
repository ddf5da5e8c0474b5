"""Compares the reference run of a file with its own framework's."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import gapforge
from gapforge.tools.api import prepare
from gapforge.tools.reference import run_reference


def reference(path, inputs, **options):
    return list(run_reference(prepare(gapforge.load(path, **options)), inputs).outputs.values())


def assert_close(outputs, expected, tolerance=1e-4):
    """Relative to each output's largest value."""
    for actual, wanted in zip(outputs, map(np.asarray, expected), strict=True):
        np.testing.assert_allclose(actual, wanted, 0, tolerance * np.abs(wanted).max(), strict=True)


def model_of(body, opset=17, shape="N,3,8,8", **weights):
    header = f'<ir_version: 9, opset_import: ["": {opset}]> g (float[{shape}] x) => (float[] y)'
    model = onnx.parser.parse_model(f"{header} {{ {body} }}")
    random = np.random.default_rng(1)
    for name, size in weights.items():
        values = random.normal(size=size) if isinstance(size, tuple) else size
        model.graph.initializer.append(numpy_helper.from_array(np.float32(values), name))
    return model


def run_onnxruntime(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})
