import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import gapforge
from gapforge import GapforgeError
from support.chip import DIGITS
from support.source import assert_close, model_of, reference, run_onnxruntime

X = np.random.default_rng(0).normal(size=(1, 3, 8, 8)).astype(np.float32)


def convolution(**options):
    return model_of("y = Conv(x, w)", w=(4, 3, 3, 3), **options)


@pytest.mark.parametrize(
    ("opset", "body", "weights"),
    [
        (9, "y = Upsample<mode='linear'>(x, s)", {"s": [1, 1, 2, 1.5]}),
        (10, "y = Resize(x, s)", {"s": [1, 1, 0.6, 2.5]}),
        (
            13,
            "y = Resize<mode='linear', coordinate_transformation_mode='align_corners'>(x, , s)",
            {"s": [1, 1, 0.6, 1.7]},
        ),
        (
            9,
            "a = Pad<pads=[0,0,1,2,0,0,2,1], value=1.5>(x) b = Clip<min=0.1>(a) y = Softmax(b)",
            {},
        ),
        (
            9,
            "a = Slice<starts=[1], ends=[-1], axes=[2]>(x) b, y = Split<axis=1, split=[1,2]>(a)",
            {},
        ),
        (
            11,
            "a = ReduceSum<axes=[-1], keepdims=0>(x) "
            "y = ConvTranspose<strides=[2], group=3, pads=[1,0]>(a, w)",
            {"w": (3, 2, 3)},
        ),
        (
            17,
            """a = ReduceMax<axes=[1], keepdims=0>(x)
            y = GRU<hidden_size=2, direction='bidirectional', linear_before_reset=1>(a, w, r, b)""",
            {"w": (2, 6, 8), "r": (2, 6, 2), "b": (2, 12)},
        ),
        (
            17,
            """a = ReduceMax<axes=[0], keepdims=0>(x)
            s, h, y = LSTM<hidden_size=2, direction='bidirectional'>(a, w, r, b)""",
            {"w": (2, 8, 8), "r": (2, 8, 2), "b": (2, 16)},
        ),
        (
            17,
            "y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)",
            {},
        ),
    ],
)
def test_against_onnxruntime(opset, body, weights, tmp_path):
    onnx.save(model_of(body.replace("'", '"'), opset, **weights), path := tmp_path / "m.onnx")
    assert_close(reference(path, X), run_onnxruntime(path, X))


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_what_onnxruntime_quantises(form, tmp_path):
    body = """a = Conv<pads=[1,1,1,1]>(x, w, b) c = Relu(a) d = Add(c, x) e = Sigmoid(d)
        f = Mul(e, d) g = MaxPool<kernel_shape=[2,2]>(f)
        h = GlobalAveragePool(g) i = Flatten(h) y = Gemm(i, m, b)"""
    onnx.save(model_of(body, w=(3, 3, 3, 3), b=(3,), m=(3, 3)), source := tmp_path / "float.onnx")
    samples = iter([{"x": X}])
    reader = type("Reader", (), {"get_next": lambda _: next(samples, None)})()
    path, kind = tmp_path / "m.onnx", quantization.QuantType.QUInt8
    options = {"activation_type": kind, "weight_type": kind, "per_channel": True}
    quantization.quantize_static(source, path, reader, quantization.QuantFormat[form], **options)
    assert_close(reference(path, X), run_onnxruntime(path, X), 0.01)


def test_external_data_comes_only_from_beside_the_model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    onnx.save(
        convolution(),
        path := folder / "m.onnx",
        save_as_external_data=True,
        location="w",
        size_threshold=0,
    )
    assert_close(reference(path, X), run_onnxruntime(path, X))
    (folder / "w").rename(tmp_path / "w")
    model = onnx.load(path, load_external_data=False)
    (folder / "link").symlink_to(tmp_path / "w")
    for location in "w", "../w", str(tmp_path / "w"), "link":
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(GapforgeError, match="external data"):
            gapforge.load(path)


def test_an_open_size_asks_for_the_option(tmp_path):
    onnx.save(convolution(shape="N,3,H,W"), path := tmp_path / "m.onnx")
    with pytest.raises(GapforgeError, match=r"\?x3x\?x\?; give it with --input-shape x="):
        gapforge.load(path)
    assert_close(reference(path, X, input_shapes={"x": X.shape}), run_onnxruntime(path, X))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = Relu(y) y = Relu(a)", "cycle"),
        ("s = Constant<value_ints=[99999,99999,1,1,1,1]>() y = Expand(x, s)", "past the limit"),
        ("y = Relu<mystery=1>(x)", "its attribute mystery is not supported"),
        (
            "a = Abs(x) b = Cosh(a) y = Sinh(b)",
            "Cosh, at node 'b'\n  Sinh, at node 'y'\n.* --output-node a$",
        ),
    ],
)
def test_refusals(body, message, tmp_path):
    onnx.save(model_of(body), path := tmp_path / "m.onnx")
    with pytest.raises(GapforgeError, match=message):
        gapforge.load(path)


def test_tensorflow_is_needed_only_for_its_own_formats(tmp_path):
    onnx.save(convolution(), path := tmp_path / "m.onnx")
    (graph := tmp_path / "m.pb").write_bytes(b"\n\3\n\1x")
    code = "import sys, gapforge; sys.modules['tensorflow'] = None; "
    code += "[*map(gapforge.load, sys.argv[1:])]"
    assert subprocess.run([sys.executable, "-c", code, path, DIGITS]).returncode == 0
    done = subprocess.run([sys.executable, "-c", code, graph], capture_output=True, text=True)
    assert "gapforge[tensorflow]: in a clone, run pip install '.[tensorflow]'" in done.stderr
