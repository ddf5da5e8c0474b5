"""Lowers bilinear resizing."""

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu, tf
from ...dialects.attributes import Array, Shape, shape_of
from ...interpreter.layers import neighbours
from ...interpreter.quantized import is_legacy
from ...interpreter.quantized_ops import fixed_neighbours
from .context import Lowering


def lower_bilinear(op: tf.ResizeBilinearOp, lowering: Lowering) -> SSAValue:
    """For uint8 it is defined in float. Integers do as well where no step has to round."""
    axes = [(neighbours if is_legacy(op) else fixed_neighbours)(op, axis) for axis in (1, 2)]
    shares = [second[1] * (1024 if is_legacy(op) else 1) for _, second in axes]
    floats = is_legacy(op) and not _is_exact_in_float(shares)
    indices = [
        np.clip([index for index, _ in pair], 0, size - 1)
        for pair, size in zip(axes, shape_of(op.input)[1:], strict=False)
    ]
    slope, origins = _slope(*indices[0])
    indices[0] -= origins
    tables: list[SSAValue] = []
    for own, pair, share in zip(indices, axes, shares, strict=True):
        words = [part.astype("<f4").view("<i4") for _, part in pair] if floats else [share]
        tables.append(lowering.constant(np.column_stack([*own, *words]).astype("<i4")))
    x = lowering.operand(op.input)
    return lowering.compute(
        npu.BilinearOp, x, *tables, slope=slope, unsigned=is_legacy(op), floats=floats
    )


def _is_exact_in_float(shares: list[Array]) -> bool:
    """A float32 holds a sum of up to ten whole bits, and fourteen of the shares' fractions."""
    if any(np.any(share % 1) for share in shares):
        return False
    units = (int(np.gcd.reduce([1024, *share.astype(int)])) for share in shares)
    return sum(11 - unit.bit_length() for unit in units) <= 14


def _slope(lower: Array, upper: Array) -> tuple[Shape, Array]:
    """A line just below the rows that each result reads, and the first row that it gives each."""
    parts, places = npu.BilinearOp.PARTS, np.arange(len(lower))

    def fit(step: int) -> tuple[Shape, Array]:
        first = int(((lower + 1) * parts - 1 - places * step).min())
        starts = (first + places * step) // parts
        return (step, first, int((upper - starts).max()) + 1), np.maximum(starts, 0)

    # The rows are rounded, so the true step lies within a row's worth of theirs.
    rises = int(lower[-1] - lower[0]) + np.linspace(-1, 1, 33)
    steps = np.maximum(rises * parts // max(len(lower) - 1, 1), 1).astype(int).tolist()
    return min(map(fit, steps), key=lambda found: found[0][2])
