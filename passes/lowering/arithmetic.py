"""Lowers ops on two activations."""

from itertools import product

import numpy as np
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import Array, Shape, shape_of
from ...interpreter import evaluate_op, quantized
from ...interpreter.fixed_point import wrap
from ...interpreter.meaning import dequantize, quantize
from ...interpreter.quantized import Requantization, quantization
from .context import BYTES, Lowering, byte_for, on_chip, shift_of, signed, stored_bytes
from .requantization import fastest_constants, general_constants

_NUDGES = sorted(product(range(-2, 3), repeat=2), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)
_SWEEPS = 40


def _operands(op: tf.TFOp, lowering: Lowering) -> list[SSAValue]:
    return [lowering.in_rank(value, len(shape_of(op.output))) for value in op.operands]


def requantized(
    kind: type[npu.RequantizedOp],
    lowering: Lowering,
    operands: list[SSAValue],
    requantization: Requantization,
    reach: int,
    offset: int = 0,
    zero_points: list[int] | None = None,
) -> SSAValue:
    """With `offset` added, the sums lie within `reach` of zero."""
    constants = fastest_constants(requantization, np.array([-reach]), np.array([reach]))
    table = constants.by_blocks(1)[0]
    if constants.form.has_lowest:
        table[-4:] = table[-4]
    offset -= int(constants.origins[0])
    extra = {"zero_points": zero_points} if zero_points else {}
    return lowering.compute(
        kind,
        *operands,
        lowering.constant(table),
        offset=offset,
        form=npu.FormAttr(constants.form),
        **extra,
    )


def lower_with_constant(op: tf.BinaryOp, lowering: Lowering) -> SSAValue:
    """Any op with a constant that varies only by channel is a table for each channel."""
    for index, value in enumerate(op.operands):
        constant = tf.constant_value(op.operands[1 - index])
        if constant is None or shape_of(value) != shape_of(op.output):
            continue
        if constant.size in (1, *constant.shape[-1:]):
            operands = [stored_bytes(value), constant.reshape(-1, 1)][:: 1 - 2 * index]
            tables = on_chip(op.output, evaluate_op(op, operands)).reshape(-1, 256)
            return lowering.look_up(
                lowering.operand(value), tables[0] if np.all(tables == tables[0]) else tables
            )
    raise VerifyException(f"the chip has {op.name} only with a constant for each channel")


def _has_scalar(op: tf.BinaryOp) -> bool:
    return any(
        c is not None and c.shape in ((), (1,)) and shape_of(x) == shape_of(op.output)
        for x, c in zip(op.operands, map(tf.constant_value, op.operands[::-1]), strict=True)
    )


def lower_addition(
    op: tf.AddV2Op | tf.SubOp | tf.SquaredDifferenceOp, lowering: Lowering
) -> SSAValue:
    """To one line if that has TFLite's bits for all 65,536 pairs, and to tables if not."""
    if _has_scalar(op):
        return lower_with_constant(op, lowering)
    operands, squares = _operands(op, lowering), isinstance(op, tf.SquaredDifferenceOp)
    tables = [quantized.add_terms(op, i, BYTES + shift_of(x)) for i, x in enumerate(op.operands)]
    requantization = signed(quantized.add_requantization(op), op.output)
    terms = None
    if not squares:
        limits = requantization.low, requantization.high
        lhs, rhs = (quantization(x).scale / quantization(op.output).scale for x in op.operands)
        results = requantization.apply(tables[0][:, None] + tables[1])
        if terms := _fit_line(results, [lhs, -rhs if isinstance(op, tf.SubOp) else rhs], limits):
            return lowering.compute(npu.AddOp, *operands, terms=terms, limits=limits)
        tables, terms = _fit_tables(results, tables, requantization) or (tables, None)
    record = general_constants(requantization).records[0]
    table = np.concatenate([np.concatenate(tables).astype("<i4").view(np.uint8), record])
    return lowering.compute(
        npu.TableAddOp, *operands, lowering.constant(table), squares=squares, terms=terms
    )


def lower_multiplication(op: tf.MulOp, lowering: Lowering) -> SSAValue:
    if _has_scalar(op):
        return lower_with_constant(op, lowering)
    requantization = signed(quantized.product_requantization(op), op.output)
    zero_points = list(map(byte_for, op.operands))
    return requantized(
        npu.MulOp, lowering, _operands(op, lowering), requantization, 255**2, 0, zero_points
    )


def lower_matmul(op: tf.MatMulOp, lowering: Lowering) -> SSAValue:
    """The rows of both operands are padded to whole words, with zeros."""
    (lhs, rhs), rank, depth = (
        _operands(op, lowering),
        len(shape_of(op.output)),
        shape_of(op.lhs)[-1],
    )
    rhs = lowering.transpose(rhs, (*range(rank - 2), rank - 1, rank - 2))
    zero_points, widths = (
        list(map(byte_for, op.operands)),
        [*[(0, 0)] * (rank - 1), (0, -depth % 4)],
    )
    rows = [lowering.pad(x, widths, zero) for x, zero in zip((lhs, rhs), zero_points, strict=True)]
    requantization = signed(quantized.product_requantization(op), op.output)
    return requantized(npu.DotOp, lowering, rows, requantization, depth * 255**2, 0, zero_points)


def rescaled(lowering: Lowering, x: SSAValue, before: SSAValue, after: SSAValue) -> SSAValue:
    """Bytes in the scale of one `tf` value, rounded to that of another."""
    if tf.kind_of(after) != "q":
        return x
    return lowering.look_up(
        x, on_chip(after, quantize(after, dequantize(before, stored_bytes(before)))).ravel()
    )


def lower_extreme(
    op: tf.MaximumOp | tf.MinimumOp | tf.LogicalAndOp | tf.LogicalOrOp, lowering: Lowering
) -> SSAValue:
    pairs = zip(_operands(op, lowering), op.operands, strict=True)
    operands = [rescaled(lowering, x, value, op.output) for x, value in pairs]
    return lowering.compute(
        npu.ExtremeOp, *operands, lower=isinstance(op, tf.MinimumOp | tf.LogicalAndOp)
    )


def _fit_line(results: Array, factors: list[float], limits: tuple[int, int]) -> Shape | None:
    finest = int(np.log2(2**31 / (128 * sum(map(abs, factors)) + 1)))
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


def _fit_tables(
    results: Array, words: list[Array], exact: Requantization
) -> tuple[list[Array], Shape] | None:
    """
    Each result bounds the sum of two words. From the scaled words, each side in turn moves just
    enough to meet the other's bounds, which ends if there is any solution.
    """
    real = float(np.ldexp(exact.multiplier.mantissa, exact.multiplier.exponent - 31))
    shift = int(np.log2(2**31 / (sum(np.abs(x).max() for x in words) * real + 260)))
    levels, scaled = results - exact.zero_point, np.ldexp(np.stack(words) * real, shift)
    scaled = scaled.round().astype(np.int64)
    for jump in (0, 1 << shift >> int(exact.multiplier.right)) if shift > 0 else ():
        half = 1 << shift - 1
        least = np.where(
            results > exact.low, (levels << shift) - half + jump * (levels <= 0), -(2**40)
        )
        most = np.where(
            results < exact.high, (levels << shift) + half - 1 + jump * (levels < 0), 2**40
        )
        lhs, guess = scaled[0], scaled[1] + half
        for _ in range(_SWEEPS):
            rhs = np.minimum(guess, (most - lhs[:, None]).min(axis=0))
            lhs, old = np.maximum(lhs, (least - rhs).max(axis=1)), lhs
            if np.array_equal(lhs, old):
                sums, offset = lhs[:, None] + rhs, (exact.zero_point << shift) + half
                sums += offset - jump * (sums < 0)
                if np.array_equal(np.clip(wrap(sums) >> shift, exact.low, exact.high), results):
                    return [lhs, rhs], (jump, offset, shift, exact.low, exact.high)
                break
    return None


RULES = lower_addition, lower_extreme, lower_matmul, lower_multiplication, lower_with_constant
