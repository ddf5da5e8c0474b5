import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gapforge
from support.chip import DIGITS, assert_exact, module_of
from support.layers import LAYERS
from support.models import Net
from support.seeded import FAMILIES, network

pytestmark = pytest.mark.skipif("GAP_SDK_HOME" not in os.environ, reason="needs the GAP SDK")


@pytest.mark.parametrize("kind", LAYERS)
@settings(max_examples=settings.default.max_examples // 20)
@given(data=st.data())
def test_same_bits(kind, data):
    assert_exact(data.draw(LAYERS[kind]), on="gvsoc")


def test_same_cycles():
    program = gapforge.compile(DIGITS)
    assert program.run().cycles == pytest.approx(program.run(on="gvsoc").cycles, rel=0.05)


def test_external_memory():
    """The ports, a tensor, the weights and the commands all leave L2."""
    net = Net()
    x = net.conv(net.input((1, 41, 41, 9)), 24, (3, 3))
    net.conv(net.add(x, net.pool(x, "AVERAGE", (41, 41)), kind="MUL"), 7, (5, 5))
    program = assert_exact(net.build(), on="gvsoc", l1=12_000, l2=22_000)
    assert len(program.ports_in_ram) == 2
    assert program.ram_bytes > 41 * 41 * (9 + 24 + 7)
    assert program.run().cycles == pytest.approx(program.run(on="gvsoc").cycles, rel=0.05)


@pytest.mark.parametrize("family", FAMILIES)
def test_same_cycles_on_whole_networks(family):
    program = gapforge.compile(module_of(network(family, 1)))
    assert program.run().cycles == pytest.approx(program.run(on="gvsoc").cycles, rel=0.03)
