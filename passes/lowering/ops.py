"""The lowering of each `tf` op. It returns bytes with the result's elements, in any shape."""

from functools import singledispatch

from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...interpreter import evaluate_op, quantized
from ...interpreter.meaning import quantize
from .additions import lower_addition
from .context import BYTES, Lowering
from .products import lower_convolution, lower_fully_connected


@singledispatch
def lower(op: Operation, lowering: Lowering) -> SSAValue:
    raise VerifyException(f"the chip has no kernel for {op.name}")


lower.register(lower_addition)
lower.register(lower_fully_connected)


@lower.register
def _(op: tf.ReshapeOp | tf.IdentityOp | tf.BitcastOp, lowering: Lowering) -> SSAValue:
    return lowering.operand(op.input)


@lower.register
def _(op: tf.PadOp, lowering: Lowering) -> SSAValue:
    fill = quantize(op.output, op.value.data).item()
    return lowering.copy(lowering.operand(op.input), op.widths or [(0, 0)], fill)


def _pool(
    op: tf.TFOp, lowering: Lowering, x: SSAValue, pooling: tf.Pooling, activation: tf.ActivationAttr
) -> SSAValue:
    type, window = quantized.quantization(op.output), pooling.window
    padding = window.padding
    if pooling.kind == "avg_counting":
        x, padding = lowering.pad(x, window.pad_widths, type.zero_point), (0, 0, 0, 0)
    return lowering.compute(
        npu.MaxPoolOp if pooling.kind == "max" else npu.AvgPoolOp,
        x,
        ksize=window.size,
        strides=window.strides,
        padding=padding,
        limits=quantized.activation_limits(activation.data, type),
    )


@lower.register
def _(op: tf.PoolOp, lowering: Lowering) -> SSAValue:
    return _pool(op, lowering, lowering.operand(op.input), op.pooling, op.activation)


@lower.register
def _(op: tf.ConvolutionOp, lowering: Lowering) -> SSAValue:
    y = lower_convolution(op, lowering)
    return _pool(op, lowering, y, op.pool.data, op.last_activation) if op.pool else y


@lower.register
def _(op: tf.PointwiseOp | tf.QuantizeOp, lowering: Lowering) -> SSAValue:
    table = evaluate_op(op, [BYTES]).ravel()
    return lowering.compute(npu.LookUpOp, lowering.operand(op.input), lowering.constant(table))


@lower.register
def _(op: tf.SoftmaxOp, lowering: Lowering) -> SSAValue:
    table = quantized.softmax_exponentials(op).astype("<i4")
    return lowering.compute(npu.SoftmaxOp, lowering.operand(op.input), lowering.constant(table))


def has_kernel(kind: type[Operation]) -> bool:
    return lower.dispatch(kind) is not lower.dispatch(Operation)
