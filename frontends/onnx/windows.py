"""ONNX's convolutions and pools. They run channels-last, between two transposes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Shape, require, shape_of
from ...dialects.windows import Window
from .. import idioms
from .node import OnnxNode


def _on_image(node: OnnxNode, x: SSAValue, function: Callable[[SSAValue], SSAValue]) -> SSAValue:
    """A sequence is an image of one row."""
    rank = len(shape_of(x))
    require(rank in (3, 4), "only one or two spatial axes are supported")

    def on_rows(x: SSAValue) -> SSAValue:
        return idioms.squeeze(node, function(idioms.expand(node, x, [1])), [1])

    return idioms.along_last_axis(node, x, 1, function if rank == 4 else on_rows)


def _pair(values: Sequence[int] | None, default: int) -> Shape:
    return (default, default, *(values or ()))[-2:]


def _window(node: OnnxNode, size: Sequence[int]) -> Window:
    pads = node.attribute("pads") or [0, 0]
    (top, left), (bottom, right) = (
        _pair(pads[: len(pads) // 2], 0),
        _pair(pads[len(pads) // 2 :], 0),
    )
    strides, dilations = (_pair(node.attribute(name), 1) for name in ("strides", "dilations"))
    return Window(_pair(size, 1), strides, dilations, (top, bottom, left, right))


def _padded(node: OnnxNode, window: Window, shape: Shape) -> Window:
    mode = node.attribute("auto_pad", "NOTSET")
    require(
        mode in ("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad={mode} is unknown"
    )
    if not mode.startswith("SAME"):
        return window
    top, bottom, left, right = padding = window.same_padding(shape)
    return replace(window, padding=padding if mode == "SAME_UPPER" else (bottom, top, right, left))


def _filters(node: OnnxNode, weights: SSAValue) -> SSAValue:
    node.ignore("kernel_shape")
    return idioms.expand(node, weights, [2]) if len(shape_of(weights)) == 3 else weights


def convolve(node: OnnxNode, x: SSAValue, weights: SSAValue, bias: SSAValue | None) -> SSAValue:
    def convolution(x: SSAValue) -> SSAValue:
        filters, groups = (
            node.transpose(_filters(node, weights), (2, 3, 1, 0)),
            node.attribute("group", 1),
        )
        require(shape_of(filters)[2] * groups == shape_of(x)[3], "its groups don't fit its input")
        window = _padded(node, _window(node, shape_of(filters)[:2]), shape_of(x))
        return node.add(
            tf.DepthwiseConv2dNativeOp if groups == shape_of(x)[3] > 1 else tf.Conv2DOp,
            x,
            filters,
            bias,
            strides=window.strides,
            dilations=window.dilations,
            padding=window.padding,
        )

    return _on_image(node, x, convolution)


def convolve_transposed(node: OnnxNode) -> SSAValue:
    def convolution(x: SSAValue) -> SSAValue:
        filters, groups = _filters(node, node.input(1)), node.attribute("group", 1)
        inputs, outputs, *size = shape_of(filters)
        require(inputs == shape_of(x)[3], "its weights don't fit its input")
        filters = node.reshape(filters, (groups, inputs // groups, outputs, *size))
        filters = node.reshape(
            node.transpose(filters, (3, 4, 1, 0, 2)), (*size, inputs // groups, -1)
        )

        window, mode = _window(node, size), node.attribute("auto_pad", "NOTSET")
        extras, crops = _pair(node.attribute("output_padding"), 0), list(window.padding)
        spread, wanted = window.spread_shape(shape_of(x), 1), node.attribute("output_shape")
        if wanted is None and mode.startswith("SAME"):
            wanted = [shape_of(x)[axis + 1] * window.strides[axis] for axis in (0, 1)]
        for axis in 0, 1:
            if wanted is not None:
                total = spread[axis + 1] + extras[axis] - _pair(wanted, 1)[axis]
                before = max(total // 2 if mode == "SAME_UPPER" else total - total // 2, 0)
                crops[2 * axis : 2 * axis + 2] = before, total - before
            crops[2 * axis + 1] -= extras[axis]
        return node.add(
            tf.Conv2DTransposeOp,
            x,
            filters,
            node.optional(2),
            strides=window.strides,
            dilations=window.dilations,
            crops=crops,
        )

    return _on_image(node, node.input(0), convolution)


def pool(kind: type[tf.PoolOp], node: OnnxNode) -> SSAValue:
    node.ignore("storage_order")

    def pooled(x: SSAValue) -> SSAValue:
        window = _padded(node, _window(node, node.attribute("kernel_shape")), shape_of(x))
        require(window.dilations == (1, 1), "a dilated pool is not supported")
        window.verify()
        extras = [0, 0, 0, 0]
        if node.attribute("ceil_mode") and node.attribute("auto_pad", "NOTSET") == "NOTSET":
            for axis, (before, after) in enumerate(window.pad_widths[1:3]):
                # One more window, if it would start before the padding at the end.
                slack = before + shape_of(x)[axis + 1] + after - window.size[axis]
                extra = -slack % window.strides[axis]
                extras[2 * axis + 1] = extra * (after + extra < window.size[axis])
        padding = window.padding
        if node.attribute("count_include_pad"):
            x, padding = node.pad(x, window.pad_widths), (0, 0, 0, 0)
        padding = [a + b for a, b in zip(padding, extras, strict=True)]
        return node.add(kind, x, ksize=window.size, strides=window.strides, padding=padding)

    return _on_image(node, node.input(0), pooled)


def global_pool(kind: type[tf.ReductionOp], node: OnnxNode) -> SSAValue:
    axes = range(1, len(shape_of(node.input(0))) - 1)
    return idioms.along_last_axis(
        node, node.input(0), 1, lambda x: node.reduce(kind, x, axes, keep=True)
    )


def change_depth(kind: type[tf.DepthOp], node: OnnxNode) -> SSAValue:
    """In the mode CRD each channel's pixels lie side by side, and not each pixel's channels."""
    block, by_channel = node.attribute("blocksize"), node.attribute("mode", "DCR") == "CRD"

    def regroup(x: SSAValue, inner: int) -> SSAValue:
        if not by_channel:
            return x
        split = node.reshape(x, (*shape_of(x)[:3], -1, inner))
        return node.reshape(node.move_axis(split, -1, -2), shape_of(x))

    def changed(x: SSAValue) -> SSAValue:
        if kind is tf.DepthToSpaceOp:
            return node.add(kind, regroup(x, block**2), block=block)
        return regroup(node.add(kind, x, block=block), shape_of(x)[3])

    return idioms.along_last_axis(node, node.input(0), 1, changed)
