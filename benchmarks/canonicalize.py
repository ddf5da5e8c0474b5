"""Prints how long `canonicalize` takes on long chains of foldable and unfoldable ops."""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np

from gapforge.dialects import tf
from gapforge.dialects.attributes import shape_of
from gapforge.tools.models import canonicalize

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.graphs import Graph


def chain(length):
    """Residual blocks as ONNX has them: channels first, with a pad and a batch norm."""
    graph = Graph(0)
    x = graph.transpose(graph.last, (0, 3, 1, 2))
    depth = shape_of(graph.last)[3]
    for _ in range(-(-length // 21)):
        padded = graph.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        y = graph.op(
            "Conv2D", graph.transpose(padded, (0, 2, 3, 1)), graph.weights(3, 3, depth, depth), None
        )
        y = graph.op("FusedBatchNorm", y, *np.full((4, depth), 0.5), epsilon=0.01)
        y = graph.transpose(y, (0, 3, 1, 2))
        gate = graph.op("Div", graph.add(tf.Relu6Op, graph.op("AddV2", y, 3.0)), 6.0)
        x = graph.op("Relu", graph.op("AddV2", x, graph.op("Mul", y, gate)))
    graph.last = x
    return graph.module()


print("| Ops before | Ops after | Seconds | Microseconds an op |\n|--:|--:|--:|--:|")
for length in 1_000, 5_000, 20_000, 50_000:
    module = chain(length)
    before, start = len(list(module.walk())), perf_counter()
    canonicalize(module)
    seconds = perf_counter() - start
    after = len(list(module.walk()))
    print(f"| {before:,} | {after:,} | {seconds:.1f} | {seconds / before * 1e6:.0f} |")
