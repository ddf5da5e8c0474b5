import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gapforge
from gapforge.dialects.npu import Form
from gapforge.interpreter.fixed_point import Multiplier, wrap
from gapforge.interpreter.quantized import Requantization
from gapforge.passes.lowering import arithmetic
from gapforge.passes.lowering.requantization import fastest_constants
from gapforge.passes.lowering.staircase import Staircase
from gapforge.tools.api import prepare
from support.chip import assert_exact, module_of
from support.models import Net


def constants(real, zero_point, low, reach):
    requantization = Requantization(Multiplier.of(np.atleast_1d(real)), zero_point, low, 127)
    reach = np.full(np.size(real), reach)
    return requantization, fastest_constants(requantization, -reach, reach)


def kernel_result(found, sums):
    """The instructions of a line's form, in 32 bits."""
    words, lowest = found.records.view("<u4")[0].astype(np.int64).tolist(), found.lowest[0]
    if found.form.is_narrow:
        words, lowest = [words[0], 0, *words[1:]], 0
    limit, fraction, intercept, slope, *jump = np.array(words)
    if found.form.is_centred:
        limit, fraction, intercept, slope = wrap(np.array(words[:4]))
        x, lowest = np.clip(sums - found.origins[0], -limit - 1, limit), 0
        line = wrap(x * fraction + intercept) >> intercept % 32
    else:
        x = np.clip(sums - found.origins[0], 0, limit)
        line = (x * fraction + intercept) % 2**32 >> intercept % 32
    if found.form.is_wide or found.form.is_narrow:
        line = (x * fraction >> 32) + intercept
    line += x * slope + (jump[1] * (x > wrap(jump[0])) if jump else 0)
    return (lowest + (line % 2**32 >> 24)).astype(np.int8)


@given(st.floats(-14, -1), st.integers(-128, 127), st.booleans(), st.integers(0, 2**20))
def test_a_line_is_exact_for_every_reachable_sum(exponent, zero_point, relu, reach):
    requantization, found = constants(2**exponent, zero_point, zero_point if relu else -128, reach)
    if found.form.is_line:
        sums = np.arange(-reach, reach + 1)
        np.testing.assert_array_equal(kernel_result(found, sums), requantization.apply(sums))


@pytest.mark.parametrize(
    ("shift", "zero_point", "form"),
    [
        (2, -128, "narrow"),
        (8, -128, "centred"),
        (8, 5, "centred_signed"),
        (13, -128, "wide"),
        (-3, 0, "split_steep"),
    ],
)
def test_ordinary_multipliers_get_a_fast_form(shift, zero_point, form):
    reals = np.random.default_rng(0).uniform(0.5, 1, 64) / 2.0**shift
    assert constants(reals, zero_point, -128, 2**23)[1].form == form


@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize("activation", [None, "relu"])
@pytest.mark.parametrize("wide", [False, True])
def test_each_form_on_the_chip(depthwise, activation, wide, monkeypatch):
    fit = Staircase.fit
    monkeypatch.setattr(
        Staircase, "fit", lambda self, _: fit(self, Form.WIDE if wide else Form.SPLIT)
    )
    net = Net()
    (net.depthwise if depthwise else lambda x, **o: net.conv(x, 9, (3, 3), **o))(
        net.input((1, 6, 10, 7)), activation=activation, zero_point=3
    )
    kernels = str(assert_exact(net.build()).module)
    assert ("mulhu" in kernels, "riscv.slt" in kernels) == (wide, activation is None)


@pytest.mark.parametrize("activation", [None, "relu"])
@pytest.mark.parametrize("gain", [30, 300, 3_000])
def test_a_multiplier_above_1_leaves_its_layer_a_line(gain, activation):
    net = Net()
    net.conv(net.input((1, 16, 16, 2)), 8, gain=gain, bias=0.01, activation=activation)
    scales = net.graph.tensors[1].quantization.scale
    scales[3] *= 200
    module = prepare(module_of(net.build()), "convert-tf-to-npu")
    assert re.search(r"requantize (split|wide)\w*_steep", str(module))
    assert_exact(net.build())


@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize(("scale", "gain"), [(0.11, 1.5), (0.03, 0.8), (0.05, 40)])
def test_addition_by_tables(scale, gain, is_scaled, monkeypatch):
    monkeypatch.setattr(arithmetic, "_fit_line", lambda *_: None)
    if not is_scaled:
        monkeypatch.setattr(arithmetic, "_fit_tables", lambda *_: None)
    net = Net()
    net.add(net.input((256, 1), 0.03, 4), net.input((256,), scale, -90), gain=gain)
    program = gapforge.compile(module_of(net.build()), l1=6_000)
    every = np.arange(256).astype(np.int8)
    on_chip, expected = (program.run([every[:, None], every], on=on) for on in ("sim", "reference"))
    np.testing.assert_equal(on_chip.outputs, expected.outputs)
    kernels = str(program.module)
    assert "gf_table_add" in kernels
    assert ("mulh" not in kernels) == is_scaled
