import numpy as np
import pytest

from gapforge import GapforgeError
from gapforge.tools.api import prepare
from support.chip import DIGITS, module_of
from support.models import Net


def test_an_unknown_op_names_its_node():
    net = Net()
    net.op("CUMSUM", [net.input((4,))], net.tensor((4,), 0.1, name="running/total"))
    with pytest.raises(GapforgeError, match="CUMSUM, at node 'running/total'"):
        module_of(net.build())


def test_a_damaged_file_compiles_or_is_refused():
    whole, random = DIGITS.read_bytes(), np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        data = bytearray(whole)
        for place in random.integers(0, len(data), 3):
            data[place] = random.integers(256)
        try:
            prepare(module_of(bytes(data)), "convert-tf-to-npu")
        except GapforgeError:
            refused += 1
    assert 0 < refused < 150


@pytest.mark.parametrize("length", [0, 3, 8, 100, 5000])
def test_a_truncated_file_is_refused(length):
    with pytest.raises(GapforgeError):
        module_of(DIGITS.read_bytes()[:length])
