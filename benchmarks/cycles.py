"""
Prints the cycles of the benchmark models: `uv run benchmarks/cycles.py FOLDER`.

FOLDER holds the models under the names below. GVSoC runs if GAP_SDK_HOME is set. A model gets no
figures unless every layer has tflite-micro's bits.
"""

import os
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

import gapforge

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.reference import noise, run_tflite_micro

PEERS = {
    "mlperf_kws_int8": 648_544,
    "mlperf_vww_int8": 1_889_572,
    "mlperf_ic_int8": 1_249_816,
    "mlperf_ad_int8": 108_144,
}
"""The best peer's cycles. docs/performance.md says where each comes from."""


def measure(path, peer):
    start = perf_counter()
    program = gapforge.compile(path)
    seconds = perf_counter() - start
    inputs = noise(program.inputs)
    outputs, tensors = run_tflite_micro(path.read_bytes(), inputs)

    runs = [program.run(inputs)]
    for layer in runs[0].layers:
        if layer.op != "Reshape":
            np.testing.assert_array_equal(layer.values, tensors[layer.name], layer.name)
    if "GAP_SDK_HOME" in os.environ:
        runs.append(program.run(inputs, on="gvsoc"))
    for run in runs:
        np.testing.assert_equal(list(run.outputs.values()), outputs)

    simulated, judged = runs[0].cycles, runs[-1].cycles
    gvsoc = (f"{judged:,}", f"{simulated / judged - 1:+.1%}") if runs[1:] else ("-", "-")
    speed = f"{runs[0].macs / judged:.1f}", f"{peer:,}", f"{peer / judged:.2f}x"
    return path.stem, f"{simulated:,}", *gvsoc, *speed, f"{seconds:.1f} s"


def main(folder):
    headers = "Model", "Built-in", "GVSoC", "Error", "MAC/cycle", "Best peer", "Speed-up", "Compile"
    print("|", " | ".join(headers), "|\n|---|" + "--:|" * (len(headers) - 1))
    for name, peer in PEERS.items():
        print("|", " | ".join(measure(Path(folder, f"{name}.tflite"), peer)), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
