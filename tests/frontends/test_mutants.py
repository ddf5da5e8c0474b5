"""Damaged files compile or are refused. GAPFORGE_MUTANTS multiplies their number."""

import os
from collections import Counter
from random import Random

import onnx
import pytest

import gapforge
from support.chip import DIGITS, EXAMPLES
from support.graphs import random_module
from support.models import Net
from support.mutants import attempt, mutant
from support.source import model_of

TIMES = int(os.environ.get("GAPFORGE_MUTANTS", 1))


def tflite(path):
    net = Net()
    x = net.conv(net.pad(net.input((1, 6, 6, 2)), [(0, 0), (1, 0), (0, 1), (0, 0)]), 4, (3, 3))
    net.softmax(net.dense(net.pool(net.add(x, net.depthwise(x)), "AVERAGE", (2, 2)), 3))
    path.write_bytes(net.build())


def onnx_model(path):
    body = """a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w, b) c = LeakyRelu<alpha=0.1>(a)
        d = MaxPool<kernel_shape=[2,2]>(c) e = Concat<axis=2>(d, d) f = ReduceMean<axes=[2,3]>(e)
        g = Flatten(f) y = Gemm<transB=1>(g, m, b)"""
    onnx.save(model_of(body, w=(3, 3, 3, 3), b=(3,), m=(3, 3)), path)


def tensorflow_model(path):
    import tensorflow as tf

    def network(x):
        y = tf.nn.conv2d(x, tf.ones((3, 3, 2, 4)), 1, "SAME")
        return tf.reshape(tf.nn.max_pool2d(tf.nn.relu(y), 2, 2, "VALID"), (1, -1))

    traced = tf.function(network, autograph=False).get_concrete_function(
        tf.TensorSpec((1, 6, 6, 2))
    )
    graph = traced.graph.as_graph_def()
    if path.stem == "saved_model":
        tf.saved_model.save(tf.Module(), path.parent, traced)
    elif path.suffix == ".h5":
        tf.keras.models.load_model(EXAMPLES / "digits.keras").save(path)
    else:
        path.write_bytes(graph.SerializeToString() if path.suffix == ".pb" else str(graph).encode())


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.xdist_group("tensorflow"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "write", "count"),
    [
        ("m.tflite", tflite, 100),
        ("m.onnx", onnx_model, 100),
        ("tf.mlir", lambda path: path.write_text(str(random_module(1))), 40),
        ("npu.mlir", lambda path: path.write_text(str(gapforge.compile(DIGITS).module)), 4),
        slow("m.pb", tensorflow_model, 30),
        slow("m.pbtxt", tensorflow_model, 20),
        slow("saved_model.pb", tensorflow_model, 20),
        slow("m.keras", lambda path: path.write_bytes((EXAMPLES / "digits.keras").read_bytes()), 6),
        slow("m.h5", tensorflow_model, 4),
    ],
)
def test_mutants(name, write, count, tmp_path):
    write(path := tmp_path / name)
    assert attempt(path, whole=False) == "lowered"
    original, ends = path.read_bytes(), Counter()
    for seed in range(count * TIMES):
        path.write_bytes(original)
        path.write_bytes(mutant(Random(seed), path))
        ends[attempt(path, whole=seed % 16 == 0)] += 1
    assert count < 20 or 0 < ends["refused at import"] < ends.total()
