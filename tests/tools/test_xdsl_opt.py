import subprocess
import sys
from pathlib import Path

import numpy as np

import gapforge
from gapforge.tools.universe import UNIVERSE
from support.chip import DIGITS


def xdsl_opt(*args):
    return subprocess.check_output([Path(sys.executable).with_name("xdsl-opt"), *args], text=True)


def test_every_stage_parses_back_and_compiles(tmp_path):
    program = gapforge.compile(DIGITS, prefix="model")
    program.write(tmp_path)
    expected, path = program.run(), DIGITS
    for name in "canonicalize", *UNIVERSE.all_passes:
        text = xdsl_opt(path, "-p", name)
        (path := tmp_path / f"{name}.mlir").write_text(text)
        assert str(gapforge.load(path)) == text.strip()
        result = gapforge.compile(path).run()
        np.testing.assert_equal(
            (result.outputs, result.cycles), (expected.outputs, expected.cycles)
        )
    assert xdsl_opt(path, "-t", "gap8-c") == (tmp_path / "model_network.c").read_text()


def test_the_universe_has_each_entry_under_its_own_name():
    tables = (
        UNIVERSE.all_dialects,
        UNIVERSE.all_passes,
        UNIVERSE.all_frontends,
        UNIVERSE.all_targets,
    )
    for table in tables:
        assert [factory().name for factory in table.values()] == list(table)
