import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
NOT_INSTALLED = {"tests", "benchmarks", "examples", "build", "dist"}


def test_every_source_folder_is_a_listed_package():
    tops = [p for p in ROOT.iterdir() if p.name not in NOT_INSTALLED and p.name.isidentifier()]
    folders = {file.parent.relative_to(ROOT) for top in tops for file in top.rglob("*.py")}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"gapforge"} | {".".join(("gapforge", *f.parts)) for f in folders}


def test_imports_point_one_way():
    """The arrow back, by which ops name their patterns, is no import statement at the top."""
    levels = {"dialects": 1, "interpreter": 2, "tools": 4}
    levels |= dict.fromkeys(("frontends", "passes", "backends", "simulator"), 3)
    root, arrows = Path(__file__).parents[1], set()
    for folder in levels:
        for file in (root / folder).rglob("*.py"):
            dots = len(file.relative_to(root).parts)
            found = re.findall(rf"^from \.{{{dots}}}(\w+)", file.read_text(), re.MULTILINE)
            arrows |= {(folder, target) for target in found if target != folder}
    assert ("tools", "passes") in arrows
    assert [(a, b) for a, b in arrows if levels[a] <= levels.get(b, 0)] == []
    assert {b for a, b in arrows if a == "simulator"} == {"chip", "errors"}
