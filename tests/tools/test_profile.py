import os
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

import gapforge
from gapforge.tools.api import prepare
from gapforge.tools.floor import network_floor
from gapforge.tools.profile import _share
from gapforge.tools.report import print_result
from support.chip import DIGITS

MODELS = os.environ.get("GAPFORGE_MODELS")


@pytest.mark.parametrize("l1", [56_000, 4_000])
def test_the_parts_sum_to_the_cycles(l1, capsys):
    program = gapforge.compile(DIGITS, l1=l1)
    result = program.run()
    for row in result, *result.layers:
        assert min(astuple(row.breakdown)) >= 0
        assert sum(astuple(row.breakdown)) == row.cycles
    assert 0 < result.floor == network_floor(program.source) < result.breakdown.compute
    first = result.summary()["layers"][0]
    assert (first["floor"], sum(first["breakdown"].values())) == (
        result.layers[0].floor,
        first["cycles"],
    )
    print_result(result, from_noise=True)
    assert {"floor", "compute", "stalls", "misses", "barrier"} < {*capsys.readouterr().out.split()}


def test_layers_between_the_same_barriers_share_by_their_kernels():
    spent = np.array([[0, 4000], [3000, 0], [500, 0], [1000, 0]])
    assert _share(spent, [[1, 3], [2, 3]]) == pytest.approx(
        np.array([[3500, 3111], [1000, 889]]), abs=1
    )


@pytest.mark.skipif(not MODELS, reason="GAPFORGE_MODELS names no folder of the public models")
@pytest.mark.parametrize(("name", "thousands"), [("kws", 164), ("ic", 628), ("ad", 33)])
def test_the_floors_of_mlperf_tiny(name, thousands):
    module = prepare(Path(MODELS, "tflite", f"mlperf_{name}_int8.tflite"))
    assert round(network_floor(module) / 1000) == thousands
