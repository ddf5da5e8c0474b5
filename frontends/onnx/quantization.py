"""Q/DQ, and the QLinear and integer ops. Each of those is a float op between Q and DQ."""

from collections.abc import Callable
from typing import cast

import numpy as np
from xdsl.dialects.builtin import IntegerType, f32, f64, i32
from xdsl.ir import Attribute, SSAValue

from ...dialects import tf
from ...dialects.attributes import Array, axis_in, element_of, require, shape_of, u8
from ...dialects.quant import UniformType
from .. import idioms
from ..importer import Results
from .arithmetic import matmul
from .node import OnnxNode, element_for_code
from .windows import convolve


def _type(node: OnnxNode, x: SSAValue, storage: Attribute, index: int, axis: int) -> UniformType:
    """From the scale at `index`, and the zero point after it."""
    scales = node.array(index, "scale")
    given = node.array(index + 1, "zero point").ravel() if node.has(index + 1) else 0
    zero_points: Array = np.zeros(len(scales.ravel()), np.int64) + given
    require(
        scales.dtype == np.float32 and scales.ndim <= 1,
        "its scale must be a float32 scalar or vector",
    )
    require(isinstance(storage, IntegerType), f"{storage} is no integer type")
    place = axis_in(axis, len(shape_of(x))) if scales.size > 1 else None
    return UniformType.of(cast(IntegerType, storage), scales, zero_points, place)


def _quantize(
    node: OnnxNode, x: SSAValue, index: int, axis: int = 1, storage: Attribute = u8
) -> SSAValue:
    storage = element_of(node.input(index + 1)) if node.has(index + 1) else storage
    type = _type(node, x, storage, index, axis)
    return node.add(tf.QuantizeOp, node.cast(x, f32), element=type, ties=tf.TiesAttr(tf.Ties.EVEN))


def _dequantize(node: OnnxNode, index: int, axis: int = 1) -> SSAValue:
    x = node.input(index)
    return node.add(
        tf.DequantizeOp,
        node.bitcast(x, _type(node, x, element_of(x), index + 1, axis)),
        element=f32,
    )


def quantize_linear(node: OnnxNode) -> SSAValue:
    node.expect(block_size=0, precision=0)
    node.ignore("saturate")
    code = node.attribute("output_dtype")
    return _quantize(
        node, node.input(0), 1, node.attribute("axis", 1), element_for_code(code) if code else u8
    )


def dequantize_linear(node: OnnxNode) -> SSAValue:
    node.expect(block_size=0, output_dtype=0)
    return _dequantize(node, 0, node.attribute("axis", 1))


def _bias(node: OnnxNode, index: int) -> SSAValue | None:
    """Its scale is the input's times the weights'."""
    if not node.has(index):
        return None
    scales = (node.array(1, "scale") * node.array(4, "scale")).ravel()
    type = UniformType.of(i32, scales, np.zeros(scales.size), 0 if scales.size > 1 else None)
    return node.add(tf.DequantizeOp, node.bitcast(node.input(index), type), element=f32)


def linear_conv(node: OnnxNode) -> SSAValue:
    return _quantize(
        node, convolve(node, _dequantize(node, 0), _dequantize(node, 3, 0), _bias(node, 8)), 6
    )


def linear_matmul(node: OnnxNode) -> SSAValue:
    return _quantize(node, matmul(node, _dequantize(node, 0, -2), _dequantize(node, 3, -1)), 6)


def linear_gemm(node: OnnxNode) -> SSAValue:
    node.expect(alpha=1.0)
    flips = [bool(node.attribute(name)) for name in ("transA", "transB")]
    y = idioms.matmul(node, _dequantize(node, 0), _dequantize(node, 3, 1 - flips[1]), flips)
    if (bias := _bias(node, 6)) is not None:
        y = node.add(tf.AddV2Op, y, bias)
    return _quantize(node, y, 7) if node.has(7) else y


def linear_binary(kind: type[tf.BinaryOp], node: OnnxNode) -> SSAValue:
    y = node.add(kind, _dequantize(node, 0), _dequantize(node, 3))
    return _quantize(node, y, 6, storage=element_of(node.input(0)))


def linear_unary(rule: Callable[[OnnxNode], Results], node: OnnxNode) -> SSAValue:
    """Runs the rule of the float op on the dequantised input."""
    node.expect(channels_last=0)
    storage, inputs = element_of(node.input(0)), node.inputs
    node.inputs = [_dequantize(node, 0)]
    y, node.inputs = rule(node), inputs
    assert isinstance(y, SSAValue)
    return _quantize(node, y, 3, storage=storage)


def linear_concat(node: OnnxNode) -> SSAValue:
    parts = [_dequantize(node, index) for index in range(2, len(node.inputs), 3)]
    return _quantize(node, node.concat(parts, node.attribute("axis")), 0)


def _centred(node: OnnxNode, index: int, trailing_axes: int) -> SSAValue:
    """In float64, which holds the sums exactly."""
    x = node.cast(node.input(index), f64)
    if not node.has(index + 2):
        return x
    zero = node.cast(node.input(index + 2), f64)
    if len(shape_of(zero)) == 1:
        zero = node.reshape(zero, (-1, *[1] * trailing_axes))
    return node.add(tf.SubOp, x, zero)


def integer_conv(node: OnnxNode) -> SSAValue:
    weights = _centred(node, 1, len(shape_of(node.input(1))) - 1)
    return node.cast(convolve(node, _centred(node, 0, 0), weights, None), i32)


def integer_matmul(node: OnnxNode) -> SSAValue:
    rows = min(len(shape_of(node.input(0))) - 1, 1)
    return node.cast(matmul(node, _centred(node, 0, rows), _centred(node, 1, 0)), i32)
