import pytest

from gapforge.passes.registers import allocator
from support.chip import assert_exact
from support.models import Net


@pytest.mark.parametrize("registers", [10, 14, 21])
def test_spills_keep_results_exact(registers, monkeypatch):
    monkeypatch.setattr(allocator, "_ORDER", allocator._ORDER[:registers])
    net = Net()
    x = net.conv(net.input((2, 8, 10, 5)), 8, (3, 3), dilations=(1, 2))
    net.softmax(net.pool(net.depthwise(x), "AVERAGE", (3, 3)))
    assert "xpulp.spill" in str(assert_exact(net.build()).module)
