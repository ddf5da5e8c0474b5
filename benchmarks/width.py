"""
Prints cycles against the floor, for networks that nobody tuned for: `uv run benchmarks/width.py`.

    width.py networks [SEED...]   one network of each family for each seed
    width.py uint8 [SEED...]      the same in uint8, with uniform weights and random zero points
    width.py layers [SEED...]     a small and a large layer of each kind
    width.py refresh              rewrites the cycles that tests/passes/test_speed.py expects

Cycles are the built-in simulator's. A model gets no figures unless it has the interpreter's bits.
"""

import json
import sys
from functools import partial
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import seeded
from support.speed import EXPECTED, GUARDED, measure


def table(models):
    print("| Model | MACs | Cycles | Floor | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    for name, model in models:
        macs, cycles, floor = measure(model)
        ratios.append(cycles / floor)
        print(f"| {name} | {macs:,} | {cycles:,} | {floor:,} | {ratios[-1]:.2f} |", flush=True)
    print(f"\nRatios from {min(ratios):.2f} to {max(ratios):.2f}")


def networks(seeds, unsigned=False):
    pairs = product(seeded.FAMILIES, seeds)
    table((f"{family} {seed}", seeded.network(family, seed, unsigned)) for family, seed in pairs)


def layers(seeds):
    sizes = {"small": 1, "large": 3}
    table(
        (f"{kind}, {name}", seeded.layer(kind, size, seed))
        for kind in seeded.LAYERS
        for name, size in sizes.items()
        for seed in seeds
    )


def refresh(_):
    cycles = {family: measure(seeded.network(family, seed))[1] for family, seed in GUARDED.items()}
    EXPECTED.write_text(json.dumps(cycles, indent=2) + "\n")


if __name__ == "__main__":
    command, *seeds = sys.argv[1:] or ["networks"]
    commands = {
        "networks": networks,
        "uint8": partial(networks, unsigned=True),
        "layers": layers,
        "refresh": refresh,
    }
    if command not in commands or not all(map(str.isdigit, seeds)):
        sys.exit(__doc__)
    commands[command](list(map(int, seeds)) or [0])
