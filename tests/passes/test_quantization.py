import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from PIL import Image

import gapforge
from gapforge import GapforgeError, interpreter
from gapforge.dialects import tf
from gapforge.dialects.attributes import element_of, shape_of
from gapforge.dialects.network import input_ports, main_function
from gapforge.tools.api import prepare
from gapforge.tools.reference import run_reference
from support.graphs import Graph, random_module
from support.source import model_of, run_onnxruntime

NETWORK = """a = Conv<pads=[1,1,1,1]>(x, w, b) c = HardSwish(a) d = Add(c, x) e = Sigmoid(d)
    f = Mul(e, d) g = MaxPool<kernel_shape=[2,2]>(f) h = GlobalAveragePool(g) i = Flatten(h)
    y = Gemm(i, m, b)"""
WEIGHTS = {"w": (3, 3, 3, 3), "b": (3,), "m": (3, 3)}
PIXELS = np.random.default_rng(0).integers(0, 256, (24, 3, 8, 8), np.uint8)
DATA = np.float32(PIXELS / 255)


def decibels(expected, actual):
    return 10 * np.log10(np.square(expected).sum() / np.square(expected - actual).sum())


def only(result):
    (output,) = result.outputs.values()
    return output


@pytest.fixture
def path(tmp_path):
    onnx.save(model_of(NETWORK, **WEIGHTS), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_a_float_model_takes_and_gives_floats(path):
    program = gapforge.compile(path, calibrate=DATA[:16])
    actual = only(program.run(DATA[16:]))
    np.testing.assert_array_equal(actual, only(program.run(DATA[16:], on="reference")), strict=True)
    assert decibels(only(run_reference(prepare(path), DATA[16:])), actual) > 30


@pytest.mark.parametrize(("mean", "std"), [([127.5], [127.5]), ([124, 116, 104], [58, 57, 60])])
def test_pixels_from_a_folder(path, mean, std, tmp_path):
    (folder := tmp_path / "images").mkdir()
    (folder / "notes.txt").write_text("no image")
    for index, image in enumerate(PIXELS[:16]):
        Image.fromarray(image.transpose(1, 2, 0)).save(folder / f"{index}.png")
    program = gapforge.compile(
        gapforge.load(path, input_mean=mean, input_std=std), calibrate=folder
    )
    scaled = np.float32((PIXELS[16:] - np.reshape(mean, (-1, 1, 1))) / np.reshape(std, (-1, 1, 1)))
    assert decibels(only(run_reference(prepare(path), scaled)), only(program.run(PIXELS[16:]))) > 25


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "--calibrate DATA"),
        (DATA[:0], "has no samples"),
        (DATA[:, :2], "must be 1x3x8x8"),
        (np.where(DATA > 0.99, np.float32("nan"), DATA), "an input has NaN"),
    ],
)
def test_refusals(path, data, message):
    with pytest.raises(GapforgeError, match=message):
        gapforge.compile(path, calibrate=data)


@pytest.mark.parametrize("kind", ["QInt8", "QUInt8"])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_quantised_layer_keeps_its_scales(kind, form, tmp_path):
    source, path = tmp_path / "float.onnx", tmp_path / "m.onnx"
    onnx.save(model_of("a = Conv<strides=[2,1]>(x, w, b) y = Relu(a)", **WEIGHTS), source)
    samples = iter([{"x": DATA[:1]}])
    reader = type("Reader", (), {"get_next": lambda _: next(samples, None)})()
    types = dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType[kind])
    quantization.quantize_static(
        source, path, reader, quantization.QuantFormat[form], per_channel=True, **types
    )
    program = gapforge.compile(path)
    step = program.chip_outputs[0].type.element_type.scale
    (expected,) = run_onnxruntime(path, DATA[:1])
    np.testing.assert_allclose(only(program.run(DATA[:1])), expected, rtol=0, atol=1.01 * step)


def recurrent(graph, kind, gates, **options):
    x = graph.reshape(graph.last, (1, 4, -1))
    weights = (
        graph.weights(shape_of(x)[2], gates * 3),
        graph.weights(3, gates * 3),
        np.ones(gates * 3) / 4,
    )
    last = np.zeros((1, 3)) if kind == "LSTM" else np.ones(gates * 3) / 8
    return graph.op(kind, x, *weights, np.zeros((1, 3)), last, **options)


@pytest.mark.parametrize(
    "build",
    [
        lambda g: recurrent(g, "LSTM", 4, backwards=True),
        lambda g: recurrent(g, "GRU", 3),
        lambda g: recurrent(g, "GRU", 3, reset_after=True),
        lambda g: g.op("LayerNorm", g.last, *np.ones((2, *shape_of(g.last)[2:])), epsilon=0.01),
        lambda g: g.op("RMSNorm", g.last, *np.ones((2, *shape_of(g.last)[2:])), epsilon=0.01),
        lambda g: g.op("LogSoftmax", g.last),
        lambda g: g.reduce(tf.ProdOp, g.op("AddV2", g.op("Mul", g.last, 0.3), 1.0), [2], False),
        lambda g: g.op("SelectV2", g.op("Less", g.last, g.op("Neg", g.last)), 0.0, g.last),
        lambda g: g.op("Div", g.last, g.op("AddV2", g.op("Abs", g.last), 1.0)),
        lambda g: g.reduce(tf.ArgMinOp, g.convolution(g.last), [3], False),
        lambda g: g.reduce(tf.AllOp, g.op("Greater", g.last, -0.9), [1], False),
        lambda g: g.reduce(tf.AnyOp, g.op("Greater", g.last, 0.9), [0, 2], True),
    ],
)
def test_ops_that_are_taken_apart(build):
    graph = Graph(3)
    graph.last, graph.pick = build(graph), lambda *_: 0
    module = graph.module()
    (port,) = input_ports(main_function(module))
    data = np.float32(
        np.random.default_rng(0).uniform(-1, 1, (12 * port.shape[0], *port.shape[1:]))
    )
    program = gapforge.compile(module, calibrate=data)
    actual, expected = (
        only(program.run(data[: port.shape[0]])),
        only(run_reference(module, data[: port.shape[0]])),
    )
    np.testing.assert_array_equal(actual, only(program.run(data[: port.shape[0]], on="reference")))
    assert (
        decibels(expected, actual) > 25
        if actual.dtype.kind == "f"
        else np.mean(actual == expected) > 0.9
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_run_on_the_chip_as_on_the_reference(seed):
    for module in map(random_module, range(seed, 60, 4)):
        function = main_function(module)
        (port,), is_float = input_ports(function), element_of(function.args[0]).name == "f32"
        random = np.random.default_rng(0)
        data = (
            random.uniform(-2, 2, port.shape)
            if is_float
            else random.integers(-128, 128, port.shape)
        ).astype(port.dtype)
        if all(x.size and np.isfinite(x).all() for _, x in interpreter.trace(function, [data])):
            program = gapforge.compile(module, calibrate=data, l1=9_000)
            np.testing.assert_equal(
                program.run(data).outputs, program.run(data, on="reference").outputs
            )


def test_the_steps_of_a_loop_share_their_weights():
    graph = Graph(3)
    graph.last, graph.pick = recurrent(graph, "LSTM", 4), lambda *_: 0
    (port,) = input_ports(main_function(module := graph.module()))
    program = gapforge.compile(module, calibrate=np.float32(graph.numbers.normal(size=port.shape)))
    products = [op for op in program.source.walk() if isinstance(op, tf.FullyConnectedOp)][1:]
    assert len(products) == 3
    assert len({(op.input.type, op.output.type, op.bias.owner.value) for op in products}) == 1


def test_data_as_numpy_saves_it_by_default(path, tmp_path):
    np.savez(tmp_path / "data.npz", np.float64(DATA), y=np.zeros(len(DATA)))
    program = gapforge.compile(path, calibrate=tmp_path / "data.npz")
    assert str(program.source) == str(gapforge.compile(path, calibrate=DATA).source)
    with pytest.raises(GapforgeError, match="input 'x' has NaN"):
        program.run(DATA[:1] * np.nan)
