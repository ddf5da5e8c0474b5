"""The estimates by which plans are chosen, and those of the finished commands."""

import pytest

import gapforge
from gapforge.dialects import npu
from gapforge.passes.lowering import ConvertTFToNPUPass
from gapforge.passes.scheduling.schedule import SchedulePass
from gapforge.tools.api import prepare
from support.chip import module_of
from support.seeded import FAMILIES, network


def estimate(module, kind):
    return sum(op.cycles.value.data for op in module.walk() if isinstance(op, kind))


@pytest.mark.parametrize("family", FAMILIES)
def test_both_are_within_a_tenth_of_the_simulator(family):
    scheduled = prepare(module_of(network(family, 1)), [ConvertTFToNPUPass(), SchedulePass()])
    program = gapforge.compile(scheduled, l2=2**19)
    estimates = [estimate(scheduled, npu.GroupOp), estimate(program.module, npu.LayerOp)]
    assert estimates == pytest.approx([program.run().cycles] * 2, rel=0.1)
