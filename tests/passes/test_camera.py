import numpy as np
import onnx
import pytest
from PIL import Image

import gapforge
from gapforge import Camera
from support.application import frame
from support.chip import DIGITS, module_of
from support.models import Net
from support.reference import run_litert, run_tflite_micro
from support.source import model_of, run_onnxruntime


def only(result):
    (values,) = result.outputs.values()
    return values


def resized(pixels, height, width, kind="RESIZE_BILINEAR"):
    """By tflite-micro, as int8."""
    net, table = Net(), kind.title().replace("_", "") + "Options"
    x = net.input(pixels.shape)
    y = net.tensor((1, height, width, pixels.shape[3]), *net.quantization(x))
    net.op(kind, [x, net.indices([height, width])], y, table, halfPixelCenters=True)
    return run_tflite_micro(net.build(), [(pixels ^ 128).view(np.int8)])[0][0]


def test_the_example_reads_a_seven_from_the_middle_of_a_frame():
    scores = only(gapforge.compile(DIGITS, camera=Camera()).run(frame()))
    (expected,), _ = run_tflite_micro(DIGITS.read_bytes(), [resized(frame()[:, :, 40:284], 28, 28)])
    np.testing.assert_array_equal(scores, expected)
    assert scores.argmax() == 7


@pytest.mark.parametrize(
    ("unsigned", "camera", "kind"),
    [
        (False, Camera(40, 30, crop=(3, 5, 33, 20)), "RESIZE_BILINEAR"),
        (True, Camera(40, 30, 3, crop=(3, 5, 33, 20)), "RESIZE_BILINEAR"),
        (True, Camera(40, 30, crop=(3, 5, 33, 20), resize="nearest"), "RESIZE_NEAREST_NEIGHBOR"),
    ],
)
def test_a_quantised_model_gets_the_bits_of_a_resize_in_tflite(unsigned, camera, kind):
    net = Net(unsigned=unsigned)
    net.conv(net.input((1, 6, 8, 3)), 4)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 30, 40, camera.channels), np.uint8)
    x = np.broadcast_to(resized(pixels[:, 5:25, 3:36], 6, 8, kind), (1, 6, 8, 3)).copy()
    (expected,) = (
        run_litert(net.build(), [x.view(np.uint8) ^ 128])
        if unsigned
        else run_tflite_micro(net.build(), [x])[0]
    )
    program = gapforge.compile(module_of(net.build()), camera=camera)
    np.testing.assert_array_equal(only(program.run(pixels)), expected)


@pytest.mark.parametrize("samples", ["frames", "own size"])
@pytest.mark.parametrize(("mean", "std"), [((), ()), ([120, 100, 90], [60, 50, 70])])
def test_a_float_model_calibrates_on_either_size(samples, mean, std, tmp_path):
    onnx.save(model_of("a = Conv(x, w) y = Relu(a)", w=(5, 3, 3, 3)), path := tmp_path / "m.onnx")
    frames = np.random.default_rng(0).integers(0, 256, (12, 1, 16, 24, 1), np.uint8)
    small = [resized(pixels[:, :, 4:20], 8, 8).view(np.uint8) ^ 128 for pixels in frames]
    for index, pixels in enumerate(frames if samples == "frames" else small):
        Image.fromarray(pixels[0, :, :, 0]).save(tmp_path / f"{index}.png")
    module = gapforge.load(path, input_mean=mean, input_std=std)
    program = gapforge.compile(module, camera=Camera(24, 16), calibrate=tmp_path)

    x = (np.tile(small[0], 3) - np.array(mean or 0.0)) / np.array(std or 255)
    (expected,) = run_onnxruntime(path, np.float32(np.moveaxis(x, 3, 1)))
    assert np.abs(only(program.run(frames[0])) - expected).max() < 0.03 * expected.max()


@pytest.mark.parametrize(
    ("shape", "camera", "message"),
    [
        ((1, 4, 4, 1), Camera(crop=(300, 0, 25, 9)), "25x9 at 300,0 is not within 324x244"),
        ((1, 4, 4, 1), Camera(channels=3), "3 channels, but the model takes 1"),
        ((1, 4, 4, 2), Camera(), "1x4x4x2 is no image"),
    ],
)
def test_refusals(shape, camera, message):
    net = Net()
    net.relu(net.input(shape))
    with pytest.raises(gapforge.GapforgeError, match=message):
        gapforge.compile(module_of(net.build()), camera=camera)
