"""The table from each TFLite operator to the `tf` ops that it stands for."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import element_of, require, shape_of
from ...dialects.quant import storage_dtype
from .. import common, idioms
from ..common import COMMON
from ..importer import Results, Value
from . import layers
from .node import TFLiteNode

_Rule: TypeAlias = Callable[[TFLiteNode], Results]


def _arithmetic(kind: type[tf.ArithmeticOp], node: TFLiteNode) -> SSAValue:
    return node.activated(common.elementwise(kind, node))


def _reshape(node: TFLiteNode) -> SSAValue:
    """The result's stored shape decides, unless it is open or `--input-shape` made it wrong."""
    x, shape = node.input(0), node.output.shape
    is_open = -1 in node.output.signature[1:] or not shape
    if is_open or prod(shape) != prod(shape_of(x)):
        shape = (
            node.ints(1, "shape")
            if node.has(1)
            else node.attribute("new_shape", node.output.signature)
        )
    return node.result(tf.ReshapeOp, x, node.indices(shape))


def _concatenation(node: TFLiteNode) -> SSAValue:
    return node.activated(node.concat(node.operands(), node.attribute("axis", 0), node.element))


def _dequantize(node: TFLiteNode) -> SSAValue:
    x = node.input(0)
    return node.cast(x, f32) if tf.kind_of(x) == "f" else node.result(tf.DequantizeOp, x)


def _l2_normalize(node: TFLiteNode) -> SSAValue:
    x = node.input(0)
    norm = node.add(tf.SqrtOp, node.reduce(tf.SumOp, node.add(tf.SquareOp, x), [-1], keep=True))
    return node.activated(node.add(tf.DivOp, x, node.add(tf.MaximumOp, norm, node.like(x, 1e-6))))


def _while(node: TFLiteNode) -> Sequence[Value]:
    parts = (partial(node.call, f"{part}_subgraph_index") for part in ("cond", "body"))
    return idioms.unroll(node.operands(), *parts)


def _if(node: TFLiteNode) -> Sequence[Value]:
    branch = "then" if idioms.is_true(node.input(0), "condition") else "else"
    return node.call(f"{branch}_subgraph_index", node.inputs[1:])


def _exact_for(types: str, rule: _Rule, node: TFLiteNode) -> Results:
    """Refuses quantised types for which the reference runtime's bits are not known."""
    for x in node.inputs:
        if isinstance(x, SSAValue) and tf.kind_of(x) == "q" and tf.constant_value(x) is None:
            name = storage_dtype(element_of(x)).name
            require(name in types.split(), f"it is not supported for quantised {name}")
    require(
        node.output.type_name != "INT16" or not node.output.scales.any(), "int16 is not supported"
    )
    return rule(node)


def _same_as(names: str) -> dict[str, _Rule]:
    """A name is TensorFlow's in capitals, or is followed by TensorFlow's."""
    by_capitals = {name.upper(): name for name in COMMON}
    pairs = (entry.partition("=") for entry in names.split())
    return {own: COMMON[other or by_capitals[own.replace("_", "")]] for own, _, other in pairs}


_INT8_AND_UINT8: dict[str, _Rule] = {
    **_same_as(
        "ARG_MAX ARG_MIN BATCH_TO_SPACE_ND BROADCAST_TO DEPTH_TO_SPACE EXPAND_DIMS FILL "
        "LEAKY_RELU MEAN "
        "LOGISTIC=Sigmoid MAXIMUM MINIMUM MIRROR_PAD PACK PAD PADV2 RANK REDUCE_MAX=Max "
        "REDUCE_MIN=Min RELU RELU6 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 SHAPE SLICE "
        "SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TANH TILE "
        "TRANSPOSE UNPACK"
    ),
    "ADD": partial(_arithmetic, tf.AddV2Op),
    "AVERAGE_POOL_2D": partial(layers.pool, tf.AvgPoolOp),
    "CONCATENATION": _concatenation,
    "CONV_2D": partial(layers.convolution, tf.Conv2DOp, (1, 2, 3, 0)),
    "DEPTHWISE_CONV_2D": partial(layers.convolution, tf.DepthwiseConv2dNativeOp, (1, 2, 0, 3)),
    "DEQUANTIZE": _dequantize,
    "FULLY_CONNECTED": layers.fully_connected,
    "GATHER": lambda n: common.gather(n, n.attribute("axis", 0)),
    "HARD_SWISH": lambda n: n.result(tf.HardSwishOp, n.input(0), slope=1 / 6, offset=3.0),
    "IF": _if,
    "MAX_POOL_2D": partial(layers.pool, tf.MaxPoolOp),
    "MUL": partial(_arithmetic, tf.MulOp),
    "QUANTIZE": partial(common.elementwise, tf.QuantizeOp),
    "RESHAPE": _reshape,
    "STABLEHLO_COMPOSITE": lambda n: n.call("decomposition_subgraph_index", n.inputs),
    "SUB": partial(_arithmetic, tf.SubOp),
    "TRANSPOSE_CONV": layers.transposed_convolution,
    "WHILE": _while,
}

_INT8: dict[str, _Rule] = {
    **_same_as("ABS ELU EXP LOG RSQRT SQUARED_DIFFERENCE SUM"),
    "BATCH_MATMUL": layers.batch_matmul,
    "GELU": lambda n: n.result(tf.GeluOp, n.input(0), approximate=bool(n.attribute("approximate"))),
    "PRELU": partial(common.elementwise, tf.PReluOp),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": layers.lstm,
}

_PLAIN: dict[str, _Rule] = {
    **_same_as(
        "ADD_N CAST CEIL COS EQUAL FLOOR FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL "
        "LOG_SOFTMAX LOGICAL_AND LOGICAL_NOT LOGICAL_OR NEG NOT_EQUAL POW RANGE REDUCE_ALL=All "
        "REDUCE_ANY=Any REDUCE_PROD=Prod ROUND SELECT SELECT_V2 SIGN SIN SQRT SQUARE ZEROS_LIKE"
    ),
    "DIV": partial(_arithmetic, tf.DivOp),
    "FAKE_QUANT": lambda n: common.fake_quantize(
        n, *(np.array(n.attribute(e)) for e in ("min", "max"))
    ),
    "L2_NORMALIZATION": _l2_normalize,
    "RELU_0_TO_1": lambda n: n.result(tf.ClipByValueOp, n.input(0), low=0.0, high=1.0),
    "RELU_N1_TO_1": lambda n: n.result(tf.ClipByValueOp, n.input(0), low=-1.0, high=1.0),
}

QUANTIZED_TYPES = {"int8 uint8": _INT8_AND_UINT8, "int8": _INT8, "": _PLAIN}

OPERATORS: dict[str, _Rule] = {
    name: partial(_exact_for, types, rule)
    for types, rules in QUANTIZED_TYPES.items()
    for name, rule in rules.items()
}
