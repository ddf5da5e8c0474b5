import json
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from typer.testing import CliRunner

from gapforge.passes.lowering.weights import Weighted
from gapforge.simulator.elf import Executable
from gapforge.simulator.machine import Machine
from gapforge.tools.cli import app
from support.chip import DIGITS, EXAMPLES
from support.models import Net
from support.reference import run_tflite_micro
from support.source import model_of, run_onnxruntime

SEVEN = EXAMPLES / "seven.png"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gapforge(*args, status=0):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def outputs(*args):
    gapforge("run", *args, "--output", "y.npz")
    return dict(np.load("y.npz"))


def test_the_example_reads_a_seven():
    (scores,) = outputs(DIGITS, "--input", SEVEN).values()
    assert scores.argmax() == 7


def test_samples_stack_across_and_within_files():
    samples = np.random.default_rng(0).integers(-128, 128, (3, 28, 28, 1), np.int8)
    np.save("a.npy", samples[:2])
    np.save("b.npy", samples[2])
    expected = [run_tflite_micro(DIGITS.read_bytes(), [x[None]])[0][0] for x in samples]
    for on in "sim", "reference":
        (scores,) = outputs("--input", "a.npy", "b.npy", DIGITS, "--on", on).values()
        np.testing.assert_array_equal(scores, np.concatenate(expected))


def test_json_and_the_kept_program_agree(tmp_path):
    figures = json.loads(gapforge("run", DIGITS, "--json", "--keep", "kept", "--output", "y.npz"))
    assert list(figures) == ["cycles", "macs", "memory", "layers"]
    assert sum(layer["cycles"] for layer in figures["layers"]) == figures["cycles"]
    assert sum(layer["macs"] for layer in figures["layers"]) == figures["macs"] == 127_536

    printed = Machine(Executable.read((tmp_path / "kept/model.elf").read_bytes())).run()
    (scores,) = np.load("y.npz").values()
    assert printed == f"cycles {figures['cycles']}\ncrc32 {zlib.crc32(scores.tobytes()):08x}\n"


def test_a_folder_follows_the_latest_compile_that_succeeds(tmp_path):
    def names():
        return {path.name for path in Path("out").iterdir()}

    gapforge("compile", DIGITS, "-o", "out", "--input", SEVEN, "--prefix", "first", "--clock", 50)
    assert "compiler's estimate" in (page := Path("out/report.html").read_text())
    assert 'value="50"> MHz' in page
    pixels = (np.asarray(Image.open(SEVEN)) ^ 128).tobytes()
    assert pixels in Path("out/model.elf").read_bytes()

    before = names()
    gapforge("compile", DIGITS, "-o", "out", "--l1", 900, status=1)
    assert (names(), Path("out/report.html").read_text()) == (before, page)
    gapforge("check", DIGITS, "--keep", "out")
    assert names() == {name.replace("first", "digits") for name in before}
    assert "Cycles are measured" in Path("out/report.html").read_text()


def test_every_command_takes_frames():
    Image.open(SEVEN).resize((60, 60)).crop((-9, -2, 71, 62)).save("frame.png")
    options = DIGITS, "--camera", "80x64", "--crop", "9,2,60,60", "--input", "frame.png"
    chip, reference = (outputs(*options, "--on", on) for on in ("sim", "reference"))
    np.testing.assert_equal(chip, reference)
    assert next(iter(chip.values())).argmax() == 7
    assert " dB" not in gapforge("check", *options, "--resize", "nearest")


def test_the_reference_has_no_figures_of_the_chip():
    figures = json.loads(gapforge("run", DIGITS, "--json", "--on", "reference"))
    assert (figures["cycles"], figures["memory"]) == (None, {"l1": None, "l2": None, "l3": None})


def test_the_table_admits_to_noise():
    printed = gapforge("run", DIGITS)
    assert "MAC/cycle" in printed
    assert "seeded noise" in printed


def test_cuts_and_shapes(tmp_path):
    net = Net()
    net.relu(net.conv(net.relu(net.input((1, 4, 4, 2))), 3))
    (tmp_path / "m.tflite").write_bytes(net.build())
    cut = "--input-node", "t1", "--input-shape", "t1=1,7,5,2", "--output-node", "t4"
    assert {name: y.shape for name, y in outputs("m.tflite", *cut).items()} == {"t4": (1, 7, 5, 3)}


def test_names_stay_text(tmp_path):
    net, name = Net(), "*/ #error [red]\x1b[2J\\\n??/"
    x = net.input((4,), name=name)
    net.op("RELU", [x], net.tensor((4,), *net.quantization(x), name="file"))
    (tmp_path / "m.tflite").write_bytes(net.build(1, 0))
    assert list(outputs("m.tflite")) == ["file", name]
    assert "[red]\\x1b[2J" in gapforge("run", "m.tflite")


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["missing.tflite"], 1, "missing.tflite: No such file"),
        (["junk.tflite"], 1, "not a TFLite"),
        (["junk.mlir"], 1, "not UTF-8"),
        (["junk.npy"], 1, "must end in .tflite, .onnx"),
        ([DIGITS, "--input", "junk.npy"], 1, "junk.npy: "),
        ([DIGITS, "--input", "junk.npz"], 1, "junk.npz: "),
        ([DIGITS, "--input", "junk.png"], 1, "junk.png: "),
        ([DIGITS, "--input", "float.npy"], 1, "must be int8, not float32"),
        ([DIGITS, "--input", "flat.npy"], 1, "must be 1x28x28x1"),
        ([DIGITS, "--input", "named.npz"], 1, "but the data has ['x']"),
        ([DIGITS, "--input", "small.png"], 1, "the image is 5x4, but the model takes 28x28"),
        ([DIGITS, "--output", "missing/y.npz"], 1, "missing/y.npz: No such file"),
        ([DIGITS, "--output-node", "nowhere"], 1, "no node named 'nowhere'"),
        ([DIGITS, "--l1", 900], 1, "bytes of L1, but the budget is 900"),
        ([DIGITS, "--l2", 5_000], 1, "bytes of L2, but the budget is 5000"),
        ([DIGITS, "--passes", "nothing"], 1, "nothing"),
        ([DIGITS, "--on", "gvsoc"], 1, "GAP_SDK_HOME"),
        ([DIGITS, "--prefix", "2x"], 1, "the prefix '2x' must"),
        ([DIGITS, "--camera", "324x0"], 1, "is not within 324x0"),
        ([DIGITS, "--camera", "324"], 2, "is not 324x244"),
        ([DIGITS, "--crop", "1,1,9,9"], 2, "--crop and --resize need it"),
        ([DIGITS, "--l1", 70_000], 2, "--l1"),
        ([DIGITS, "--input-shape", "1,2"], 2, "NAME=1,96,96,3"),
        ([DIGITS, "--input", "flat.npy", "--output", "flat.npy"], 2, "would overwrite"),
    ],
)
def test_errors_name_their_cause(args, status, message, tmp_path, monkeypatch):
    monkeypatch.delenv("GAP_SDK_HOME", raising=False)
    for suffix in "tflite", "mlir", "npy", "npz", "png":
        (tmp_path / f"junk.{suffix}").write_bytes(b"\xff junk" * 9)
    np.save("float.npy", np.zeros((1, 28, 28, 1), np.float32))
    np.save("flat.npy", np.zeros(784, np.int8))
    np.savez("named.npz", x=np.zeros(1))
    Image.new("L", (5, 4)).save("small.png")
    assert message in gapforge("run", *args, status=status)


def test_help_imports_no_compiler():
    code = "import sys, gapforge.tools.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "xdsl"} & set(loaded)


def test_the_page_of_ops_is_current():
    assert gapforge("ops") == (EXAMPLES.parent / "docs/ops.md").read_text()


def test_check_finds_an_exact_model_identical():
    printed = gapforge("check", DIGITS)
    assert "against tflite-micro" in printed
    assert (printed.count("identical"), printed.count(" dB")) == (8, 0)


def test_check_fails_where_an_exact_model_is_not(monkeypatch):
    monkeypatch.setattr(Weighted, "passes", 1)
    net = Net(unsigned=True)
    net.conv(net.input((1, 4, 4, 8)), 8)
    Path("m.tflite").write_bytes(net.build())
    assert "should have the same bits" in gapforge("check", "m.tflite", status=1)


def test_check_gives_the_noise_and_the_accuracy_of_a_float_model():
    body = "a = Conv(x, w) b = Relu(a) c = GlobalMaxPool(b) y = Flatten(c)"
    onnx.save(model_of(body, w=(5, 3, 3, 3)), "m.onnx")
    data = np.float32(np.random.default_rng(0).normal(size=(4, 3, 8, 8)))
    labels = [run_onnxruntime("m.onnx", x[None])[0].argmax() for x in data]
    np.savez("data.npz", x=data, labels=[*labels[:3], 9])
    printed = gapforge("check", "m.onnx", "--calibrate", "data.npz", "--input", "data.npz")
    assert "against onnxruntime" in printed
    assert "among the worst" in printed
    assert "Accuracy on 4 samples: 75.0% in the source" in printed


@pytest.mark.parametrize("unsigned", [False, True])
def test_check_compares_each_part_of_a_split_with_its_own_tensor(unsigned):
    net = Net(unsigned=unsigned)
    x, parts = net.input((1, 4, 4, 8)), [net.tensor((1, 4, 4, 4), 0.05, -3) for _ in range(2)]
    net.op("SPLIT", [net.indices(3), x], parts, "SplitOptions", numSplits=2)
    net.op("MAXIMUM", parts, net.tensor((1, 4, 4, 4), 0.05, -3))
    Path("m.tflite").write_bytes(net.build())
    printed = gapforge("check", "m.tflite")
    assert (printed.count("identical"), printed.count(" dB")) == (3, 0)
