"""
Small layers get the ways that are cheap in code. This makes them take those of large ones too.
"""

from contextlib import contextmanager
from math import inf
from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapforge.passes import layers
from gapforge.passes.layers import copies, depthwise, elementwise, products
from gapforge.passes.lowering import products as lowering
from support.chip import assert_exact
from support.layers import LAYERS, draw_model
from support.more_layers import BOTH, INT8_ONLY

STRATEGIES = LAYERS | BOTH | INT8_ONLY
KINDS = "convolution", "depthwise", "add", "pad", "MUL", "PRELU", "BATCH_MATMUL", "LSTM"


@contextmanager
def arbitrary_choices(salt):
    with pytest.MonkeyPatch.context() as patch:
        for module in layers, copies, depthwise, elementwise, products:
            patch.setattr(module, "cold_cycles", lambda way: crc32(repr(way).encode(), salt))
        patch.setattr(products, "_best_tiles", products._best_tiles.__wrapped__)
        patch.setattr(products, "_LONG_RUN", 0)
        patch.setattr(lowering, "_PATCH_CYCLES", (-inf, inf)[salt % 2])
        patch.setattr(lowering, "_SMALL_IMAGE", 0)
        yield


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=settings.default.max_examples // 10)
@given(data=st.data(), salt=st.integers(0, 2**32 - 1), unsigned=st.booleans())
def test_same_bits_whichever_way_is_chosen(kind, data, salt, unsigned):
    model = draw_model(data, STRATEGIES[kind], unsigned and kind not in INT8_ONLY)
    with arbitrary_choices(salt):
        assert_exact(model)
