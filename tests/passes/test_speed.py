"""
The built-in simulator's cycles are deterministic, so a slower kernel or schedule shows at once.
"""

import json

import pytest

from support.seeded import network
from support.speed import EXPECTED, GUARDED, measure


@pytest.mark.parametrize(("family", "seed"), GUARDED.items())
def test_no_network_gets_slower(family, seed):
    _, cycles, _ = measure(network(family, seed))
    expected = json.loads(EXPECTED.read_text())[family]
    assert cycles <= 1.02 * expected, "if that is meant, run `benchmarks/width.py refresh`"
