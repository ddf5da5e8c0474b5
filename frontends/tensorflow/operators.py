"""The table from each TensorFlow op to the `tf` ops that it stands for."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Shape, broadcast, require, shape_of
from ...dialects.windows import Window
from .. import common, idioms
from ..common import COMMON, in_layout
from ..importer import Results, Value
from .control import CONTROL
from .node import TensorFlowNode


def _spatial(node: TensorFlowNode, values: Sequence[int], width: int = 1) -> Shape:
    """The height's and the width's part of a list with `width` numbers for each axis."""
    first = 2 if node.attribute("data_format") == "NCHW" else 1
    return tuple(values[first * width : (first + 2) * width])


def _window(node: TensorFlowNode, size: Shape) -> Window:
    strides, dilations = node.attribute("strides"), node.attribute("dilations", [1] * 4)
    require(
        prod(strides) == prod(_spatial(node, strides)), "it strides along the batch or channels"
    )
    padding = _spatial(node, node.attribute("explicit_paddings") or [0] * 8, 2)
    return Window(size, _spatial(node, strides), _spatial(node, dilations), padding)


def _convolution(kind: type[tf.ConvolutionOp], node: TensorFlowNode) -> SSAValue:
    weights = node.input(1)
    window = _window(node, shape_of(weights)[:2])
    if kind is tf.DepthwiseConv2dNativeOp:
        weights = node.reshape(weights, (*window.size, 1, -1))

    def convolve(x: SSAValue) -> SSAValue:
        geometry = common.geometry(window, node.attribute("padding"), shape_of(x))
        return node.add(
            kind, x, weights, None, element=None, dilations=window.dilations, **geometry
        )

    return in_layout(node, convolve)


def _transposed_convolution(node: TensorFlowNode) -> SSAValue:
    sizes, weights = node.ints(0, "shape"), node.transpose(node.input(1), (0, 1, 3, 2))
    window = _window(node, shape_of(weights)[:2])
    result = 1, *(sizes if len(sizes) == 2 else _spatial(node, sizes)), 1

    def convolve(x: SSAValue) -> SSAValue:
        require(shape_of(weights)[2] == shape_of(x)[3], "groups are not supported")
        crops = common.crops(window, node.attribute("padding"), shape_of(x), result)
        return node.add(
            tf.Conv2DTransposeOp,
            x,
            weights,
            None,
            strides=window.strides,
            dilations=window.dilations,
            crops=crops,
        )

    return in_layout(node, convolve, 2)


def _pool(kind: type[tf.PoolOp], node: TensorFlowNode) -> SSAValue:
    window = _window(node, _spatial(node, node.attribute("ksize")))
    require(prod(node.attribute("ksize")) == prod(window.size), "it pools the batch or channels")

    def pool(x: SSAValue) -> SSAValue:
        geometry = common.geometry(window, node.attribute("padding"), shape_of(x))
        return node.add(kind, x, element=None, ksize=window.size, **geometry)

    return in_layout(node, pool)


def _batch_norm(node: TensorFlowNode) -> SSAValue:
    """With `is_training` the statistics are the input's own. Keras 2 writes layer norm so."""

    def normalize(x: SSAValue) -> SSAValue:
        statistics = node.operands(5)[3:]
        if node.attribute("is_training"):
            axes = range(len(shape_of(x)) - 1)
            mean = node.reduce(tf.MeanOp, x, axes, keep=False)
            squares = node.add(tf.SquaredDifferenceOp, x, mean)
            statistics = mean, node.reduce(tf.MeanOp, squares, axes, keep=False)
        operands = x, node.input(1), node.input(2), *statistics
        return node.add(tf.FusedBatchNormOp, *operands, epsilon=node.attribute("epsilon"))

    return in_layout(node, normalize)


def _matmul(flags: Sequence[str], node: TensorFlowNode) -> SSAValue:
    return idioms.matmul(node, node.input(0), node.input(1), list(map(node.attribute, flags)))


def _identity(node: TensorFlowNode) -> Value:
    return node.add(tf.IdentityOp, x) if isinstance(x := node.value(0), SSAValue) else x


def _divide_or_zero(node: TensorFlowNode) -> SSAValue:
    x, y = node.operands(2)
    zero = node.like(y, 0)
    return node.add(tf.SelectV2Op, node.add(tf.EqualOp, y, zero), zero, node.add(tf.DivOp, x, y))


def _fake_quantize(node: TensorFlowNode) -> SSAValue:
    if node.has(1):
        return common.fake_quantize(node, node.array(1, "range"), node.array(2, "range"))
    return common.fake_quantize(
        node, np.array(node.attribute("min")), np.array(node.attribute("max"))
    )


def _gather(node: TensorFlowNode) -> SSAValue:
    return common.gather(node, node.scalar(2, "axis") if node.has(2) else 0)


def _one(node: TensorFlowNode) -> SSAValue:
    return node.like(node.input(0), 1)


_IDENTITIES = (
    "CheckNumerics EnsureShape Identity PlaceholderWithDefault PreventGradient StopGradient"
)

OPERATORS: dict[str, Callable[[TensorFlowNode], Results]] = {
    **COMMON,
    **CONTROL,
    **dict.fromkeys(_IDENTITIES.split(), _identity),
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), _batch_norm),
    **dict.fromkeys(
        ("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), partial(_matmul, ("adj_x", "adj_y"))
    ),
    **{f"FakeQuantWithMinMax{form}": _fake_quantize for form in ("Args", "Vars", "VarsPerChannel")},
    **dict.fromkeys(("Gather", "GatherV2", "ResourceGather"), _gather),
    "Add": COMMON["AddV2"],
    "AvgPool": partial(_pool, tf.AvgPoolOp),
    "BiasAdd": lambda n: in_layout(n, lambda x: n.add(tf.AddV2Op, x, n.input(1))),
    "BroadcastArgs": lambda n: n.like(
        n.input(0), broadcast(*(tuple(n.ints(i, "shape")) for i in (0, 1)))
    ),
    "ClipByValue": lambda n: idioms.clip(n, n.input(0), n.input(1), n.input(2)),
    "Concat": lambda n: n.concat(n.operands()[1:], n.scalar(0, "axis")),
    "ConcatV2": lambda n: n.concat(n.operands()[:-1], n.scalar(len(n.inputs) - 1, "axis")),
    "Const": lambda n: n.constant(n.attribute("value")),
    "Conv2D": partial(_convolution, tf.Conv2DOp),
    "Conv2DBackpropInput": _transposed_convolution,
    "DepthwiseConv2dNative": partial(_convolution, tf.DepthwiseConv2dNativeOp),
    "DivNoNan": _divide_or_zero,
    "Einsum": idioms.einsum,
    "Erfc": lambda n: n.add(tf.SubOp, _one(n), n.add(tf.ErfOp, n.input(0))),
    "Inv": COMMON["Reciprocal"],
    "MatMul": partial(_matmul, ("transpose_a", "transpose_b")),
    "MaxPool": partial(_pool, tf.MaxPoolOp),
    "OnesLike": lambda n: idioms.broadcast_to(n, _one(n), shape_of(n.input(0))),
    "RealDiv": COMMON["Div"],
    "Reshape": lambda n: n.add(tf.ReshapeOp, *n.operands(2)),
    "Selu": idioms.selu,
    "Size": lambda n: n.cast(n.indices(prod(shape_of(n.input(0)))), n.attribute("out_type")),
    "Softsign": idioms.softsign,
}
