"""The table from each TFLite operator to the `tf` ops that it stands for."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import FloatAttr, f32
from xdsl.ir import Attribute, SSAValue

from ...dialects import tf
from ...dialects.attributes import Shape, element_of, ints, require, shape_of
from ...dialects.quant import UniformType
from ...dialects.windows import Window
from .importer import Node
from .model import enum_name, schema

_ACTIVATIONS = {"RELU": tf.ReluOp, "RELU6": tf.Relu6Op}


def _activate(node: Node, options: Any, value: SSAValue) -> SSAValue:
    name = enum_name(schema.ActivationFunctionType, options.fusedActivationFunction)
    if name == "NONE":
        return value
    require(name in _ACTIVATIONS, f"the fused activation {name} is not supported")
    return node.add(_ACTIVATIONS[name], [value], element_of(value))


def _reshape_to(node: Node, value: SSAValue, shape: Shape, element: Attribute) -> SSAValue:
    require(shape, "a scalar result is not supported")
    return node.add(tf.ReshapeOp, [value, node.constant(np.array(shape, np.int32))], element)


def _geometry(
    options: Any, input: SSAValue, size: Shape, dilations: Shape = (1, 1)
) -> dict[str, Attribute]:
    window = Window(size, (options.strideH, options.strideW), dilations)
    mode = enum_name(schema.Padding, options.padding)
    require(mode in ("SAME", "VALID"), f"the padding {mode} is unknown")
    padding = window.same_padding(shape_of(input)) if mode == "SAME" else window.padding
    return {"strides": ints(window.strides), "padding": ints(padding)}


def _weights_and_bias(node: Node, order: Shape) -> tuple[SSAValue, SSAValue | None]:
    """`order` moves the axes of the weights so that the output channel comes last."""
    tensor = node.tensor(1)
    require(len(tensor.shape) == len(order), f"the weights must have {len(order)} axes")
    require(
        len(tensor.scales) <= 1 or tensor.axis == order[-1],
        "the weights' scales must lie along the output channels",
    )
    element = tensor.element(len(order) - 1)
    if isinstance(element, UniformType):
        require(not element.zero_points.any(), "int8 weights must have a zero point of 0")
    weights = node.constant(tensor.values().transpose(order), element)
    return weights, node.constant(node.tensor(2).values().ravel()) if node.has_input(2) else None


def _convolution(kind: type[tf.ConvolutionOp], table: Any, order: Shape, node: Node) -> SSAValue:
    options, input = node.options(table), node.input(0)
    weights, bias = _weights_and_bias(node, order)
    dilations = options.dilationHFactor, options.dilationWFactor
    geometry = _geometry(options, input, shape_of(weights)[:2], dilations)
    result = node.add(kind, [input, weights, bias], None, dilations=ints(dilations), **geometry)
    return _activate(node, options, result)


def _fully_connected(node: Node) -> SSAValue:
    options, input = node.options(schema.FullyConnectedOptionsT), node.input(0)
    require(options.weightsFormat == 0, "shuffled weights are not supported")
    weights, bias = _weights_and_bias(node, (1, 0))
    if not options.keepNumDims and shape_of(input)[1:] != shape_of(weights)[:1]:
        input = _reshape_to(node, input, (-1, shape_of(weights)[0]), element_of(input))
    return _activate(node, options, node.add(tf.FullyConnectedOp, [input, weights, bias]))


def _pool(kind: type[tf.PoolOp], node: Node) -> SSAValue:
    options, input = node.options(schema.Pool2DOptionsT), node.input(0)
    size = options.filterHeight, options.filterWidth
    geometry = _geometry(options, input, size)
    result = node.add(kind, [input], None, ksize=ints(size), **geometry)
    return _activate(node, options, result)


def _add(node: Node) -> SSAValue:
    result = node.add(tf.AddV2Op, [node.input(0), node.input(1)])
    return _activate(node, node.options(schema.AddOptionsT), result)


def _reshape(node: Node) -> SSAValue:
    """The result's stored shape decides, unless `--input-shape` changed the element count."""
    input, shape = node.input(0), node.result.shape
    if prod(shape) != prod(shape_of(input)):
        if node.has_input(1):
            shape = tuple(node.tensor(1).values().ravel().tolist())
        else:
            shape = node.result.signature
    return _reshape_to(node, input, shape, node.result.element())


def _pad(node: Node) -> SSAValue:
    return node.add(tf.PadOp, [node.input(0), node.input(1)])


def _softmax(node: Node) -> SSAValue:
    beta = FloatAttr(node.options(schema.SoftmaxOptionsT).beta, f32)
    return node.add(tf.SoftmaxOp, [node.input(0)], beta=beta)


def _unary(kind: type[tf.TFOp], node: Node) -> SSAValue:
    return node.add(kind, [node.input(0)])


OPERATORS: dict[str, Callable[[Node], SSAValue]] = {
    "ADD": _add,
    "AVERAGE_POOL_2D": partial(_pool, tf.AvgPoolOp),
    "CONV_2D": partial(_convolution, tf.Conv2DOp, schema.Conv2DOptionsT, (1, 2, 3, 0)),
    "DEPTHWISE_CONV_2D": partial(
        _convolution, tf.DepthwiseConv2dNativeOp, schema.DepthwiseConv2DOptionsT, (1, 2, 0, 3)
    ),
    "FULLY_CONNECTED": _fully_connected,
    "MAX_POOL_2D": partial(_pool, tf.MaxPoolOp),
    "PAD": _pad,
    "RELU": partial(_unary, tf.ReluOp),
    "RELU6": partial(_unary, tf.Relu6Op),
    "RESHAPE": _reshape,
    "SOFTMAX": _softmax,
}
