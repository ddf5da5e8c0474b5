"""ONNX's products, reductions, normalisations and activations."""

from math import prod

import numpy as np
from xdsl.dialects.builtin import f64
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import axis_in, element_of, require, shape_of
from .. import idioms
from .node import OnnxNode


def matmul(node: OnnxNode, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    """A vector is a row on the left and a column on the right."""
    vectors = [axis for axis, x in ((-2, lhs), (-1, rhs)) if len(shape_of(x)) == 1]
    lhs = idioms.expand(node, lhs, [0] if -2 in vectors else [])
    rhs = idioms.expand(node, rhs, [1] if -1 in vectors else [])
    return idioms.squeeze(node, node.add(tf.MatMulOp, lhs, rhs), vectors)


def gemm(node: OnnxNode) -> SSAValue:
    def scaled(x: SSAValue, name: str) -> SSAValue:
        factor = node.attribute(name, 1)
        return x if factor == 1 else node.add(tf.MulOp, x, node.like(x, factor))

    flips = [bool(node.attribute(name)) for name in ("transA", "transB")]
    y = scaled(idioms.matmul(node, node.input(0), node.input(1), flips), "alpha")
    node.ignore("beta")
    return node.add(tf.AddV2Op, y, scaled(node.input(2), "beta")) if node.has(2) else y


def power(node: OnnxNode) -> SSAValue:
    x, exponent = node.operands(2)
    common = f64 if tf.kind_of(x) != "f" == tf.kind_of(exponent) else element_of(x)
    return node.cast(
        node.add(tf.PowOp, node.cast(x, common), node.cast(exponent, common)), element_of(x)
    )


def modulo(node: OnnxNode) -> SSAValue:
    x, y = node.operands(2)
    if not node.attribute("fmod"):
        return node.add(tf.FloorModOp, x, y)
    rest = node.add(tf.FloorModOp, node.add(tf.AbsOp, x), node.add(tf.AbsOp, y))
    return node.add(tf.MulOp, rest, node.add(tf.SignOp, x))


def mean(node: OnnxNode) -> SSAValue:
    total = idioms.chain(tf.AddV2Op, node)
    return node.add(tf.DivOp, total, node.like(total, len(node.inputs)))


def reduction(
    kind: type[tf.ReductionOp],
    node: OnnxNode,
    before: type[tf.UnaryOp] | None = None,
    after: type[tf.UnaryOp] | None = None,
) -> SSAValue:
    """Unlike in TensorFlow, no axes mean all of them."""
    x, axes, keep = node.input(0), node.listed("axes", 1), bool(node.attribute("keepdims", 1))
    if not node.attribute("noop_with_empty_axes") and not axes:
        axes = range(len(shape_of(x)))
    if tf.kind_of(x) == "b":
        kind = tf.AnyOp if kind is tf.MaxOp else tf.AllOp if kind is tf.MinOp else kind
    y = node.reduce(kind, node.add(before, x) if before else x, axes or (), keep)
    return node.add(after, y) if after else y


def log_sum_exp(node: OnnxNode) -> SSAValue:
    """In float64, where only an input past 700 overflows."""
    x = node.input(0)
    node.inputs[0] = node.cast(x, f64)
    return node.cast(reduction(tf.SumOp, node, tf.ExpOp, tf.LogOp), element_of(x))


def arg(kind: type[tf.ArgOp], node: OnnxNode) -> SSAValue:
    x, axis, keep = node.input(0), node.attribute("axis", 0), bool(node.attribute("keepdims", 1))
    if not node.attribute("select_last_index"):
        return node.reduce(kind, x, [axis], keep)
    size = shape_of(x)[int(axis)]
    from_end = node.reduce(kind, node.slice_axis(x, axis, range(size)[::-1]), [axis], keep)
    return node.add(tf.SubOp, node.indices(size - 1), from_end)


def softmax(kind: type[tf.UnaryOp], node: OnnxNode) -> SSAValue:
    """Before opset 13 it spans all axes from its own on."""
    x, shape = node.input(0), shape_of(node.input(0))
    if node.opset >= 13:
        return idioms.along_last_axis(
            node, x, node.attribute("axis", -1), lambda x: node.add(kind, x)
        )
    axis = axis_in(node.attribute("axis", 1), len(shape))
    return node.reshape(node.add(kind, node.reshape(x, (*shape[:axis], prod(shape[axis:])))), shape)


def batch_norm(node: OnnxNode) -> SSAValue:
    node.expect(training_mode=0, spatial=1)
    node.ignore("momentum")
    require(not node.wants(1), "training is not supported")
    x, *statistics = node.operands(5)
    epsilon = node.attribute("epsilon", 1e-5)
    return idioms.along_last_axis(
        node, x, 1, lambda x: node.add(tf.FusedBatchNormOp, x, *statistics, epsilon=epsilon)
    )


def _normalize(node: OnnxNode, kind: type[tf.NormOp], x: SSAValue, axis: int) -> SSAValue:
    ones = np.ones(shape_of(x)[axis:])
    node.ignore("stash_type")
    return node.add(
        kind, x, node.like(x, ones), node.like(x, 0 * ones), epsilon=node.attribute("epsilon", 1e-5)
    )


def layer_norm(kind: type[tf.NormOp], node: OnnxNode) -> list[SSAValue]:
    """The mean and the inverse deviation are results too."""
    x, shape, epsilon = node.input(0), shape_of(node.input(0)), node.attribute("epsilon", 1e-5)
    axis = axis_in(node.attribute("axis", -1), len(shape))
    affine = [node.input(1), node.optional(2) or node.like(x, 0)]
    node.ignore("stash_type")
    if all(len(shape_of(value)) <= len(shape) - axis for value in affine):
        gamma, beta = (idioms.broadcast_to(node, value, shape[axis:]) for value in affine)
        y = node.add(kind, x, gamma, beta, epsilon=epsilon)
    else:
        y = node.add(
            tf.AddV2Op, node.add(tf.MulOp, _normalize(node, kind, x, axis), affine[0]), affine[1]
        )
    axes = range(axis, len(shape))
    mean = node.reduce(tf.MeanOp, x, axes, keep=True)
    variance = node.reduce(tf.MeanOp, node.add(tf.SquaredDifferenceOp, x, mean), axes, keep=True)
    return [y, mean, node.add(tf.RsqrtOp, node.add(tf.AddV2Op, variance, node.like(x, epsilon)))]


def group_norm(node: OnnxNode) -> SSAValue:
    """Instance norm is one with a group for each channel."""
    x, *affine = node.operands(3)
    batch, channels, *rest = shape = shape_of(x)
    groups = node.reshape(x, (batch, node.attribute("num_groups", channels), -1))
    y = node.reshape(_normalize(node, tf.LayerNormOp, groups, 2), shape)
    scale, offset = (node.reshape(value, (channels, *[1] * len(rest))) for value in affine)
    return node.add(tf.AddV2Op, node.add(tf.MulOp, y, scale), offset)


def clip(node: OnnxNode) -> SSAValue:
    x = node.input(0)
    if node.opset >= 11:
        return idioms.clip(node, x, node.optional(1), node.optional(2))
    return node.add(
        tf.ClipByValueOp, x, low=node.attribute("min", -np.inf), high=node.attribute("max", np.inf)
    )


def hard_sigmoid(node: OnnxNode) -> SSAValue:
    alpha, beta = node.attribute("alpha", 0.2), node.attribute("beta", 0.5)
    require(alpha, "its alpha is 0")
    return node.add(tf.HardSigmoidOp, node.input(0), slope=alpha, offset=beta / alpha)


def selu(node: OnnxNode) -> SSAValue:
    return idioms.selu(
        node, node.attribute("alpha", idioms.SELU[0]), node.attribute("gamma", idioms.SELU[1])
    )


def swish(node: OnnxNode) -> SSAValue:
    node.expect(alpha=1.0)
    return node.add(tf.SwishOp, node.input(0))


def mish(node: OnnxNode) -> SSAValue:
    x = node.input(0)
    return node.add(tf.MulOp, x, node.add(tf.TanhOp, node.add(tf.SoftplusOp, x)))


def softmax_of_its_opset(node: OnnxNode) -> SSAValue:
    node.opset = node.attribute("opset", node.opset)
    return softmax(tf.SoftmaxOp, node)
