"""Lowers an addition: to one line if that has TFLite's bits for all 65,536 pairs, or to tables."""

from itertools import product

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu, tf
from ...dialects.attributes import Array, Shape, ints, shape_of
from ...interpreter.quantized import add_requantization, add_terms, quantization
from .context import BYTES, Lowering
from .requantization import general_constants

_NUDGES = sorted(product(range(-2, 3), repeat=2), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)


def lower_addition(op: tf.AddV2Op, lowering: Lowering) -> SSAValue:
    rank = max(len(shape_of(op.output)), 1)
    lhs, rhs = (lowering.operand(x, ((1,) * rank + shape_of(x))[-rank:]) for x in op.operands)
    tables = [add_terms(op, index, BYTES) for index in (0, 1)]
    requantization = add_requantization(op)
    limits = requantization.low, requantization.high
    results = requantization.apply(tables[0][:, None] + tables[1])
    factors = [quantization(x).scale / quantization(op.output).scale for x in op.operands]
    if terms := _fit_line(results, factors, limits):
        return lowering.compute(npu.AddOp, lhs, rhs, terms=ints(terms), limits=ints(limits))
    record = general_constants(requantization).records[0]
    table = np.concatenate([np.concatenate(tables).astype("<i4").view(np.uint8), record])
    return lowering.compute(npu.TableAddOp, lhs, rhs, lowering.constant(table))


def _fit_line(results: Array, factors: list[float], limits: tuple[int, int]) -> Shape | None:
    finest = int(np.log2(2**31 / (128 * sum(factors) + 1)))
    for shift in range(min(finest, 30), max(finest - 4, 0), -1):
        for nudges in _NUDGES:
            a, b = (round(f * 2**shift) + n for f, n in zip(factors, nudges, strict=True))
            line = a * BYTES[:, None] + b * BYTES
            # A clamped result bounds the offset from one side only.
            missing = (results << shift) - line
            least = int(missing.max(initial=-(2**40), where=results > limits[0]))
            most = int(missing.min(initial=2**40, where=results < limits[1])) + 2**shift - 1
            least, most = (
                max(least, -(2**31) - int(line.min())),
                min(most, 2**31 - 1 - int(line.max())),
            )
            if least <= most:
                return a, b, (least + most) // 2, shift
    return None
