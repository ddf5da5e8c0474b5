"""Runs the manual's `sh` and `python` blocks. A `console` block needs a board or an install."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from gapforge.tools.manual import describe_dialects

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def script(page):
    """Without the commands that run the tests or the benchmarks."""
    lines = "".join(blocks(page, "sh")).splitlines()
    lines = [line for line in lines if not re.search("pytest|benchmarks/", line)]
    lines += [f"python -c {shlex.quote(code)}" for code in blocks(page, "python")]
    return "\n".join(line.removeprefix("uv run ") for line in lines)


# The tutorial installs a package, and has a test of its own.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if script(p) and p.stem != "tutorial"], ids=lambda page: page.stem
)
def test_the_commands_work(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = "bash", "-eo", "pipefail", "-c", script(page)
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []


def test_the_page_of_dialects_is_current():
    assert (ROOT / "docs/dialects.md").read_text() == describe_dialects()
