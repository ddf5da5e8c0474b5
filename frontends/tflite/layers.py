"""TFLite's operators with weights, and its pools."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Shape, element_of, require, shape_of
from ...dialects.quant import UniformType
from ...dialects.windows import Window
from ...interpreter.meaning import dequantize
from .. import common, idioms
from .node import TFLiteNode


def _weights(node: TFLiteNode, x: SSAValue, index: int, order: Shape) -> SSAValue:
    """`order` moves the output channel last. A hybrid model's weights are dequantised."""
    weights = node.input(index)
    require(len(shape_of(weights)) == len(order), f"the weights must have {len(order)} axes")
    type, stored = element_of(weights), tf.constant_value(weights)
    if not isinstance(type, UniformType) or stored is None:
        return node.transpose(weights, order)
    if tf.kind_of(x) == "f":
        return node.like(x, dequantize(weights, stored).transpose(order))
    require(
        type.limits[0] == 0 or not type.zero_points.any(), "int8 weights need a zero point of 0"
    )
    return node.constant(stored.transpose(order), type.transposed(order))


def _bias(node: TFLiteNode, index: int) -> SSAValue | None:
    return node.reshape(node.input(index), [-1]) if node.has(index) else None


def _window(node: TFLiteNode, size: Sequence[int]) -> Window:
    strides = node.attribute("stride_h"), node.attribute("stride_w")
    dilations = node.attribute("dilation_h_factor", 1), node.attribute("dilation_w_factor", 1)
    return Window(tuple(size), strides, dilations)


def convolution(kind: type[tf.ConvolutionOp], order: Shape, node: TFLiteNode) -> SSAValue:
    x = node.input(0)
    weights = _weights(node, x, 1, order)
    window = _window(node, shape_of(weights)[:2])
    geometry = common.geometry(window, node.padding, shape_of(x))
    return node.activated(
        node.result(kind, x, weights, _bias(node, 2), dilations=window.dilations, **geometry)
    )


def transposed_convolution(node: TFLiteNode) -> SSAValue:
    x = node.input(2)
    weights = _weights(node, x, 1, (1, 2, 3, 0))
    window = _window(node, shape_of(weights)[:2])
    crops = common.crops(window, node.padding, shape_of(x), node.ints(0, "shape"))
    return node.activated(
        node.result(
            tf.Conv2DTransposeOp, x, weights, _bias(node, 3), strides=window.strides, crops=crops
        )
    )


def fully_connected(node: TFLiteNode) -> SSAValue:
    x = node.input(0)
    require(not node.attribute("weights_format"), "shuffled weights are not supported")
    weights = _weights(node, x, 1, (1, 0))
    if not node.attribute("keep_num_dims") and shape_of(x)[1:] != shape_of(weights)[:1]:
        x = node.reshape(x, (-1, shape_of(weights)[0]))
    return node.activated(node.result(tf.FullyConnectedOp, x, weights, _bias(node, 2)))


def batch_matmul(node: TFLiteNode) -> SSAValue:
    lhs = node.input(0)
    rhs = (
        _weights(node, lhs, 1, tuple(range(len(shape_of(node.input(1))))))
        if tf.kind_of(lhs) == "f"
        else node.input(1)
    )
    flips = [bool(node.attribute(name)) for name in ("adj_x", "adj_y")]
    return idioms.matmul(node, lhs, rhs, flips, node.element)


def pool(kind: type[tf.PoolOp], node: TFLiteNode) -> SSAValue:
    x = node.input(0)
    window = _window(node, (node.attribute("filter_height"), node.attribute("filter_width")))
    geometry = common.geometry(window, node.padding, shape_of(x))
    return node.activated(node.result(kind, x, ksize=window.size, **geometry))


def _gates(node: TFLiteNode, x: SSAValue, first: int) -> SSAValue:
    """The four matrices side by side. Each keeps its scale."""
    gates = [_weights(node, x, index, (1, 0)) for index in range(first, first + 4)]
    if tf.kind_of(x) == "f":
        return node.concat(gates, 1)
    types = [type for type in map(element_of, gates) if isinstance(type, UniformType)]
    scales = [np.broadcast_to(t.scales, shape_of(g)[1]) for t, g in zip(types, gates, strict=True)]
    stored = np.vstack([node.array(index, "weights") for index in range(first, first + 4)]).T
    type = UniformType.of(types[0].storage, np.concatenate(scales), np.zeros(stored.shape[1]), 1)
    return node.constant(stored, type)


def lstm(node: TFLiteNode) -> SSAValue:
    require(
        node.has(1) and not any(map(node.has, (9, 10, 11, 16, 17, 20, 21, 22, 23))),
        "coupled gates, peepholes, a projection and layer norm are not supported",
    )
    require(node.activation == "TANH", "its activation must be tanh")
    time = 0 if node.attribute("time_major") else 1
    x = node.move_axis(node.input(0), time, 1)
    bias = node.concat([node.input(index) for index in range(12, 16)], 0)
    states = (node.reshape(node.input(index), (shape_of(x)[0], -1)) for index in (18, 19))
    operands = x, _gates(node, x, 1), _gates(node, x, 5), bias, *states
    is_kept = all(getattr(node.source.inputs[index], "is_state", False) for index in (18, 19))
    stateful, clip = is_kept and tf.kind_of(x) == "q", node.attribute("cell_clip")
    return node.move_axis(node.result(tf.LSTMOp, *operands, clip=clip, stateful=stateful), 1, time)
