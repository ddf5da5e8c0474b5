import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xdsl.context import Context
from xdsl.transforms.canonicalize import CanonicalizePass

from gapforge import interpreter
from gapforge.dialects.network import input_ports, main_function
from gapforge.frontends.graph import ImportOptions
from gapforge.frontends.tflite import import_tflite
from support.layers import LAYERS
from support.reference import noise, run_tflite_micro


@pytest.mark.parametrize("kind", LAYERS)
@given(data=st.data())
def test_same_bits_before_and_after_canonicalization(kind, data):
    model = data.draw(LAYERS[kind])
    module = import_tflite(model, ImportOptions())
    function = main_function(module)
    inputs = noise(input_ports(function))
    expected, _ = run_tflite_micro(model, inputs)
    np.testing.assert_equal(interpreter.run(function, inputs), expected)
    CanonicalizePass().apply(Context(), module)
    module.verify()
    np.testing.assert_equal(interpreter.run(function, inputs), expected)
