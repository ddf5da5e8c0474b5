import os
import sys
from pathlib import Path
from tempfile import mkdtemp

import lit.formats

config = globals()["config"]
config.name = "gapforge"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = globals()["lit_config"].params.get("output") or mkdtemp()
config.environment["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
config.substitutions += [
    ("ROUNDTRIP", "xdsl-opt %s --print-op-generic | xdsl-opt | xdsl-opt | filecheck %s"),
    (
        "VERIFY",
        "xdsl-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s",
    ),
    # --check makes each case a numeric test too.
    ("CANONICALIZE", "gapforge-opt %s -p canonicalize --check | grep -v tf.Const | filecheck %s"),
    ("%examples", str(Path(__file__).parents[2] / "examples")),
]
