"""Files as they reach users: stand-ins, other formats, cut short, and as people save them."""

import gzip
import io
import os
import pickle
import subprocess
import sys
import tracemalloc
from random import Random
from zipfile import ZipFile

import numpy as np
import onnx
import pytest
from PIL import Image
from xdsl.dialects.builtin import TensorType, f32

import gapforge
from gapforge import GapforgeError
from gapforge.dialects.attributes import u8
from gapforge.dialects.network import Port, input_ports, main_function
from gapforge.frontends import files, graph
from gapforge.tools.api import prepare
from gapforge.tools.check import compare
from gapforge.tools.frameworks import framework_for
from gapforge.tools.reference import run_reference
from gapforge.tools.samples import noise, read_inputs, stream_samples
from support.chip import DIGITS, EXAMPLES, module_of
from support.models import Net
from support.mutants import damage_bytes
from support.source import model_of

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 53936\n"
PAGE = b"\n\n<!DOCTYPE html>\n<html lang='en'>"
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
RGB, GREY = ([Port("x", TensorType(u8, (1, 4, 6, channels)))] for channels in (3, 1))


def zipped(*names):
    with ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    return data.getvalue()


@pytest.mark.parametrize("suffix", ["tflite", "ONNX", "pb", "pbtxt", "keras", "h5", "mlir", "bin"])
def test_a_model_that_is_something_else(suffix, tmp_path):
    for data, message in {
        LFS: "Git LFS pointer",
        LFS.replace(b"\n", b"\r\n"): "Git LFS pointer",
        b"/annex/objects/SHA256E-s5--0123.onnx\n": "git-annex pointer",
        PAGE: "saved web page",
        b"\xef\xbb\xbf<html>": "saved web page",
        b"404: Not Found": "server's error",
        b'{"payload":{}}': "JSON",
        b"": "empty",
        bytes(4096): "download that didn't finish",
        gzip.compress(b"model"): "unpack it",
        zipped("archive/data.pkl"): "PyTorch",
        pickle.dumps({"conv.weight": 1}): "PyTorch",
        b'\x50\x01\0\0\0\0\0\0{"conv.weight":': "weights without a graph",
        zipped("kernel.npy"): "weights without a graph",
    }.items():
        (path := tmp_path / f"m.{suffix}").write_bytes(data)
        with pytest.raises(GapforgeError, match=message):
            gapforge.load(path)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("m.onnx", DIGITS.read_bytes(), "a TFLite model, and must end in .tflite"),
        ("m.h5", (EXAMPLES / "digits.keras").read_bytes(), "must end in .keras"),
        ("m.tflite.crdownload", b"1234", "didn't finish"),
        ("m.ckpt.data-00000-of-00001", b"1234", "weights without a graph"),
        ("m.keras", zipped("model.weights.h5"), "weights alone"),
        ("m.keras", (EXAMPLES / "digits.keras").read_bytes()[:-99], "cut short"),
        ("m.mlir", b'%0 = tf.Const dense<"0x' + b"AB" * 9999, "before closing string"),
        ("m.mlir", b"%0 = tf.Const dense<1> : tensor<99999x99999xi8>", "past the limit"),
        ("m.mlir", b"%0 = tf.Const dense<1> : tensor<2xi65>", "i65"),
        (
            "m.mlir",
            b"func.func @f() { %0 = tf.Abs %0 : (tensor<f32>) -> tensor<f32> }",
            "before it is defined",
        ),
        ("m.mlir", b'"test.op"() {a = ' + b"[" * 9999, "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(GapforgeError, match=message):
        gapforge.load(tmp_path / name)


def test_weights_alone(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "m.weights.h5", "w") as file:
        file["kernel"] = np.ones(3)
    with pytest.raises(GapforgeError, match="weights alone"):
        gapforge.load(tmp_path / "m.weights.h5")
    (tmp_path / "ckpt-1.index").touch()
    with pytest.raises(GapforgeError, match="a checkpoint, which is weights without a graph"):
        gapforge.load(tmp_path)


def test_external_weights_that_are_a_pointer(tmp_path):
    model, path = model_of("y = Conv(x, w)", w=(1, 3, 1, 1)), tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="w", size_threshold=0)
    (tmp_path / "w").write_bytes(LFS)
    with pytest.raises(GapforgeError, match="Git LFS pointer"):
        gapforge.load(path)


def test_every_cut_of_a_download_is_refused(tmp_path):
    net = Net()
    net.conv(net.input((1, 2, 2, 1)), 1)
    onnx_data = model_of("y = Softmax(x)").SerializeToString()
    # The last bytes of a flatbuffer are padding.
    for name, data in ("m.onnx", onnx_data), ("m.tflite", net.build()[:-4]):
        for length in range(len(data)):
            (tmp_path / name).write_bytes(data[:length])
            with pytest.raises(GapforgeError, match=r"cut short|empty|not a TFLite"):
                gapforge.load(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    (path := tmp_path / "m.onnx").touch()
    os.truncate(path, files.MAX_BYTES + 1)
    with pytest.raises(GapforgeError, match="bytes are past the limit"):
        gapforge.load(path)
    monkeypatch.setattr(graph, "MAX_NODES", 2)
    onnx.save(model_of("a = Cosh(x) b = Relu(x) y = Relu(x)"), path)
    for model in path, DIGITS:
        with pytest.raises(GapforgeError, match="limit of 2 nodes"):
            gapforge.load(model)


@pytest.mark.xdist_group("tensorflow")
@pytest.mark.parametrize("name", ["digits.tflite", "digits.keras"])
def test_any_file_name(name, tmp_path):
    (path := tmp_path / f"1 modèle [é].{name.upper()}").write_bytes((EXAMPLES / name).read_bytes())
    assert len(list(gapforge.load(path).walk())) == len(list(gapforge.load(EXAMPLES / name).walk()))


@pytest.mark.xdist_group("tensorflow")
def test_keras_weights_past_the_limit_are_never_made(tmp_path):
    with ZipFile(EXAMPLES / "digits.keras") as old, ZipFile(tmp_path / "m.keras", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"units": 10', b'"units": 9999999'))
    with pytest.raises(GapforgeError, match=r"weight 'kernel.*past the limit"):
        gapforge.load(tmp_path / "m.keras")


def test_names_that_the_terminal_cannot_encode(tmp_path):
    net = Net()
    net.op("RELU", [net.input((4,))], net.tensor((4,), 0.1, name="出力"))
    (path := tmp_path / "m.tflite").write_bytes(net.build())
    code = "from gapforge.tools.cli import app; app()"
    command = sys.executable, "-c", code, "run", path, "--on", "reference"
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"Output \u51fa\u529b" in printed


def test_images_as_people_save_them(tmp_path):
    def read(image, ports=RGB, name="1 é.PNG", **options):
        image.save(tmp_path / name, **options)
        return read_inputs(ports, [tmp_path / name])[0][0]

    image, grey = Image.fromarray(PIXELS), PIXELS[..., :1]
    (exif := Image.Exif())[0x0112] = 6
    translucent, palette = image.copy(), image.quantize(24)
    translucent.putalpha(Image.fromarray(grey[..., 0]))
    for same in (
        read(translucent),
        read(palette, transparency=bytes(range(24))),
        read(palette, name="x.gif"),
        read(image.rotate(90, expand=True), exif=exif),
        read(image.convert("CMYK"), name="x.tif"),
    ):
        np.testing.assert_array_equal(same, PIXELS)
    np.testing.assert_array_equal(read(Image.fromarray(grey[..., 0])), grey.repeat(3, 2))
    np.testing.assert_array_equal(read(Image.fromarray(grey[..., 0] * np.uint16(257)), GREY), grey)
    with pytest.raises(GapforgeError, match="transparency alone"):
        read(Image.fromarray(PIXELS[..., :2] * np.uint8([0, 1])), GREY)


def test_a_folder_without_what_is_hidden(tmp_path):
    for name in "a/1.png", ".ipynb_checkpoints/1.png", "a/._1.png", "b.png/2.JPG":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PIXELS).save(tmp_path / name)
    assert len(list(stream_samples(RGB, [tmp_path]))) == 2


@pytest.mark.parametrize("suffix", ["npy", "npz", "png", "jpg", "tif", "gif", "bmp", "webp"])
def test_damaged_data_is_read_or_refused(suffix, tmp_path):
    path, refused = tmp_path / f"x.{suffix}", 0
    save = {"npy": np.save, "npz": np.savez_compressed}.get(suffix)
    save(path, PIXELS) if save else Image.fromarray(PIXELS).save(path)
    whole = path.read_bytes()
    for seed in range(200 * int(os.environ.get("GAPFORGE_MUTANTS", 1))):
        path.write_bytes(damage_bytes(Random(seed), whole))
        try:
            assert read_inputs(RGB, [path])[0].shape == RGB[0].shape
        except GapforgeError:
            refused += 1
    assert refused
    for data, message in (LFS, "Git LFS pointer"), (PAGE, "web page"):
        path.write_bytes(data)
        with pytest.raises(GapforgeError, match=message):
            read_inputs(RGB, [path])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, lambda x: x.astype(">f8")])
def test_arrays_in_any_order(save, form, tmp_path):
    ports, x = [Port(name, TensorType(f32, (2, 6, 3))) for name in "ab"], np.float32(PIXELS)
    save(tmp_path / "x.npz", b=form(-x), a=form(x))
    np.testing.assert_array_equal(read_inputs(ports, [tmp_path / "x.npz"]), [x, -x], strict=True)


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_an_npz_is_read_a_sample_at_a_time(tmp_path):
    np.savez_compressed(tmp_path / "x.npz", np.zeros((200, 50_000), np.float32))
    samples = stream_samples([Port("x", TensorType(f32, (1, 50_000)))], [tmp_path / "x.npz"])
    assert peak_bytes(lambda: sum(1 for _ in samples)) < 4e6


def test_the_reference_need_not_keep_its_layers(tmp_path):
    body = "a = Conv(x, w) y = GlobalMaxPool(a)"
    onnx.save(model_of(body, w=(4000, 3, 1, 1)), tmp_path / "m.onnx")
    module, data = prepare(tmp_path / "m.onnx"), np.ones((40, 3, 8, 8), np.float32)
    assert peak_bytes(lambda: run_reference(module, data, keep_values=False)) < 15e6


@pytest.mark.parametrize("order", ["a, b", "b, a"])
def test_check_compares_each_result_of_an_onnx_node(order, tmp_path):
    body = f"c = Conv(x, w) a, b = Split<axis=1>(c) y = Sub({order})"
    onnx.save(model_of(body, w=(4, 3, 1, 1)), path := tmp_path / "m.onnx")
    x = np.float32(np.random.default_rng(0).normal(size=(1, 3, 8, 8)))
    module = gapforge.load(path)
    found = compare(gapforge.compile(module, calibrate=x), framework_for(path, module, True), [[x]])
    layers = {layer.name: layer for layer in found.layers}
    assert layers["a"].decibels > 30
    assert layers["a"].signal == pytest.approx(layers["c"].signal)


@pytest.mark.parametrize("passes", ["", "convert-tf-to-npu"])
def test_names_survive_an_mlir_file(passes, tmp_path):
    net, name = Net(), '出力 "é"\n'
    net.op("RELU", [net.input((4,))], net.tensor((4,), 0.1, name=name))
    text = str(prepare(module_of(net.build()), passes))
    (tmp_path / "m.mlir").write_text(text, "utf-8-sig", newline="\r\n")
    assert [port.name for port in gapforge.compile(tmp_path / "m.mlir").outputs] == [name]


def test_onnx_names_that_are_not_utf8(tmp_path):
    data = model_of("QQ = Abs(x) y = Relu(QQ)").SerializeToString()
    for old, new in (b"QQ", b"\xe9\xff"), (b"\n\1x", b"\n\1\xe9"), (b"\1y", b"\1\xe9"):
        (tmp_path / "m.onnx").write_bytes(data.replace(old, new))
        with pytest.raises(GapforgeError, match="not UTF-8"):
            gapforge.load(tmp_path / "m.onnx")


def checked(path):
    module = gapforge.load(path)
    sample = noise(input_ports(main_function(module)))
    program, framework = (
        gapforge.compile(module, calibrate=sample),
        framework_for(path, module, True),
    )
    return framework.name, compare(program, framework, [sample])


def test_check_of_a_model_that_its_runtime_refuses_only_when_run(tmp_path):
    net = Net()
    net.op("ARG_MAX", [net.input((1, 5)), net.indices(1)], net.tensor((1,), type="INT64"))
    (tmp_path / "m.tflite").write_bytes(net.build())
    name, comparison = checked(tmp_path / "m.tflite")
    assert (name, comparison.is_identical) == ("the NumPy reference", True)


def test_check_of_a_boolean_output_that_is_listed_twice(tmp_path):
    model = model_of("a = Neg(x) y = Less(a, x)")
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.BOOL
    model.graph.output.append(model.graph.output[0])
    onnx.save(model, tmp_path / "m.onnx")
    name, comparison = checked(tmp_path / "m.onnx")
    assert name == "onnxruntime"
    assert [output.decibels > 10 for output in comparison.outputs] == [True, True]
