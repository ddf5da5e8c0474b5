"""Packs weights as `npu.ProductOp`s hold them."""

from dataclasses import dataclass, replace

import numpy as np
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import Array, shape_of
from ...interpreter.fixed_point import Multiplier, RealMultiplier
from ...interpreter.quantized import Requantization, centred, weighted_requantization
from .context import byte_for, signed
from .requantization import Constants, fastest_constants, general_constants


@dataclass(frozen=True)
class Weighted:
    """A layer's numbers, as the chip sees them."""

    weights: Array
    """HWIO, less their zero point. They may need nine bits."""
    bias: Array
    requantization: Requantization
    zero: int
    """Of the input."""

    @staticmethod
    def of(op: tf.WeightedOp) -> "Weighted":
        weights = tf.constant_value(op.weights)
        bias = np.zeros(shape_of(op.weights)[-1]) if op.bias is None else tf.constant_value(op.bias)
        if weights is None or bias is None:
            raise VerifyException("its weights and its bias must be constant")
        weights = centred(op.weights, weights.astype(np.int16)).astype(np.int16)
        return Weighted(
            weights.reshape((1, 1, *weights.shape)[-4:]),
            bias.astype(np.int64),
            signed(weighted_requantization(op), op.output),
            byte_for(op.input),
        )

    @property
    def passes(self) -> int:
        """How many bytes it takes to add up to any of the weights."""
        return max(-(-int(self.weights.max()) // 127), -(int(self.weights.min()) // 128), 1)

    @property
    def has_general_form(self) -> bool:
        return not isinstance(self.requantization.multiplier, RealMultiplier)

    def with_channels(self, weights: Array, channels: Array) -> "Weighted":
        """Other weights, whose output channels are requantised as these old ones are."""
        old = self.requantization.multiplier
        multiplier = Multiplier(old.mantissa[channels], old.exponent[channels])
        return Weighted(
            weights,
            self.bias[channels],
            replace(self.requantization, multiplier=multiplier),
            self.zero,
        )

    def pack(self, runs: Array, block: int, general: bool = False) -> tuple[Array, npu.Form]:
        """
        `runs` has the weights of each channel, as runs of bytes that are adjacent in the input.
        """
        flat = runs.reshape(channels := len(runs), -1)
        positive = np.maximum(flat, 0).sum(axis=1, dtype=np.int64)
        negative = np.minimum(flat, 0).sum(axis=1, dtype=np.int64)
        # Kernels multiply stored values, so the input's zero point goes into the bias.
        bias = self.bias - self.zero * (positive + negative)
        if general:
            constants = general_constants(self.requantization)
        else:
            least, most = (
                bias - 128 * positive + 127 * negative,
                bias + 127 * positive - 128 * negative,
            )
            constants = fastest_constants(self.requantization, least, most)

        passes: list[Array] = []
        for _ in range(self.passes):
            passes.append(np.clip(runs, -128, 127).astype(np.int8))
            runs = runs - passes[-1]
        words = np.pad(np.hstack(passes), ((0, 0), (0, 0), (0, -runs.shape[2] % 4)))
        parts = [
            _blocks((bias - constants.origins).astype("<i4"), block),
            _blocks(words.reshape(channels, -1, 4), block).swapaxes(1, 2),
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
