import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gapforge
from support.chip import DIGITS, assert_exact
from support.layers import LAYERS

pytestmark = pytest.mark.skipif("GAP_SDK_HOME" not in os.environ, reason="needs the GAP SDK")


@pytest.mark.parametrize("kind", LAYERS)
@settings(max_examples=settings.default.max_examples // 20)
@given(data=st.data())
def test_same_bits(kind, data):
    assert_exact(data.draw(LAYERS[kind]), on="gvsoc")


def test_same_cycles():
    program = gapforge.compile(DIGITS)
    assert program.run().cycles == pytest.approx(program.run(on="gvsoc").cycles, rel=0.05)
