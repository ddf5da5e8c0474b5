"""The table from each ONNX op to the `tf` ops that it stands for."""

from collections.abc import Callable
from functools import partial
from math import prod

from ...dialects import tf
from ...dialects.attributes import shape_of
from .. import idioms
from ..common import elementwise
from ..importer import Results
from . import arithmetic, quantization, recurrent, resize, shapes, windows
from .node import OnnxNode

_ELEMENTWISE = (
    "Abs Add=AddV2 And=LogicalAnd Ceil Cos Div Equal Erf Exp Floor Greater "
    "GreaterOrEqual=GreaterEqual Identity Less LessOrEqual=LessEqual Log Mul Neg Not=LogicalNot "
    "Or=LogicalOr PRelu Reciprocal Relu Round Sigmoid Sign Sin Softplus Sqrt Sub Tanh "
    "Where=SelectV2 Xor=NotEqual"
)
"""Each has the name of its `tf` op, or is followed by it."""

OPERATORS: dict[str, Callable[[OnnxNode], Results]] = {
    **{
        name: partial(elementwise, getattr(tf, f"{other or name}Op"))
        for name, _, other in (entry.partition("=") for entry in _ELEMENTWISE.split())
    },
    "ArgMax": partial(arithmetic.arg, tf.ArgMaxOp),
    "ArgMin": partial(arithmetic.arg, tf.ArgMinOp),
    "AveragePool": partial(windows.pool, tf.AvgPoolOp),
    "BatchNormalization": arithmetic.batch_norm,
    "Cast": shapes.cast,
    "CastLike": shapes.cast,
    "Clip": arithmetic.clip,
    "Concat": lambda n: n.concat(n.operands(), n.attribute("axis")),
    "Constant": shapes.constant,
    "ConstantOfShape": shapes.constant_of_shape,
    "Conv": lambda n: windows.convolve(n, n.input(0), n.input(1), n.optional(2)),
    "ConvInteger": quantization.integer_conv,
    "ConvTranspose": windows.convolve_transposed,
    "DepthToSpace": partial(windows.change_depth, tf.DepthToSpaceOp),
    "DequantizeLinear": quantization.dequantize_linear,
    "Dropout": shapes.dropout,
    "Einsum": idioms.einsum,
    "Elu": lambda n: n.add(tf.EluOp, n.input(0), alpha=n.attribute("alpha", 1.0)),
    "Expand": lambda n: idioms.broadcast_to(n, n.input(0), n.ints(1, "shape")),
    "Flatten": shapes.flatten,
    "GRU": recurrent.gru,
    "Gather": lambda n: idioms.gather(n, n.input(0), n.input(1), n.attribute("axis", 0)),
    "Gelu": lambda n: n.add(
        tf.GeluOp, n.input(0), approximate=n.attribute("approximate") == "tanh"
    ),
    "Gemm": arithmetic.gemm,
    "GlobalAveragePool": partial(windows.global_pool, tf.MeanOp),
    "GlobalMaxPool": partial(windows.global_pool, tf.MaxOp),
    "GroupNormalization": arithmetic.group_norm,
    "HardSigmoid": arithmetic.hard_sigmoid,
    "HardSwish": lambda n: n.add(tf.HardSwishOp, n.input(0), slope=1 / 6, offset=3.0),
    "If": shapes.branch,
    "InstanceNormalization": arithmetic.group_norm,
    "LSTM": recurrent.lstm,
    "LayerNormalization": partial(arithmetic.layer_norm, tf.LayerNormOp),
    "LeakyRelu": lambda n: n.add(tf.LeakyReluOp, n.input(0), alpha=n.attribute("alpha", 0.01)),
    "LogSoftmax": partial(arithmetic.softmax, tf.LogSoftmaxOp),
    "MatMul": lambda n: arithmetic.matmul(n, *n.operands(2)),
    "MatMulInteger": quantization.integer_matmul,
    "Max": partial(idioms.chain, tf.MaximumOp),
    "MaxPool": partial(windows.pool, tf.MaxPoolOp),
    "Mean": arithmetic.mean,
    "Min": partial(idioms.chain, tf.MinimumOp),
    "Mish": arithmetic.mish,
    "Mod": arithmetic.modulo,
    "Pad": shapes.pad,
    "Pow": arithmetic.power,
    "QLinearConv": quantization.linear_conv,
    "QLinearMatMul": quantization.linear_matmul,
    "QuantizeLinear": quantization.quantize_linear,
    "RMSNormalization": partial(arithmetic.layer_norm, tf.RMSNormOp),
    "Range": idioms.arange,
    "ReduceL1": partial(arithmetic.reduction, tf.SumOp, before=tf.AbsOp),
    "ReduceL2": partial(arithmetic.reduction, tf.SumOp, before=tf.SquareOp, after=tf.SqrtOp),
    "ReduceLogSum": partial(arithmetic.reduction, tf.SumOp, after=tf.LogOp),
    "ReduceLogSumExp": arithmetic.log_sum_exp,
    "ReduceMax": partial(arithmetic.reduction, tf.MaxOp),
    "ReduceMean": partial(arithmetic.reduction, tf.MeanOp),
    "ReduceMin": partial(arithmetic.reduction, tf.MinOp),
    "ReduceProd": partial(arithmetic.reduction, tf.ProdOp),
    "ReduceSum": partial(arithmetic.reduction, tf.SumOp),
    "ReduceSumSquare": partial(arithmetic.reduction, tf.SumOp, before=tf.SquareOp),
    "Reshape": shapes.reshape,
    "Resize": resize.resize,
    "Selu": arithmetic.selu,
    "Shape": shapes.shape,
    "Size": lambda n: n.indices(prod(shape_of(n.input(0)))),
    "Slice": shapes.slice_,
    "Softmax": partial(arithmetic.softmax, tf.SoftmaxOp),
    "Softsign": idioms.softsign,
    "SpaceToDepth": partial(windows.change_depth, tf.SpaceToDepthOp),
    "Split": shapes.split,
    "Squeeze": lambda n: idioms.squeeze(n, n.input(0), n.listed("axes", 1) or None),
    "Sum": partial(idioms.chain, tf.AddV2Op),
    "Swish": arithmetic.swish,
    "Tile": lambda n: n.add(tf.TileOp, n.input(0), multiples=n.ints(1, "repeats")),
    "Transpose": shapes.transpose,
    "Unsqueeze": lambda n: idioms.expand(n, n.input(0), n.listed("axes", 1) or ()),
    "Upsample": resize.resize,
}

# What onnxruntime's quantiser writes beside the standard QLinear ops.
_MICROSOFT = {
    **{
        f"com.microsoft.QLinear{name}": partial(quantization.linear_unary, OPERATORS[name])
        for name in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid")
    },
    "com.microsoft.QGemm": quantization.linear_gemm,
    "com.microsoft.QLinearAdd": partial(quantization.linear_binary, tf.AddV2Op),
    "com.microsoft.QLinearConcat": quantization.linear_concat,
    "com.microsoft.QLinearMul": partial(quantization.linear_binary, tf.MulOp),
    "com.microsoft.QLinearSoftmax": partial(
        quantization.linear_unary, arithmetic.softmax_of_its_opset
    ),
}
OPERATORS.update(_MICROSOFT)
