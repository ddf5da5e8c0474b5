"""Runs `tf` functions in NumPy: quantised ones with tflite-micro's bits, float ones in float."""

from collections.abc import Iterator, Sequence

import numpy as np
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue

from ..dialects.attributes import Array, element_of
from ..dialects.network import returned
from ..dialects.quant import storage_dtype
from .ops import evaluate


def evaluate_op(op: Operation, operands: Sequence[Array]) -> Array:
    """The result of one op. All arrays have the storage type of their tensor."""
    wide = [x.astype(np.int64) if x.dtype.kind in "iu" else x for x in operands]
    return np.asarray(evaluate(op, *wide)).astype(storage_dtype(element_of(op.results[0])))


def trace(function: FuncOp, inputs: Sequence[Array]) -> Iterator[tuple[SSAValue, Array]]:
    """Every value of the function in order, its arguments included."""
    values: dict[SSAValue, Array] = dict(zip(function.args, inputs, strict=True))
    yield from values.copy().items()
    for op in function.body.ops:
        if not isinstance(op, ReturnOp):
            result = evaluate_op(op, [values[operand] for operand in op.operands])
            values[op.results[0]] = result
            yield op.results[0], result


def run(function: FuncOp, inputs: Sequence[Array]) -> list[Array]:
    outputs = returned(function)
    values = dict(trace(function, inputs))
    return [values[output] for output in outputs]
