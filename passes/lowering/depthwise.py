"""Lowers the depthwise convolutions that have a kernel of their own."""

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import npu
from ...dialects.attributes import Array, shape_of
from ...dialects.windows import Window
from .context import Lowering
from .weights import Weighted, as_terms, interleaved


def lower_depthwise(
    layer: Weighted, lowering: Lowering, input: SSAValue, window: Window
) -> SSAValue | None:
    """None for what is faster as a grouped convolution."""
    if (
        layer.weights.shape == (3, 3, 1, shape_of(input)[3])
        and layer.offset is not None
        and window.dilations == (1, 1)
        and min(window.strides) <= 2
        and max(window.padding[2:]) < 3
    ):
        return _three_by_three(layer, lowering, input, window)
    return None


def _three_by_three(
    layer: Weighted, lowering: Lowering, input: SSAValue, window: Window
) -> SSAValue:
    """Along rows, one kernel serves any number of them. Only slim images go down columns."""
    _, height, width, _ = window.output_shape(shape_of(input), 1)
    across = window.strides[0] > 2 or (window.strides[1] <= 2 and width >= min(height, 3))
    lines = layer.weights[:, :, 0].transpose((2, 1, 0) if across else (2, 0, 1)).copy()
    doubled = _with_doubled_tap(lines) if layer.passes == 2 else None
    offset = layer.offset or 0 if doubled is None else 0
    for lane, taps in enumerate(npu.DepthwiseOp.TAPS):
        lines[lane::2] = lines[lane::2, :, taps] - offset
    packed, form = layer.pack(interleaved(lines if doubled is None else doubled, 2), 2)
    # Padded rows leave a producer's pixels adjacent, as padded columns would not.
    return lowering.compute(
        npu.DepthwiseOp,
        lowering.pad(input, [(0, 0), window.padding[:2], (0, 0), (0, 0)], layer.zero),
        lowering.constant(packed),
        strides=window.strides,
        padding=window.padding[2:],
        value=layer.zero,
        across=across,
        offset=offset,
        doubles=doubled is not None,
        form=npu.FormAttr(form),
    )


def _with_doubled_tap(lines: Array) -> Array | None:
    """Each channel's four words, unless one has wide weights at more than one tap of its lines."""
    first, second = as_terms(lines, 2)
    wide = np.any(second, axis=1)
    if wide.sum(axis=1).max() > 1:
        return None
    taps = np.column_stack([np.tile(range(3), (len(lines), 1)), wide.argmax(axis=1)])
    orders = np.take(npu.DepthwiseOp.BYTES, taps) + np.arange(len(lines))[:, None] % 2
    return np.hstack([np.dstack([first, second.sum(axis=2)]), orders[:, None]])
