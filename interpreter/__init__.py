"""Runs `tf` functions in NumPy: quantised ones with tflite-micro's bits, float ones in float."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, element_of, node_name, shape_of
from ..dialects.network import blame, returned
from ..dialects.quant import storage_dtype
from . import arithmetic, layers, movement, quantized_ops, recurrent
from .meaning import evaluate, evaluate_quantized

_MEANINGS = arithmetic, layers, movement, quantized_ops, recurrent
"""Importing these registers their ops."""

_FOLD_LIMIT = 2**16


def evaluate_op(op: Operation, operands: Sequence[Array]) -> Array:
    """The result of one op. All arrays have the storage type of their tensor."""
    wide = [x.astype(np.int64) if x.dtype.kind in "iu" and x.itemsize < 8 else x for x in operands]
    is_quantized = "q" in map(tf.kind_of, (*op.operands, *op.results))
    # Infinities and NaN are results like any other.
    with np.errstate(all="ignore"):
        result = (evaluate_quantized if is_quantized else evaluate)(op, *wide)
        return np.asarray(result).astype(storage_dtype(element_of(op.results[0])))


def fold(op: tf.TFOp) -> tf.ConstOp | None:
    """
    The constant that an op on constants gives, unless that is large and larger than they are.
    Quantised weights stay as they are, so that their scales aren't lost.
    """
    operands = [x for x in map(tf.constant_value, op.operands) if x is not None]
    if not operands or len(operands) < len(op.operands) or isinstance(op, tf.DequantizeOp):
        return None
    if prod(shape_of(op.output)) > max(_FOLD_LIMIT, sum(x.size for x in operands)):
        return None
    constant = tf.ConstOp.of(evaluate_op(op, operands), element_of(op.output))
    constant.location = op.location
    return constant


def trace(function: FuncOp, inputs: Sequence[Array]) -> Iterator[tuple[SSAValue, Array]]:
    """Every value of the function in order, its arguments included."""
    values: dict[SSAValue, Array] = dict(zip(function.args, inputs, strict=True))
    yield from values.copy().items()
    for op in function.body.ops:
        if not isinstance(op, ReturnOp):
            with blame(f"node {node_name(op)!r}"):
                result = evaluate_op(op, [values[operand] for operand in op.operands])
            values[op.results[0]] = result
            yield op.results[0], result


def run(function: FuncOp, inputs: Sequence[Array]) -> list[Array]:
    outputs = returned(function)
    values = dict(trace(function, inputs))
    return [values[output] for output in outputs]
