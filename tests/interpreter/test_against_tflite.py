from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapforge import interpreter
from gapforge.dialects.network import input_ports, main_function
from gapforge.tools.api import prepare
from support.chip import module_of
from support.layers import LAYERS, draw_model
from support.models import Net
from support.more_layers import BOTH, INT8_ONLY
from support.reference import noise, run_litert, run_tflite_micro

NOT_IN_TFLITE_MICRO = {"EXP", "GELU", "LOG"}
STRATEGIES = LAYERS | BOTH | INT8_ONLY
CASES = [(kind, "int8") for kind in STRATEGIES] + [(kind, "uint8") for kind in LAYERS | BOTH]


@pytest.mark.parametrize(("kind", "storage"), CASES)
@given(data=st.data())
def test_same_bits_before_and_after_canonicalization(kind, storage, data):
    model = draw_model(data, STRATEGIES[kind], storage == "uint8")
    module = module_of(model)
    inputs = noise(input_ports(main_function(module)))
    if storage == "uint8" or kind in NOT_IN_TFLITE_MICRO:
        expected = run_litert(model, inputs)
    else:
        expected, _ = run_tflite_micro(model, inputs)
    for form in module, prepare(module):
        for actual, wanted in zip(
            interpreter.run(main_function(form), inputs), expected, strict=True
        ):
            np.testing.assert_array_equal(actual, wanted.reshape(actual.shape))


@pytest.mark.parametrize(
    ("kind", "unsigned"),
    [
        *product(["dense", "dense with ties", "conv", "SUB", "MUL"], [False, True]),
        ("BATCH_MATMUL", False),
    ],
)
def test_the_precision_of_multipliers(kind, unsigned):
    """Float32 in place of float64 moves about one result in a million, so this takes millions."""
    random = np.random.default_rng(0)
    for seed in range(100):
        net = Net(seed, unsigned)
        x = net.input((1, 1, 256, 1 if kind.isupper() else 20), random.uniform(0.01, 0.1))
        if kind == "conv":
            net.conv(x, 256, per_channel=False)
        elif kind.startswith("dense"):
            net.dense(x, 256, keep_dims=True, per_channel=False)
            for tensor, scale in zip(net.graph.tensors, (0.5, 0.25, 0.125, 32), strict=True):
                tensor.quantization.scale = [scale] if "ties" in kind else tensor.quantization.scale
        elif kind == "BATCH_MATMUL":
            y, output = net.input((1, 1, 1, 256), 0.03), net.tensor((1, 1, 256, 256), 0.2)
            net.op(kind, [x, y], output, "BatchMatMulOptions")
        else:
            net.add(x, net.input((256,), random.uniform(0.01, 0.1)), gain=3, kind=kind)
        function = main_function(module_of(model := net.build()))
        inputs = noise(input_ports(function), seed)
        expected = run_litert(model, inputs) if unsigned else run_tflite_micro(model, inputs)[0]
        np.testing.assert_equal(interpreter.run(function, inputs), expected)
