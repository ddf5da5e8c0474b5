import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from xdsl.parser import Parser

from gapforge import GapforgeError
from gapforge.chip import GAP8
from gapforge.tools.api import prepare
from gapforge.tools.models import make_context
from support.chip import assert_exact, module_of
from support.layers import LAYERS, draw_model
from support.more_layers import BOTH, INT8_ONLY

budgets = st.one_of(st.just(56_000), st.integers(1_000, 4_000), st.integers(4_000, 16_000))


STRATEGIES = LAYERS | BOTH | INT8_ONLY
CASES = [(kind, "int8") for kind in STRATEGIES]
CASES += [(kind, "uint8") for kind in LAYERS | BOTH]


@pytest.mark.parametrize(("kind", "storage"), CASES)
def test_same_bits_within_any_budget(kind, storage):
    share = 2 if (kind in LAYERS or kind == "movement") and storage == "int8" else 12

    @settings(max_examples=settings.default.max_examples // share)
    @given(data=st.data(), l1=budgets)
    def run(data, l1):
        check(kind, storage, data, l1)

    run()


def check(kind, storage, data, l1):
    model = draw_model(data, STRATEGIES[kind], storage == "uint8")
    try:
        program = assert_exact(model, l1=l1)
    except GapforgeError as error:
        # A refusal states a budget, and that one must do.
        if not (found := re.search(r"needs (\d+) bytes of L1", str(error))):
            raise
        assume((l1 := int(found[1])) <= GAP8.max_l1)
        program = assert_exact(model, l1=l1)
    assert program.memory.l1 <= l1


@pytest.mark.parametrize("kind", STRATEGIES)
@settings(max_examples=2)
@given(data=st.data())
def test_scheduled_ops_parse_back(kind, data):
    passes = "convert-tf-to-npu,npu-schedule"
    module = prepare(module_of(data.draw(STRATEGIES[kind])), passes)
    assert Parser(make_context(), str(module)).parse_module().is_structurally_equivalent(module)
