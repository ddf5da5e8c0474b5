import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
NOT_INSTALLED = {"tests", "benchmarks", "examples", "build", "dist"}


def test_every_source_folder_is_a_listed_package():
    tops = [p for p in ROOT.iterdir() if p.name not in NOT_INSTALLED and p.name.isidentifier()]
    folders = {file.parent.relative_to(ROOT) for top in tops for file in top.rglob("*.py")}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"gapforge"} | {".".join(("gapforge", *f.parts)) for f in folders}
