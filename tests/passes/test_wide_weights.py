"""Asymmetric uint8 weights, which need nine bits once their zero point is taken off."""

import re

import pytest

from gapforge.dialects import npu
from gapforge.dialects.attributes import shape_of
from gapforge.passes.lowering.weights import Weighted
from gapforge.tools.api import prepare
from support.chip import assert_exact, module_of
from support.models import Net

LAYERS = {
    "pointwise": lambda net, **o: net.conv(net.input((1, 7, 7, 160)), 30, **o),
    "window": lambda net, **o: net.conv(net.input((1, 9, 8, 31)), 16, (3, 3), (2, 1), **o),
    "depthwise": lambda net, **o: net.depthwise(net.input((1, 9, 8, 41)), **o),
    "strided": lambda net, **o: net.depthwise(net.input((1, 9, 8, 41)), strides=(2, 2), **o),
    "vector": lambda net, **o: net.conv(net.input((1, 1, 1, 301)), 50, **o),
    "dense": lambda net, **o: net.dense(net.input((1, 301)), 50, **o),
}


def lowered(net):
    module = prepare(module_of(net.build()), "convert-tf-to-npu")
    return next(op for op in module.walk() if isinstance(op, npu.ProductOp))


@pytest.mark.parametrize("zero", [-128, -50, 127])
@pytest.mark.parametrize("outliers", [2, None])
@pytest.mark.parametrize("kind", LAYERS)
def test_one_pass_and_exact(kind, outliers, zero):
    net = Net(unsigned=True)
    LAYERS[kind](net, weights_zero=zero, outliers=outliers)
    op = lowered(net)
    way = re.findall(r" (passes|offset|repeats|doubles) ", str(op))
    is_sparse = outliers and zero != -128 and not isinstance(op, npu.MatVecOp)
    assert way == [
        "offset" if not is_sparse else "doubles" if isinstance(op, npu.DepthwiseOp) else "repeats"
    ]
    if not isinstance(op, npu.DepthwiseOp):
        assert op.block_bytes < 1.15 * 4 * op.block * op.words
    assert_exact(net.build())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("depth", [4, 8, 23])
def test_short_convolutions_know_their_repeats(depth, seed):
    net = Net(seed, unsigned=True)
    x = net.conv(net.input((1, 40, 40, depth)), 46, weights_zero=-50, outliers=seed)
    net.depthwise(x, strides=(2, 2))
    assert "gf_short_matmul" in str(assert_exact(net.build(), l1=(56_000, 12_000)[seed % 2]).module)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("gain", [2.0**-22, 2.0**11, 2.0**20])
def test_fully_connected_with_extreme_scales(gain, rows):
    net = Net(unsigned=True)
    net.dense(net.input((rows, 2)), 40, gain=gain, bias=0.01)
    assert gain < 1 or lowered(net).form.data.is_search
    assert_exact(net.build())


def test_a_long_fully_connected_layer():
    net = Net(unsigned=True)
    net.dense(net.input((1, 20_000)), 5)
    assert shape_of(lowered(net).weights)[1] < 20_100
    assert_exact(net.build())


@pytest.mark.parametrize("kind", LAYERS)
def test_passes_serve_where_no_offset_does(kind, monkeypatch):
    """As with a zero point for each channel, which a TFLite file can't have."""
    monkeypatch.setattr(Weighted, "offset", None)
    net = Net(unsigned=True)
    LAYERS[kind](net, weights_zero=-128)
    assert " passes " in str(lowered(net))
    assert_exact(net.build())
