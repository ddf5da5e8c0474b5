import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapforge import GapforgeError
from support.chip import assert_exact
from support.layers import LAYERS

budgets = st.one_of(st.just(56_000), st.integers(1_000, 4_000), st.integers(4_000, 16_000))


@pytest.mark.parametrize("kind", LAYERS)
@settings(max_examples=settings.default.max_examples // 2)
@given(data=st.data(), l1=budgets)
def test_same_bits_within_any_budget(kind, data, l1):
    model = data.draw(LAYERS[kind])
    try:
        program = assert_exact(model, l1=l1)
    except GapforgeError as error:
        # A refusal states a budget, and that one must do.
        if not (found := re.search(r"needs (\d+) bytes of L1", str(error))):
            raise
        program = assert_exact(model, l1=(l1 := int(found[1])))
    assert program.memory.l1 <= l1
