import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FILES = sorted(str(path.relative_to(HERE)) for path in HERE.rglob("*.mlir"))


@pytest.mark.parametrize("name", FILES)
def test_lit(name, tmp_path):
    lit = Path(sys.executable).with_name("lit")
    done = subprocess.run(
        [lit, "-v", f"-Doutput={tmp_path}", HERE / name], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
