"""What the scheduler relies on, and the layers that get an op of their own."""

import numpy as np
import pytest

from gapforge.backends.assembly import assemble
from gapforge.dialects import npu
from gapforge.dialects.attributes import shape_of
from gapforge.dialects.npu.regions import dense_strides, sizes, whole
from gapforge.passes.layers import launches_for
from gapforge.passes.layers.launches import total_cycles
from gapforge.passes.registers.allocator import allocate
from gapforge.tools.api import prepare
from support import seeded
from support.chip import assert_exact, module_of
from support.models import Net


def lowered(model):
    module = prepare(module_of(model), "convert-tf-to-npu")
    return [op for op in module.walk() if isinstance(op, npu.ComputeOp)]


def launches(op, box=None):
    box = box or whole(shape_of(op.output))
    boxes = *op.operand_boxes(box), box
    return launches_for(op, box, [dense_strides(sizes(own)) for own in boxes])


@pytest.mark.parametrize("kind", seeded.LAYERS)
def test_code_size_is_known_beforehand(kind):
    kernels = {launch.kernel for op in lowered(seeded.layer(kind, 3)) for launch in launches(op)}
    size = 0
    for kernel in kernels:
        allocate(function := kernel.generate("kernel"))
        size += 4 * sum(not line.is_label for line in assemble(function))
    assert sum(kernel.code_bytes for kernel in kernels) == pytest.approx(size, rel=0.25, abs=100)


@pytest.mark.parametrize("kind", ["conv 3x3", "conv 1x1", "depthwise 3x3", "depthwise 5x5", "mul"])
def test_cycles_are_known_beforehand(kind):
    (layer,) = assert_exact(model := seeded.layer(kind, 3)).run().layers
    busy = layer.breakdown.compute + layer.breakdown.stalls
    assert total_cycles(launches(lowered(model)[-1])) == pytest.approx(busy, rel=0.1)


@pytest.mark.parametrize("size", [3, 5])
def test_a_single_row_keeps_the_cores_busy(size):
    net = Net()
    net.depthwise(net.input((1, 32, 48, 32)), (size, size))
    op = lowered(net.build())[-1]
    one_row = range(1), range(5, 6), range(48), range(32)
    assert 32 * total_cycles(launches(op, one_row)) < 1.35 * total_cycles(launches(op))


FIRST_LAYERS = {
    "few channels": (False, (1, 40, 40, 3), (16, (3, 3), (2, 2)), ["pad", "patches", "conv2d"]),
    "small": (False, (1, 30, 30, 3), (16, (3, 3)), ["pad", "patches", "conv2d"]),
    "dilated": (False, (1, 38, 38, 3), (24, (3, 3), (1, 1), (2, 2)), ["pad", "patches", "conv2d"]),
    "uint8": (True, (1, 6, 6, 8), (8,), ["conv2d", "invert"]),
    "one weight": (False, (1, 21, 30, 1), (3, (1, 1), (2, 2)), ["copy", "look_up"]),
    "one weight, uint8": (True, (1, 21, 30, 1), (3,), ["look_up", "invert"]),
    "one pixel": (False, (1, 1, 1, 24), (8, (5, 5)), ["matvec"]),
}


@pytest.mark.parametrize("l1", [3_000, 56_000])
@pytest.mark.parametrize("kind", FIRST_LAYERS)
def test_first_layers(kind, l1):
    unsigned, shape, arguments, names = FIRST_LAYERS[kind]
    net = Net(unsigned=unsigned)
    net.conv(net.input(shape), *arguments)
    assert [op.name for op in lowered(net.build())] == [f"npu.{name}" for name in names]
    assert_exact(net.build(), l1=l1)


def test_a_long_softmax_takes_all_cores():
    net = Net()
    net.softmax(net.input((1, 1001)))
    (launch,) = launches(lowered(net.build())[0])
    assert launch.inner.times == 1001
    assert_exact(net.build())


def test_a_softmax_whose_sum_saturates():
    net = Net()
    net.softmax(net.input((1, 4103), 0.001))
    program, even = assert_exact(net.build()), [np.zeros((1, 4103), np.int8)]
    np.testing.assert_equal(program.run(even).outputs, program.run(even, on="reference").outputs)


@pytest.mark.parametrize("unsigned", [False, True])
@pytest.mark.parametrize("size", [(3, 3), (12, 15), (13, 14)])
def test_average_pools_divide_exactly(size, unsigned):
    net = Net(unsigned=unsigned)
    net.pool(net.input((1, *size, 250)), "AVERAGE", size)
    program, count = assert_exact(net.build()), size[0] * size[1]
    # Sums on both sides of a tie, at every level.
    for extra in count // 2 - 1, count // 2, count // 2 + 1:
        x = np.arange(250) + 5 - 128 * (not unsigned) + (np.arange(count) < extra)[:, None]
        inputs = [x.reshape(1, *size, 250).astype(program.inputs[0].dtype)]
        np.testing.assert_equal(
            *(program.run(inputs, on=on).outputs for on in ("sim", "reference"))
        )
