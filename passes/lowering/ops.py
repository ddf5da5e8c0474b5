"""The lowering of each `tf` op. It returns bytes with the result's elements, in any shape."""

from functools import singledispatch
from math import prod

from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import element_of, shape_of
from ...dialects.quant import storage_dtype
from ...interpreter import evaluate_op, quantized
from . import arithmetic, movement
from .context import BYTES, Lowering, byte_for, on_chip, shift_of, signed, stored_bytes
from .products import lower_convolution, lower_fully_connected, lower_transposed_convolution
from .recurrent import lower_lstm
from .resize import lower_bilinear


@singledispatch
def lower(op: Operation, lowering: Lowering) -> SSAValue:
    raise VerifyException(f"the chip has no kernel for {op.name}")


for _rule in (
    *arithmetic.RULES,
    *movement.RULES,
    lower_bilinear,
    lower_fully_connected,
    lower_lstm,
    lower_transposed_convolution,
):
    lower.register(_rule)


@lower.register
def _(op: tf.ReshapeOp | tf.IdentityOp | tf.BitcastOp, lowering: Lowering) -> SSAValue:
    return lowering.operand(op.input)


@lower.register
def _(op: tf.PadOp, lowering: Lowering) -> SSAValue:
    fill = byte_for(op.output, op.value.data)
    return lowering.copy(lowering.operand(op.input), op.widths or [(0, 0)], fill)


def _pool(
    op: tf.TFOp, lowering: Lowering, x: SSAValue, pooling: tf.Pooling, activation: tf.ActivationAttr
) -> SSAValue:
    type, window = quantized.quantization(op.output), pooling.window
    padding = window.padding
    if pooling.kind == "avg_counting":
        x, padding = lowering.pad(x, window.pad_widths, byte_for(op.output)), (0, 0, 0, 0)
    shift = shift_of(op.output)
    limits = [limit - shift for limit in quantized.activation_limits(activation.data, type)]
    properties = {
        "ksize": window.size,
        "strides": window.strides,
        "padding": padding,
        "limits": limits,
    }
    if pooling.kind == "max":
        return lowering.compute(npu.MaxPoolOp, x, **properties)
    return lowering.compute(npu.AvgPoolOp, x, unsigned=bool(shift), **properties)


@lower.register
def _(op: tf.PoolOp, lowering: Lowering) -> SSAValue:
    return _pool(op, lowering, lowering.operand(op.input), op.pooling, op.activation)


@lower.register
def _(op: tf.ConvolutionOp, lowering: Lowering) -> SSAValue:
    y = lower_convolution(op, lowering)
    return _pool(op, lowering, y, op.pool.data, op.last_activation) if op.pool else y


@lower.register
def _(op: tf.PointwiseOp | tf.QuantizeOp | tf.CastOp, lowering: Lowering) -> SSAValue:
    x = lowering.operand(op.input)
    return lowering.look_up(
        x, on_chip(op.output, evaluate_op(op, [stored_bytes(op.input)])).ravel()
    )


def _along_middle(op: tf.ReductionOp, lowering: Lowering) -> SSAValue:
    """The input with all reduced axes in the middle one of three."""
    shape, reduced = shape_of(op.input) or (1,), op.reduced
    before = list(range(reduced[0])) if reduced else []
    after = [axis for axis in range(len(before), len(shape)) if axis not in reduced]
    x = lowering.transpose(lowering.operand(op.input), [*before, *reduced, *after])
    return lowering.reshape(
        x, [prod(shape[axis] for axis in part) for part in (before, reduced, after)]
    )


@lower.register
def _(op: tf.MeanOp | tf.SumOp, lowering: Lowering) -> SSAValue:
    x, requantization = _along_middle(op, lowering), quantized.reduction_requantization(op)
    count, requantization = shape_of(x)[1], signed(requantization, op.output)
    offset = -count * byte_for(op.input)
    return arithmetic.requantized(npu.SumOp, lowering, [x], requantization, 255 * count, offset)


@lower.register
def _(op: tf.MaxOp | tf.MinOp | tf.AnyOp | tf.AllOp | tf.ArgOp, lowering: Lowering) -> SSAValue:
    """A minimum is a maximum between two inversions."""
    order = ~BYTES if isinstance(op, tf.MinOp | tf.AllOp | tf.ArgMinOp) else BYTES
    x = lowering.look_up(_along_middle(op, lowering), order)
    if isinstance(op, tf.ArgOp):
        return lowering.compute(
            npu.ArgMaxOp, x, width=storage_dtype(element_of(op.output)).itemsize
        )
    outer, count, inner = shape_of(x)
    window = {"ksize": (1, count), "strides": (1, 1), "limits": (-128, 127)}
    y = lowering.compute(npu.MaxPoolOp, lowering.reshape(x, (outer, 1, count, inner)), **window)
    return arithmetic.rescaled(lowering, lowering.look_up(y, order), op.input, op.output)


@lower.register
def _(op: tf.SoftmaxOp, lowering: Lowering) -> SSAValue:
    table = quantized.softmax_exponentials(op).astype("<i4")
    return lowering.compute(npu.SoftmaxOp, lowering.operand(op.input), lowering.constant(table))


def has_kernel(kind: type[Operation]) -> bool:
    return lower.dispatch(kind) is not lower.dispatch(Operation)
