import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gapforge.tools.opt import describe_patterns
from support.chip import DIGITS, EXAMPLES

BIN = Path(sys.executable).parent


def opt(*args, status=0):
    done = subprocess.run([BIN / "gapforge-opt", DIGITS, *args], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_only_skip_and_count():
    assert opt(
        "-p", "canonicalize", "--only", "fuse-activation", "--count-patterns"
    ).stderr.split() == ["5", "fuse-activation"]
    skipped = opt("-p", "canonicalize", "--skip", "fuse-activation", "--check").stdout
    assert skipped.count("tf.Relu") == 5
    assert "no pattern 'fuse'" in opt("--only", "fuse", status=2).stderr


def test_dumps_with_elided_constants():
    done = opt("-p", "canonicalize,convert-tf-to-npu", "--dump", "--elide-constants")
    assert re.findall("// After (.*)", done.stderr) == ["canonicalize", "convert-tf-to-npu"]
    assert "__elided__" in done.stdout
    assert '"0x' not in done.stdout + done.stderr


def test_the_drawing_has_every_layer():
    drawing = opt("-p", "canonicalize", "-t", "graphviz").stdout
    assert drawing.count("shape=box") == 8
    assert drawing.count(" -> ") == 9
    assert "tf.Conv2D + relu + avg pool" in drawing


def test_the_page_of_patterns_is_current():
    assert (EXAMPLES.parent / "docs/patterns.md").read_text().endswith(describe_patterns())


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_the_tutorial(tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples") / "tutorial"
    page = (EXAMPLES.parent / "docs/tutorial.md").read_text()
    script = "".join(re.findall("```sh\n(.*?)```", page, re.DOTALL))
    # The package goes to a folder of its own, where other tests don't see it.
    script = script.replace("uv pip install", f"uv pip install -p '{sys.executable}' --target site")
    script = re.sub("(gapforge run.*)", r"\1 --json", script)
    environment = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(folder / "site"),
    }
    printed = subprocess.check_output(
        ["bash", "-ec", script], cwd=folder, env=os.environ | environment, text=True
    )
    caught, before, after = printed.splitlines()
    assert re.search("the pattern drop-final-softmax at node .* changed a result of @main", caught)
    assert json.loads(after)["cycles"] < json.loads(before)["cycles"] - 500
