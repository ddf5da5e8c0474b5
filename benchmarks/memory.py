"""
Prints how little memory models can run in: `uv run benchmarks/memory.py MODEL...`.

Each gets the least L1 that compiles, and then the least L2, with nothing in HyperRAM. A model gets
no figures unless every layer has its reference runtime's bits in that memory.
"""

import re
import sys
from pathlib import Path

import gapforge
from gapforge.dialects.network import main_function
from gapforge.passes.scheduling.usage import Usage

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.exact import compile_exactly


def least_budgets(path):
    """As the refusal of a tiny budget states them."""
    try:
        gapforge.compile(path, l1=1, l2=1, spill=False)
    except gapforge.GapforgeError as error:
        return {m.lower(): int(n) for n, m in re.findall(r"needs (\d+) bytes of (L\d)", str(error))}


def main(paths):
    print("| Model | `--l1` | `--l2` | Activations | Cycles |\n|---|--:|--:|--:|--:|")
    for path in map(Path, paths):
        program, _, result = compile_exactly(path, spill=False, **(budgets := least_budgets(path)))
        # All of both arenas counts, with the weights and commands that pass through them.
        outputs = sum(port.size for port in program.chip_outputs)
        peak = program.memory.l1 + Usage.of(main_function(program.module)).arena + outputs
        figures = budgets["l1"], budgets["l2"], peak, result.cycles
        print("|", path.stem, "|", " | ".join(f"{n:,}" for n in figures), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
