"""Pools and resizes, and ops that trade an image's height and width for other axes."""

from abc import ABC

from xdsl.dialects.builtin import I64, IntegerAttr, TensorType, UnitAttr
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from ..attributes import Ints, Shape, format_shape, ints, require, shape_of
from ..shaped import TYPES
from ..windows import Window
from .base import ACTIVATION, ActivatedOp, MovementOp, TFOp, require_alike
from .epilogues import Pooling
from .layers import GEOMETRY


class PoolOp(ActivatedOp, ABC):
    """The padding is (top, bottom, left, right). It takes no part in the result."""

    input = operand_def(TensorType)
    ksize = prop_def(Ints)
    strides = prop_def(Ints, default_value=ints((1, 1)))
    padding = prop_def(Ints, default_value=ints((0, 0, 0, 0)))

    assembly_format = "$input `ksize` $ksize" + GEOMETRY + ACTIVATION + TYPES

    @property
    def window(self) -> Window:
        return Window(
            self.ksize.get_values(), self.strides.get_values(), padding=self.padding.get_values()
        )

    @property
    def pooling(self) -> Pooling:
        return Pooling("max", self.window)

    def infer_shape(self) -> Shape:
        return self.window.pooled_shape(shape_of(self.input))

    def verify_elements(self) -> None:
        super().verify_elements()
        require_alike("iufq", self.input)


@irdl_op_definition
class AvgPoolOp(PoolOp):
    """The mean of each window. With `count_padding` the padding does take part, as real zeros."""

    name = "tf.AvgPool"

    count_padding = opt_prop_def(UnitAttr)

    assembly_format = (
        "$input `ksize` $ksize"
        + GEOMETRY
        + " (`count_padding` $count_padding^)?"
        + ACTIVATION
        + TYPES
    )

    @property
    def pooling(self) -> Pooling:
        return Pooling("avg" if self.count_padding is None else "avg_counting", self.window)


@irdl_op_definition
class MaxPoolOp(PoolOp):
    """The maximum of each window."""

    name = "tf.MaxPool"


def _image(shape: Shape) -> Shape:
    require(len(shape) == 4 and all(shape), f"the input must be NHWC, not {format_shape(shape)}")
    return shape


class ResizeOp(TFOp, ABC):
    """To a `size` of (height, width), with TensorFlow's two flags for where pixels lie."""

    input = operand_def(TensorType)
    size = prop_def(Ints)
    align_corners = opt_prop_def(UnitAttr)
    half_pixel_centers = opt_prop_def(UnitAttr)

    assembly_format = (
        "$input `to` $size (`align_corners` $align_corners^)?"
        " (`half_pixel_centers` $half_pixel_centers^)?" + TYPES
    )

    def infer_shape(self) -> Shape:
        (batch, _, _, channels), size = _image(shape_of(self.input)), self.size.get_values()
        require(len(size) == 2 and min(size) > 0, "the size must be two positive numbers")
        require(
            self.align_corners is None or self.half_pixel_centers is None,
            "align_corners and half_pixel_centers exclude each other",
        )
        return batch, *size, channels


@irdl_op_definition
class ResizeBilinearOp(ResizeOp):
    name = "tf.ResizeBilinear"

    def verify_elements(self) -> None:
        require_alike("fq", self.input)
        super().verify_elements()


@irdl_op_definition
class ResizeNearestNeighborOp(ResizeOp, MovementOp):
    name = "tf.ResizeNearestNeighbor"


class DepthOp(MovementOp, ABC):
    """The channels of a square block's pixels lie side by side, row by row."""

    input = operand_def(TensorType)
    block = prop_def(IntegerAttr[I64])

    assembly_format = "$input `block` $block" + TYPES


@irdl_op_definition
class SpaceToDepthOp(DepthOp):
    name = "tf.SpaceToDepth"

    def infer_shape(self) -> Shape:
        (batch, height, width, channels), n = _image(shape_of(self.input)), self.block.value.data
        require(n > 0 and height % n == width % n == 0, "the block must divide the image")
        return batch, height // n, width // n, channels * n * n


@irdl_op_definition
class DepthToSpaceOp(DepthOp):
    name = "tf.DepthToSpace"

    def infer_shape(self) -> Shape:
        (batch, height, width, channels), n = _image(shape_of(self.input)), self.block.value.data
        require(n > 0 and channels % (n * n) == 0, "the block must divide the channels")
        return batch, height * n, width * n, channels // (n * n)


class BatchOp(MovementOp, ABC):
    """
    Each place in a `block` of the axes after the first has a batch of its own. The `border` is
    (before, after) for each of those axes in turn.
    """

    input = operand_def(TensorType)
    block = prop_def(Ints)
    border = prop_def(Ints)

    assembly_format = "$input `block` $block `border` $border" + TYPES

    @property
    def axes(self) -> list[tuple[int, int, int]]:
        """For each axis of the block: its size, and the border before and after."""
        block, border = self.block.get_values(), self.border.get_values()
        require(
            0 < len(block) < len(shape_of(self.input)) and min(block) > 0,
            "the block needs a positive size for each of its axes",
        )
        require(len(border) == 2 * len(block) and min(border) >= 0, "each axis needs two borders")
        return list(zip(block, border[::2], border[1::2], strict=True))


@irdl_op_definition
class SpaceToBatchNDOp(BatchOp):
    """The border is padded first."""

    name = "tf.SpaceToBatchND"

    def infer_shape(self) -> Shape:
        axes, shape = self.axes, list(shape_of(self.input))
        for axis, (block, before, after) in enumerate(axes, 1):
            shape[axis], rest = divmod(before + shape[axis] + after, block)
            require(rest == 0, "the block must divide the padded input")
            shape[0] *= block
        return tuple(shape)


@irdl_op_definition
class BatchToSpaceNDOp(BatchOp):
    """The border is cropped last."""

    name = "tf.BatchToSpaceND"

    def infer_shape(self) -> Shape:
        axes, shape = self.axes, list(shape_of(self.input))
        for axis, (block, before, after) in enumerate(axes, 1):
            shape[0], rest = divmod(shape[0], block)
            require(rest == 0, "the block must divide the batch")
            shape[axis] = shape[axis] * block - before - after
        return tuple(shape)
