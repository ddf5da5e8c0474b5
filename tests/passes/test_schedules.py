"""Shapes that random layers are too small to reach, and schedules that the search doesn't pick."""

import numpy as np
import pytest
from xdsl.builder import Builder
from xdsl.dialects.builtin import UnitAttr
from xdsl.rewriter import InsertPoint

import gapforge
from gapforge.dialects import npu
from gapforge.dialects.attributes import ints
from gapforge.dialects.network import main_function
from gapforge.passes.lowering import ConvertTFToNPUPass
from gapforge.tools.api import prepare
from support.chip import assert_exact, module_of
from support.models import Net


@pytest.mark.parametrize(
    ("depth", "channels", "unsigned", "l1"),
    [(20_001, 6, False, 56_000), (70_000, 9, True, 56_000), (1_280, 21, False, 3_000)],
)
def test_a_vector_of_any_length(depth, channels, unsigned, l1):
    net = Net(unsigned=unsigned)
    net.dense(net.input((1, depth)), channels)
    assert_exact(net.build(), l1=l1)


def test_rows_wider_than_the_dma_stride():
    net = Net()
    net.conv(net.input((1, 3, 2_100, 16)), 5, (3, 3), strides=(1, 2), activation="relu")
    assert_exact(net.build())


def test_a_global_pool_larger_than_l1():
    net = Net()
    net.pool(net.input((1, 49, 49, 42)), "AVERAGE", (49, 49))
    assert_exact(net.build())


def test_outputs_that_alias_inputs_and_each_other():
    net = Net()
    x = net.input((2, 6))
    y = net.relu(x)
    assert_exact(net.build(y, net.reshape(y, (3, 4)), net.reshape(x, (12,))))


@pytest.mark.parametrize("tile", [(1, 2, 5, 8), (1, 3, 2, 4)])
def test_a_group_of_several_layers(tile):
    net = Net()
    x = net.conv(net.input((1, 9, 10, 3)), 8, (3, 3), activation="relu")
    net.conv(net.depthwise(net.add(x, net.depthwise(x)), strides=(2, 2)), 8)
    source = module_of(net.build())
    module = prepare(source, [ConvertTFToNPUPass()])
    members = [op for op in main_function(module).body.ops if isinstance(op, npu.ComputeOp)]
    result = members[-1].next_op
    for op in members:
        op.detach()
    group = Builder(InsertPoint.before(result)).insert(npu.GroupOp(members))
    group.tile, group.double_buffer, result.operands = ints(tile), UnitAttr(), [group.output]
    expected = gapforge.compile(source).run(on="reference")
    np.testing.assert_equal(gapforge.compile(module).run().outputs, expected.outputs)


@pytest.mark.parametrize("l1", [56_000, 1_500])
def test_a_slice_of_adjacent_bytes_costs_no_copy(l1):
    net = Net()
    x = net.relu(net.input((1, 9, 7, 13)), quantization=(0.04, -9))
    rows = net.same(
        "SLICE",
        [x, net.indices([0, 3, 0, 0]), net.indices([1, 5, 7, 13])],
        (1, 5, 7, 13),
        "SliceOptions",
    )
    outputs = rows, net.relu(rows, "RELU6"), net.depthwise(rows)
    assert_exact(model := net.build(*outputs), l1=l1)
    lowered = str(prepare(module_of(model), [ConvertTFToNPUPass()]))
    assert ("npu.part" in lowered, "npu.copy" in lowered) == (True, False)
