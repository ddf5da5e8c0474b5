"""Puts the crop and the resize of a camera's frame in front of a network."""

from dataclasses import dataclass
from typing import Literal

from xdsl.builder import Builder
from xdsl.dialects.builtin import ModuleOp, TensorType, i8
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.utils.exceptions import VerifyException

from ..dialects import tf
from ..dialects.attributes import element_of, format_shape, node_location, require, shape_of, u8
from ..dialects.network import blame, main_function
from ..dialects.quant import UniformType, storage_dtype
from ..interpreter.builder import TFBuilder
from .quantization.preprocessing import take_pixels

_RESIZES = {"bilinear": tf.ResizeBilinearOp, "nearest": tf.ResizeNearestNeighborOp}


@dataclass(frozen=True)
class Camera:
    """Its frames are uint8, row by row, with the channels last. The default is the AI-deck's."""

    width: int = 324
    height: int = 244
    channels: int = 1
    crop: tuple[int, int, int, int] | None = None
    """Left, top, width and height. The default is the largest centred one of the model's aspect."""
    resize: Literal["bilinear", "nearest"] = "bilinear"

    def window(self, width: int, height: int) -> tuple[range, range]:
        """The rows and the columns that a model of this size sees."""
        wide = min(self.width, max(round(self.height * width / height), 1))
        high = min(self.height, max(round(self.width * height / width), 1))
        centred = (self.width - wide) // 2, (self.height - high) // 2, wide, high
        left, top, wide, high = self.crop or centred
        require(
            0 <= left < left + wide <= self.width and 0 <= top < top + high <= self.height,
            f"a crop of {wide}x{high} at {left},{top} is not within {self.width}x{self.height}",
        )
        return range(top, top + high), range(left, left + wide)


def take_bytes(module: ModuleOp) -> None:
    """A float input becomes pixels, of which the model gets 0..1, as it does of an image file."""
    arguments = main_function(module).args
    if len(arguments) == 1 and tf.kind_of(arguments[0]) == "f":
        take_pixels(module, [0], [255])


def take_frames(module: ModuleOp, camera: Camera) -> None:
    """The model's one input of bytes becomes a frame. Pixels 0..255 span that input's range."""
    function = main_function(module)
    with blame("--camera"):
        require(len(function.args) == 1, "it needs a model with one input")
        require(
            all(op.dialect_name() != "npu" for op in function.body.ops),
            "it needs tf ops, and this module is lowered already",
        )
        require(camera.resize in _RESIZES, f"it resizes by {' or '.join(_RESIZES)}")
        (old,), block = function.args, function.body.block
        height, width, channels, is_planar = _image(old)
        require(
            camera.channels in (1, channels),
            f"the frame has {camera.channels} channels, but the model takes {channels}",
        )
        own = _as_quantized(old)
        unsigned, signed = (
            UniformType.of(storage, own.scale, own.zero_point - own.limits[0] + lowest)
            for storage, lowest in ((u8, 0), (i8, -128))
        )
        window = camera.window(width, height)
        shape = 1, camera.height, camera.width, camera.channels

        b = TFBuilder(Builder(InsertPoint.at_start(block)), node_location("camera"))
        x = block.insert_arg(TensorType(unsigned, shape), 0)
        x = b.slice(x, [range(1), *window, range(camera.channels)])
        # Only for int8 is the resize defined in integers.
        x = b.add(tf.QuantizeOp, x, element=signed)
        if shape_of(x)[1:3] != (height, width):
            x = b.add(_RESIZES[camera.resize], x, size=[height, width], half_pixel_centers=True)
        if own != signed:
            x = b.add(tf.QuantizeOp, x, element=own)
        if channels != camera.channels:
            x = b.add(tf.TileOp, x, multiples=[1, 1, 1, channels])
        x = b.reshape(b.move_axis(x, 3, 1) if is_planar else x, shape_of(old))
        old.replace_all_uses_with(b.bitcast(x, element_of(old)))
    block.erase_arg(old)
    function.update_function_type()


def _image(value: SSAValue) -> tuple[int, int, int, bool]:
    """The height, the width and the channels, and whether those come first."""
    match shape_of(value):
        case (1, height, width, (1 | 3) as channels):
            return height, width, channels, False
        case (1, (1 | 3) as channels, height, width):
            return height, width, channels, True
        case (1, height, width):
            return height, width, 1, False
        case shape:
            raise VerifyException(f"{format_shape(shape)} is no image of 1 or 3 channels")


def _as_quantized(value: SSAValue) -> UniformType:
    element = element_of(value)
    dtype = storage_dtype(element)
    require(dtype.name in ("int8", "uint8"), f"it needs an input of bytes, not of {dtype}")
    if isinstance(element, UniformType):
        require(element.axis is None, "it needs an input with one scale")
        return element
    return UniformType.of(i8 if dtype.kind == "i" else u8, 1, 0)
