"""The lowering of each `tf` op. It returns bytes with the result's elements, in any shape."""

from functools import singledispatch

from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import ints
from ...interpreter import evaluate_op, quantized
from ...interpreter.meaning import quantize
from .additions import lower_addition
from .context import BYTES, Lowering
from .products import lower_convolution, lower_fully_connected


@singledispatch
def lower(op: Operation, lowering: Lowering) -> SSAValue:
    raise VerifyException(f"the chip has no kernel for {op.name}")


lower.register(lower_addition)
lower.register(lower_convolution)
lower.register(lower_fully_connected)


@lower.register
def _(op: tf.ReshapeOp | tf.IdentityOp, lowering: Lowering) -> SSAValue:
    return lowering.operand(op.input)


@lower.register
def _(op: tf.PadOp, lowering: Lowering) -> SSAValue:
    fill = quantize(op.output, op.value.value.data).item()
    return lowering.copy(lowering.operand(op.input), op.widths or [(0, 0)], fill)


@lower.register
def _(op: tf.PoolOp, lowering: Lowering) -> SSAValue:
    limits = quantized.activation_limits(op.activation.data, quantized.quantization(op.output))
    input, padding = lowering.operand(op.input), op.padding
    if isinstance(op, tf.AvgPoolOp) and op.count_padding is not None:
        zero = quantized.quantization(op.input).zero_point
        input, padding = lowering.pad(input, op.window.pad_widths, zero), ints((0, 0, 0, 0))
    return lowering.compute(
        npu.AvgPoolOp if isinstance(op, tf.AvgPoolOp) else npu.MaxPoolOp,
        input,
        ksize=op.ksize,
        strides=op.strides,
        padding=padding,
        limits=ints(limits),
    )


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
