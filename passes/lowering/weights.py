"""Packs weights as `npu.ProductOp`s hold them."""

import numpy as np
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import Array, require
from ...interpreter.quantized import quantization, weighted_requantization
from .requantization import Constants, fastest_constants, general_constants


def constant_weights(op: tf.WeightedOp) -> Array:
    weights = tf.constant_value(op.weights)
    if weights is None:
        raise VerifyException("its weights must be constant")
    require(not quantization(op.weights).zero_points.any(), "its weights must have zero point 0")
    return weights


def pack(
    op: tf.WeightedOp, runs: Array, block: int, general: bool = False
) -> tuple[Array, npu.Form]:
    """`runs` has the weights of each channel, as runs of bytes that are adjacent in the input."""
    channels = len(runs)
    bias = np.zeros(channels, np.int64) if op.bias is None else tf.constant_value(op.bias)
    if bias is None:
        raise VerifyException("its bias must be constant")
    flat = runs.reshape(channels, -1)
    positive = np.maximum(flat, 0).sum(axis=1, dtype=np.int64)
    negative = np.minimum(flat, 0).sum(axis=1, dtype=np.int64)
    # Kernels multiply stored values, so the input's zero point goes into the bias.
    bias = bias - quantization(op.input).zero_point * (positive + negative)

    requantization = weighted_requantization(op)
    if general:
        constants = general_constants(requantization)
    else:
        least, most = bias - 128 * positive + 127 * negative, bias + 127 * positive - 128 * negative
        constants = fastest_constants(requantization, least, most)

    words = np.pad(runs, ((0, 0), (0, 0), (0, -runs.shape[2] % 4))).reshape(channels, -1, 4)
    parts = [
        _blocks((bias - constants.origins).astype("<i4"), block),
        _blocks(words, block).swapaxes(1, 2),
        *_constant_parts(constants, block),
    ]
    rows = [np.ascontiguousarray(part).view(np.int8).reshape(len(part), -1) for part in parts]
    return np.hstack(rows), constants.form


def _blocks(values: Array, block: int) -> Array:
    """Splits the first axis, and fills the last block with zeros."""
    widths = [(0, -len(values) % block)] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, widths).reshape(-1, block, *values.shape[1:])


def _constant_parts(constants: Constants, block: int) -> list[Array]:
    records = _blocks(constants.records, block)
    if not constants.form.is_line:
        return [records[:, :1] if constants.form is npu.Form.UNIFORM else records]
    lowest = _blocks(constants.lowest.astype(np.int8), block)
    return [records, np.pad(lowest, ((0, 0), (0, 4 - block)))]
