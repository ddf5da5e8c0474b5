"""Lowers a matrix times one vector. Transfers bound its time."""

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.npu.regions import ceil_div
from .context import Lowering
from .weights import Weighted, interleaved

_LONGEST = 1024
"""Past this, L1 holds too few whole blocks to keep the cores busy."""
_PIECES = range(512, 127, -4)
"""The lengths that a longer vector may be cut to."""


def lower_vector(layer: Weighted, lowering: Lowering, input: SSAValue) -> SSAValue:
    """It takes the form that most layers can share a kernel for."""
    (depth, channels), offset = layer.weights.shape[2:], layer.offset or 0
    if depth > _LONGEST:
        return _in_pieces(layer, lowering, input)
    blocks = interleaved(layer.weights[0, 0].T[:, None], 4) - offset
    packed, form = layer.pack(blocks, 4, general=layer.has_general_form)
    header = np.array([ceil_div(depth, 4), *[offset] * bool(offset)], "<i4").view(np.int8)
    return lowering.compute(
        npu.MatVecOp,
        input,
        lowering.constant(np.hstack([np.tile(header, (len(packed), 1)), packed])),
        channels=channels,
        offset=bool(offset),
        form=npu.FormAttr(form),
    )


def _in_pieces(layer: Weighted, lowering: Lowering, input: SSAValue) -> SSAValue:
    (depth, channels), offset = layer.weights.shape[2:], layer.offset or 0
    # Pieces that don't come out even cost a padded copy of the vector.
    length = next((n for n in _PIECES if depth % n == 0), _PIECES[0])
    count, spare = ceil_div(depth, length), -depth % length
    input = lowering.pad(lowering.reshape(input, (depth,)), [(0, spare)], 0)
    runs = np.pad(layer.weights[0, 0].T, ((0, 0), (0, spare))).reshape(channels, count, length)
    blocks = (
        (interleaved(runs, 4) - offset)
        .astype(np.int8)
        .swapaxes(0, 1)
        .reshape(count, -1, 4 * length)
    )
    weights = lowering.constant(np.pad(blocks, ((0, 0), (0, 0), (0, 4))))
    pieces = lowering.reshape(input, (count, length))
    sums = lowering.compute(npu.PartialSumsOp, pieces, weights, offset=offset)
    packed, form = layer.pack(blocks[0, :, :0], 4, general=layer.has_general_form)
    return lowering.compute(
        npu.TotalOp, sums, lowering.constant(packed), channels=channels, form=npu.FormAttr(form)
    )
