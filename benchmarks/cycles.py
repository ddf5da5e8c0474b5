"""
Prints the cycles of the benchmark models: `uv run benchmarks/cycles.py FOLDER [CHART.svg]`.

FOLDER holds the models under the names below. Cycles are GVSoC's if GAP_SDK_HOME is set. A model
gets no figures unless every layer has its reference runtime's bits. The chart needs `--with
matplotlib`.
"""

import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gapforge.chip import GAP8
from gapforge.dialects import npu

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.exact import compile_exactly

PEERS = {
    "mlperf_kws_int8": 648_544,
    "mlperf_vww_int8": 1_889_572,
    "mlperf_ic_int8": 1_249_816,
    "mlperf_ad_int8": 108_144,
    "gap_kws_ds_cnn_m_uint8": 2_520_000,
    "mobilenet_v1_025_128_uint8": 2_180_000,
    "mobilenet_v1_050_160_uint8": 9_010_000,
    "mobilenet_v1_075_192_uint8": 26_200_000,
    "mobilenet_v2_100_224_uint8": 46_500_000,
}
"""The best peer's cycles. docs/performance.md says where each comes from."""
PEERS_L2 = 350_000
"""With which the MobileNets' peer was measured."""


class Row(NamedTuple):
    name: str
    cycles: int
    cells: list[str]


def measure(path, l2):
    program, inputs, simulated = compile_exactly(path, l2=l2)
    cycles = simulated.cycles
    if "GAP_SDK_HOME" in os.environ:
        run = program.run(inputs, on="gvsoc")
        np.testing.assert_equal(run.outputs, simulated.outputs)
        cycles = run.cycles
    estimate = sum(op.cycles.value.data for op in program.module.ops if isinstance(op, npu.LayerOp))
    peer = PEERS[path.stem]
    cells = [path.stem, f"{l2:,}", f"{cycles:,}", f"{peer:,}", f"{peer / cycles:.2f}x"]
    cells += f"{cycles / simulated.floor:.2f}", f"{simulated.macs / cycles:.1f}"
    cells += f"{simulated.cycles / cycles - 1:+.1%}", f"{estimate / simulated.cycles - 1:+.1%}"
    return Row(path.stem, cycles, cells)


def draw(rows, path):
    """Each model with the budget that its peer had, where that is known."""
    import matplotlib.pyplot as plt

    ratios = {row.name: PEERS[row.name] / row.cycles for row in rows}
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gapforge"})
    figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.2fx", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("The best peer's cycles over gapforge's (simulated)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(folder, chart=None):
    headers = "Model", "`--l2`", "Cycles", "Best peer", "Speed-up", "Over the floor", "MAC/cycle"
    headers += "Built-in simulator", "Cycle model"
    print("|", " | ".join(headers), "|\n|---|" + "--:|" * (len(headers) - 1))
    runs = [(name, GAP8.default_l2) for name in PEERS]
    runs += [(name, PEERS_L2) for name in PEERS if name.startswith("mobilenet")]
    rows = []
    for name, l2 in runs:
        rows.append(measure(Path(folder, f"{name}.tflite"), l2))
        print("|", " | ".join(rows[-1].cells), "|", flush=True)
    if chart:
        draw(rows, chart)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
