"""The ops whose inputs and attributes are alike in TensorFlow and TFLite, by TensorFlow's names."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import f32, i32
from xdsl.ir import SSAValue

from ..dialects import tf
from ..dialects.attributes import (
    Array,
    Property,
    Shape,
    axis_in,
    element_of,
    ints,
    require,
    shape_of,
    u8,
    u16,
)
from ..dialects.quant import UniformType
from ..dialects.windows import Window
from ..interpreter.meaning import dequantize
from . import idioms
from .importer import Node, Results

Rule: TypeAlias = Callable[[Node], Results]


def elementwise(kind: type[tf.TFOp], node: Node) -> SSAValue:
    return node.result(kind, *node.operands(len(kind.get_irdl_definition().operands)))


def _reduction(kind: type[tf.ReductionOp], node: Node) -> SSAValue:
    x, axes = node.operands(2)
    node.ints(1, "axes")
    return node.result(kind, x, axes, keep_dims=bool(node.attribute("keep_dims")))


def _arg(kind: type[tf.ArgOp], node: Node) -> SSAValue:
    element = node.element or node.attribute("output_type")
    return node.add(kind, node.input(0), node.indices(node.ints(1, "axis")), element=element)


def _shape(node: Node) -> SSAValue:
    element = node.element or node.attribute("out_type", i32)
    return node.cast(node.indices(shape_of(node.input(0))), element)


def _strided_slice(node: Node) -> SSAValue:
    x, shape = node.input(0), shape_of(node.input(0))
    begins, ends, strides = (node.ints(index, "bounds") for index in (1, 2, 3))
    entries = list(zip(begins, ends, strides, strict=True))

    def flagged(mask: str) -> set[int]:
        return {i for i in range(len(entries)) if node.attribute(f"{mask}_mask", 0) >> i & 1}

    ellipses, new_axes, shrunk = map(flagged, ("ellipsis", "new_axis", "shrink_axis"))
    require(not node.attribute("offset"), "ends that are offsets are not supported")
    require(len(ellipses) <= 1, "it has several ellipses")
    spans: list[range] = []
    sizes: list[int] = []
    for index, (begin, end, stride) in enumerate(entries):
        if index in ellipses:
            skipped = shape[len(spans) :][
                : len(shape) - len(entries) + len(new_axes - ellipses) + 1
            ]
            spans += map(range, skipped)
            sizes += skipped
        elif index in new_axes:
            sizes.append(1)
        elif index in shrunk:
            at = 0 if index in flagged("begin") else range(shape[len(spans)])[begin]
            spans.append(range(at, at + 1))
        else:
            start, stop = (
                None if index in flagged(m) else n for m, n in (("begin", begin), ("end", end))
            )
            spans.append(range(shape[len(spans)])[start:stop:stride])
            sizes.append(len(spans[-1]))
    rest = shape[len(spans) :]
    return node.reshape(node.slice(x, [*spans, *map(range, rest)]), [*sizes, *rest])


def _slice(node: Node) -> SSAValue:
    axes = zip(node.ints(1, "begin"), node.ints(2, "size"), shape_of(node.input(0)), strict=True)
    spans = [range(begin, total if size == -1 else begin + size) for begin, size, total in axes]
    return node.slice(node.input(0), spans)


def _reverse(node: Node) -> SSAValue:
    shape = shape_of(node.input(0))
    axes = {axis_in(axis, len(shape)) for axis in node.ints(1, "axes")}
    return node.slice(
        node.input(0), [range(n)[:: -1 if i in axes else 1] for i, n in enumerate(shape)]
    )


def _transpose(node: Node) -> SSAValue:
    rank = len(shape_of(node.input(0)))
    return node.transpose(node.input(0), [axis_in(i, rank) for i in node.ints(1, "permutation")])


def _pad(node: Node) -> SSAValue:
    value = 0.0
    if node.has(2):
        value = float(dequantize(node.input(2), np.array(node.scalar(2, "value"))).item())
    return node.result(tf.PadOp, node.input(0), node.input(1), value=value)


def _mirror_pad(node: Node) -> SSAValue:
    symmetric = node.attribute("mode") in ("SYMMETRIC", 1)
    return node.result(tf.MirrorPadOp, *node.operands(2), symmetric=symmetric)


def _batches(kind: type[tf.BatchOp], node: Node) -> SSAValue:
    return node.result(
        kind, node.input(0), block=node.ints(1, "block"), border=node.ints(2, "border")
    )


def _depth(kind: type[tf.DepthOp], node: Node) -> SSAValue:
    return in_layout(node, lambda x: node.result(kind, x, block=node.attribute("block_size")))


def _resize(kind: type[tf.ResizeOp], node: Node) -> SSAValue:
    x = node.input(0)
    if kind is tf.ResizeBilinearOp and tf.kind_of(x) != "q":
        x = node.cast(x, f32)
    flags = {name: bool(node.attribute(name)) for name in ("align_corners", "half_pixel_centers")}
    return node.result(kind, x, size=node.ints(1, "size"), **flags)


def _select(node: Node) -> SSAValue:
    """The first version's condition lines up with the first axes, not the last."""
    condition, *choices = node.operands(3)
    missing = len(shape_of(choices[0])) - len(shape_of(condition))
    condition = node.reshape(condition, shape_of(condition) + (1,) * missing)
    return node.result(tf.SelectV2Op, condition, *choices)


def gather(node: Node, axis: int) -> SSAValue:
    x, indices = node.input(0), node.input(1)
    batches = node.attribute("batch_dims", 0)
    batches += len(shape_of(indices)) * (batches < 0)
    require(set(shape_of(indices)[:batches]) <= {1}, "batch_dims needs a batch of 1")
    return idioms.gather(node, x, node.reshape(indices, shape_of(indices)[batches:]), axis)


def in_layout(node: Node, function: Callable[[SSAValue], SSAValue], index: int = 0) -> SSAValue:
    """Applies a function on channels-last tensors to an input, whatever its format."""
    first = node.attribute("data_format", "NHWC").startswith("NC")
    return idioms.along_last_axis(node, node.input(index), 1 if first else -1, function)


def geometry(window: Window, mode: str, shape: Shape) -> dict[str, Property]:
    require(mode in ("SAME", "VALID", "EXPLICIT"), f"the padding {mode} is unknown")
    padding = window.same_padding(shape) if mode == "SAME" else window.padding
    return {"strides": ints(window.strides), "padding": ints(padding)}


def crops(window: Window, mode: str, input: Shape, result: Sequence[int]) -> list[int]:
    """Of the transposed convolution that undoes the shape of a convolution of `result`."""
    top, _, left, _ = window.same_padding(result) if mode == "SAME" else window.padding
    _, height, width, _ = window.spread_shape(input, 1)
    return [top, height - top - result[1], left, width - left - result[2]]


def fake_quantize(node: Node, low: Array, high: Array) -> SSAValue:
    """The range moves so that zero is one of its steps. With several, each is a channel's."""
    x, bits, least = (
        node.input(0),
        node.attribute("num_bits", 8),
        int(node.attribute("narrow_range", 0)),
    )
    require(2 <= bits <= 16, f"{bits} bits are not supported")
    low, high, most = low.astype(np.float32).ravel(), high.astype(np.float32).ravel(), 2**bits - 1
    require(np.all(low < high), "its range is empty")
    scales = (high - low) / np.float32(most - least)
    zero_points = np.floor(np.clip(least - low / scales, least, most) + 0.5)
    storage = u8 if bits <= 8 else u16
    axis = len(shape_of(x)) - 1 if len(scales) > 1 else None
    type = UniformType.of(storage, scales, zero_points, axis)
    if (least, most) != type.limits:
        ends = (node.like(x, np.squeeze((end - zero_points) * scales)) for end in (least, most))
        x = idioms.clip(node, x, *ends)
    stored = node.add(tf.QuantizeOp, x, element=type, ties=tf.TiesAttr(tf.Ties.UP))
    return node.add(tf.DequantizeOp, stored, element=element_of(x))


_ELEMENTWISE = (
    "Abs AddV2 Ceil Cos Div Equal Erf Exp Floor FloorDiv FloorMod Greater GreaterEqual "
    "Less LessEqual Log LogicalAnd LogicalNot LogicalOr LogSoftmax Maximum Minimum Mul Neg "
    "NotEqual Pow Reciprocal Relu Relu6 Round Rsqrt SelectV2 Sigmoid Sign Sin Softplus Sqrt Square "
    "SquaredDifference Sub Tanh"
)

COMMON: dict[str, Rule] = {
    **{name: partial(elementwise, getattr(tf, f"{name}Op")) for name in _ELEMENTWISE.split()},
    **{
        name: partial(_reduction, getattr(tf, f"{name}Op"))
        for name in ("All", "Any", "Max", "Mean", "Min", "Prod", "Sum")
    },
    "AddN": partial(idioms.chain, tf.AddV2Op),
    "ArgMax": partial(_arg, tf.ArgMaxOp),
    "ArgMin": partial(_arg, tf.ArgMinOp),
    "BatchToSpaceND": partial(_batches, tf.BatchToSpaceNDOp),
    "BroadcastTo": lambda n: idioms.broadcast_to(n, n.input(0), n.ints(1, "shape")),
    "Cast": lambda n: n.cast(n.input(0), n.element or n.attribute("DstT")),
    "DepthToSpace": partial(_depth, tf.DepthToSpaceOp),
    "Elu": lambda n: n.result(tf.EluOp, n.input(0), alpha=1.0),
    "ExpandDims": lambda n: idioms.expand(n, n.input(0), n.ints(1, "axis")),
    "Fill": lambda n: idioms.broadcast_to(n, n.input(1), n.ints(0, "shape")),
    "LeakyRelu": lambda n: n.result(tf.LeakyReluOp, n.input(0), alpha=n.attribute("alpha")),
    "MirrorPad": _mirror_pad,
    "Pack": lambda n: idioms.pack(n, n.operands(), n.attribute("axis", 0), n.element),
    "Pad": _pad,
    "PadV2": _pad,
    "Range": idioms.arange,
    "Rank": lambda n: n.constant(np.array(len(shape_of(n.input(0))), np.int32)),
    "ResizeBilinear": partial(_resize, tf.ResizeBilinearOp),
    "ResizeNearestNeighbor": partial(_resize, tf.ResizeNearestNeighborOp),
    "ReverseV2": _reverse,
    "Select": _select,
    "Shape": _shape,
    "Slice": _slice,
    "Softmax": lambda n: n.result(tf.SoftmaxOp, n.input(0), beta=n.attribute("beta", 1.0)),
    "SpaceToBatchND": partial(_batches, tf.SpaceToBatchNDOp),
    "SpaceToDepth": partial(_depth, tf.SpaceToDepthOp),
    "Split": lambda n: idioms.split(n, n.input(1), n.scalar(0, "axis"), len(n.source.outputs)),
    "SplitV": lambda n: idioms.split(n, n.input(0), n.scalar(2, "axis"), n.ints(1, "sizes")),
    "Squeeze": lambda n: idioms.squeeze(n, n.input(0), n.attribute("squeeze_dims") or None),
    "StridedSlice": _strided_slice,
    "Tile": lambda n: n.result(tf.TileOp, n.input(0), multiples=n.ints(1, "multiples")),
    "Transpose": _transpose,
    "Unpack": lambda n: idioms.unpack(n, n.input(0), n.attribute("axis", 0)),
    "ZerosLike": lambda n: idioms.broadcast_to(n, n.like(n.input(0), 0), shape_of(n.input(0))),
}
