"""Compares the reference run of a file with its own framework's."""

import numpy as np

import gapforge
from gapforge.tools.api import prepare
from gapforge.tools.reference import run_reference


def reference(path, inputs, **options):
    return list(run_reference(prepare(gapforge.load(path, **options)), inputs).outputs.values())


def assert_close(outputs, expected, tolerance=1e-4):
    """Relative to each output's largest value."""
    for actual, wanted in zip(outputs, map(np.asarray, expected), strict=True):
        np.testing.assert_allclose(actual, wanted, 0, tolerance * np.abs(wanted).max(), strict=True)
