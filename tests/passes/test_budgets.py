"""Whole networks in little memory: bands, flash and HyperRAM."""

import re
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gapforge
from gapforge import GapforgeError
from gapforge.passes.lowering import ConvertTFToNPUPass
from gapforge.passes.pipeline import to_commands, to_kernels
from gapforge.tools.api import prepare
from gapforge.tools.reference import run_reference
from support.branching import branching
from support.chip import assert_exact, module_of, runs_in_a_row
from support.models import Net

STAGES = ConvertTFToNPUPass(), *to_kernels(6_000, 16_000, True), *to_commands(6_000, 14_000)


def stated(error):
    found = re.findall(r"needs (\d+) bytes of (L[12])", str(error))
    assert found, error
    assert "node '" in str(error)
    return {memory.lower(): int(size) for size, memory in found}


def check(model, **budget):
    try:
        program = assert_exact(model, **budget)
    except GapforgeError as error:
        assert all(size > budget[name] for name, size in stated(error).items())  # noqa: PT017
        program = assert_exact(model, **(budget := budget | stated(error)))
    assert budget["spill"] or not program.ram_bytes
    assert program.memory.l1 <= budget["l1"]
    assert program.memory.l2 <= budget["l2"]
    outputs = program.run(on="reference").outputs.values()
    assert runs_in_a_row(program, 2) == [zlib.crc32(b"".join(x.tobytes() for x in outputs))] * 2
    return program


@settings(max_examples=settings.default.max_examples // 3)
@given(
    seed=st.integers(0, 2**32),
    l1=st.one_of(st.integers(800, 4_000), st.integers(4_000, 20_000), st.just(56_000)),
    l2=st.one_of(st.integers(2_000, 30_000), st.integers(20_000, 60_000)),
    spill=st.booleans(),
)
def test_branching_networks_within_any_budget(seed, l1, l2, spill):
    check(branching(seed), l1=l1, l2=l2, spill=spill)


def inverted_residuals():
    """Its largest tensors have 110,592 bytes."""
    net = Net()
    x = net.conv(net.input((1, 48, 48, 1)), 8, (3, 3))
    for _ in range(2):
        x = net.add(x, net.conv(net.depthwise(net.conv(x, 48, activation="relu6")), 8))
    net.pool(x, "MAX", (4, 4))
    return net.build()


def test_large_tensors_never_exist():
    program = check(inverted_residuals(), l1=8_000, l2=70_000, spill=True)
    assert not program.ram_bytes


def test_weights_larger_than_l2_come_from_flash():
    net = Net()
    net.dense(net.dense(net.input((1, 1000)), 500), 30)
    program = check(net.build(), l1=56_000, l2=100_000, spill=False)
    assert 500_000 < program.flash_bytes == program.memory.l3
    assert program.layers[0].memory.l2 < 100_000 < 500_000 < program.layers[0].memory.l3


def test_ports_too_large_for_l2_live_in_hyperram():
    net = Net()
    net.conv(net.input((1, 61, 61, 9), name="image"), 7, (3, 3))
    program = check(net.build(), l1=20_000, l2=24_000, spill=True)
    assert program.ports_in_ram == ["image", program.outputs[0].name]


def test_tensors_spill_only_where_that_is_allowed():
    net = Net()
    x = net.conv(net.input((1, 40, 40, 1)), 32)
    pooled = net.pool(x, "AVERAGE", (40, 40))
    net.conv(net.add(x, pooled, kind="MUL"), 1)
    program = check(model := net.build(), l1=8_000, l2=40_000, spill=True)
    assert (program.ram_bytes, program.ports_in_ram) == (51_200, [])
    with pytest.raises(GapforgeError, match="scheduled already, with tensors in HyperRAM"):
        gapforge.compile(program.module, l1=8_000, l2=40_000, spill=False)
    with pytest.raises(GapforgeError) as refusal:
        gapforge.compile(module_of(model), l1=8_000, l2=40_000, spill=False)
    assert 51_200 < stated(refusal.value)["l2"] < 80_000


@pytest.mark.parametrize("stage", [1, 2, 3, 4, 5, len(STAGES) - 3, len(STAGES)])
def test_a_saved_stage_compiles_to_the_same_bits(stage, tmp_path):
    net = Net()
    net.dense(net.pool(net.conv(net.input((1, 24, 24, 3)), 32, (3, 3)), "MAX", (5, 5)), 60)
    source = module_of(net.build())
    (path := tmp_path / "stage.mlir").write_text(str(prepare(source, STAGES[:stage])))
    program = gapforge.compile(path, l1=6_000, l2=32_000)
    assert program.flash_bytes
    np.testing.assert_equal(program.run().outputs, run_reference(source, None).outputs)
