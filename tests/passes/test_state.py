"""An LSTM's state lasts from run to run, as in tflite-micro."""

import zlib

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

import gapforge
from support.chip import module_of, runs_in_a_row
from support.models import Net


def two_lstms(steps):
    net = Net()
    net.lstm(net.lstm(net.input((2, steps, 40)), 50), 7)
    return net.build()


@pytest.mark.parametrize(("steps", "budget"), [(1, {}), (3, {"l1": 3_000, "l2": 26_000})])
def test_each_run_goes_on_from_the_last(steps, budget):
    program = gapforge.compile(module_of(model := two_lstms(steps)), **budget)
    assert bool(program.flash_bytes) == bool(budget)
    sample = np.random.default_rng(0).integers(-128, 128, (2, steps, 40), np.int8)
    judge, expected = runtime.Interpreter.from_bytes(model, arena_size=2**20), []
    for _ in range(3):
        judge.set_input(sample, 0)
        judge.invoke()
        expected.append(zlib.crc32(judge.get_output(0).tobytes()))
    assert len(set(expected)) == 3
    assert runs_in_a_row(program, 3, [sample]) == expected
