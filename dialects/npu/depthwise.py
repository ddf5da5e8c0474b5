"""Convolutions of each channel by itself, whose kernels slide a window along an axis."""

from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, UnitAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def

from ..attributes import Ints, Shape, integer, ints, require, shape_of
from ..windows import Window
from .compute import sliding
from .products import FORM, ProductOp, require_offset
from .regions import Reach, ceil_div


def can_slide(window: Window, axis: int) -> bool:
    """Whether a kernel can slide along an axis of the image, and find each window a real tap."""
    most = max(window.padding[2 * axis : 2 * axis + 2])
    if window.dilations[axis] == 1:
        return most < window.size[axis]
    return window.strides[axis] == 1 and most <= window.size[axis] % 2 * window.extent[axis] // 2


@irdl_op_definition
class DepthwiseOp(ProductOp):
    """
    A 3x3 convolution of each channel by itself, over columns padded (left, right) with `value`.
    A block has two channels, and a word holds a row of the window in the order of `TAPS`, or a
    column if the kernel is to slide `across` the image.

    Weights wider than a byte are all stored `offset` lower, or each channel `doubles` one tap in
    the fourth byte of its words. A fourth word then gives the order of its taps, in `BYTES`.
    """

    name = "npu.depthwise"
    TAPS: ClassVar = ((0, 1, 2), (1, 2, 0))
    BYTES: ClassVar = (4, 6, 0)
    """Where a shuffle finds the first channel's taps. The second's lie one byte on."""

    strides = prop_def(Ints, default_value=ints((1, 1)))
    padding = prop_def(Ints, default_value=ints((0, 0)))
    value = prop_def(IntegerAttr[I64], default_value=integer(0))
    dilations = prop_def(Ints, default_value=ints((1, 1)))
    across = opt_prop_def(UnitAttr)
    offset = prop_def(IntegerAttr[I64], default_value=integer(0))
    doubles = opt_prop_def(UnitAttr)

    assembly_format = (
        "$input `,` $weights (`strides` $strides^)? (`padding` $padding^)? (`with` $value^)?"
        " (`dilations` $dilations^)? (`across` $across^)?"
        " (`offset` $offset^)? (`doubles` $doubles^)?" + FORM
    )

    @property
    def window(self) -> Window:
        strides, dilations = self.strides.get_values(), self.dilations.get_values()
        return Window((3, 3), strides, dilations, (0, 0, *self.padding.get_values()))

    @property
    def block(self) -> int:
        return 2

    @property
    def words(self) -> int:
        return 3 + (self.doubles is not None)

    def infer_shape(self) -> Shape:
        shape = self.window.output_shape(shape_of(self.input), shape_of(self.input)[-1])
        along = 1 if self.across is not None else 0
        require(self.window.strides[along] <= 2, "it slides by 1 or 2")
        require(along or self.window.dilations == (1, 1), "dilated, it must slide across")
        require(can_slide(self.window, 1) or not along, "it can't slide over this padding")
        require(along or max(self.window.padding) < 3, "the padding exceeds the window")
        require_offset(self.offset)
        return shape

    def reaches(self) -> list[list[Reach]]:
        return [sliding(self.window, Reach(3)), self.weights_reach()]


@irdl_op_definition
class ChannelwiseOp(ProductOp):
    """
    Any convolution of each channel by itself, to `multiplier` channels. It slides down the image
    or `across`, and only that axis has padding, of `value`. A block is one channel. For each tap
    across the slide it has the weights along it, after zeros that fill whole words; but a single
    weight beyond whole words starts a last word. All are stored `offset` lower.
    """

    name = "npu.channelwise"
    MOST_HELD: ClassVar = 16
    """The words of earlier bytes that fit the registers."""

    ksize = prop_def(Ints)
    strides = prop_def(Ints, default_value=ints((1, 1)))
    dilations = prop_def(Ints, default_value=ints((1, 1)))
    padding = prop_def(Ints, default_value=ints((0, 0)))
    value = prop_def(IntegerAttr[I64], default_value=integer(0))
    multiplier = prop_def(IntegerAttr[I64], default_value=integer(1))
    across = opt_prop_def(UnitAttr)
    offset = prop_def(IntegerAttr[I64], default_value=integer(0))

    assembly_format = (
        "$input `,` $weights `ksize` $ksize (`strides` $strides^)? (`dilations` $dilations^)?"
        " (`padding` $padding^)? (`with` $value^)? (`multiplier` $multiplier^)?"
        " (`across` $across^)? (`offset` $offset^)?" + FORM
    )

    @staticmethod
    def words_of(taps: int) -> tuple[int, int]:
        """Of so many taps along the slide: the words of earlier bytes, and those of weights."""
        return ceil_div(taps - 1, 4), ceil_div(taps, 4)

    @property
    def window(self) -> Window:
        size, strides, dilations = (
            x.get_values() for x in (self.ksize, self.strides, self.dilations)
        )
        pair = self.padding.get_values()
        return Window(
            size, strides, dilations, (*pair, 0, 0) if self.across is None else (0, 0, *pair)
        )

    @property
    def block(self) -> int:
        return 1

    @property
    def words(self) -> int:
        along, beside = self.window.size[:: 1 if self.across is None else -1]
        return beside * self.words_of(along)[1]

    @property
    def granule(self) -> int:
        return self.multiplier.value.data

    def infer_shape(self) -> Shape:
        require(self.granule > 0, "the multiplier must be positive")
        shape = self.window.output_shape(
            shape_of(self.input), shape_of(self.input)[-1] * self.granule
        )
        require(can_slide(self.window, self.across is not None), "it can't slide over this padding")
        require_offset(self.offset)
        return shape

    def reaches(self) -> list[list[Reach]]:
        return [sliding(self.window, Reach(3, granule=self.granule)), self.weights_reach()]
