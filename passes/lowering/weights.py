"""Packs weights as `npu.ProductOp`s hold them."""

from dataclasses import dataclass, replace

import numpy as np
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import Array, shape_of
from ...dialects.npu.regions import ceil_div
from ...interpreter.fixed_point import Multiplier, RealMultiplier
from ...interpreter.quantized import Requantization, centred, weighted_requantization
from .context import byte_for, signed
from .requantization import fastest_constants, general_constants
from .staircase import in_blocks


@dataclass(frozen=True)
class Weighted:
    """A layer's numbers, as the chip sees them."""

    weights: Array
    """HWIO, less their zero point. They may need nine bits."""
    bias: Array
    requantization: Requantization
    zero: int
    """The byte that stands for it in the input."""
    unsigned: bool = False
    """Whether the input's bytes are."""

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
        return max(ceil_div(int(self.weights.max()), 127), -(int(self.weights.min()) // 128), 1)

    @property
    def offset(self) -> int | None:
        """The least to take from all weights, zero included, that leaves bytes."""
        low, high = int(self.weights.min(initial=0)), int(self.weights.max(initial=0))
        return max(high - 127, 0) + min(low + 128, 0) if high - low < 256 else None

    @property
    def has_general_form(self) -> bool:
        return not isinstance(self.requantization.multiplier, RealMultiplier)

    def with_channels(self, weights: Array, channels: Array) -> "Weighted":
        """Other weights, whose output channels are requantised as these old ones are."""
        old = self.requantization.multiplier
        multiplier = Multiplier(old.mantissa[channels], old.exponent[channels])
        requantization = replace(self.requantization, multiplier=multiplier)
        return replace(
            self, weights=weights, bias=self.bias[channels], requantization=requantization
        )

    def pack(self, blocks: Array, block: int, general: bool = False) -> tuple[Array, npu.Form]:
        """Puts each block's bytes of weights between its biases and its constants."""
        flat = self.weights.reshape(-1, len(self.bias))
        positive = np.maximum(flat, 0).sum(axis=0, dtype=np.int64)
        negative = np.minimum(flat, 0).sum(axis=0, dtype=np.int64)
        # Kernels multiply stored values, so the input's zero point goes into the bias.
        low, high = (0, 255) if self.unsigned else (-128, 127)
        bias = self.bias - ((self.zero - low) % 256 + low) * (positive + negative)
        if general:
            constants = general_constants(self.requantization)
        else:
            least = bias + low * positive + high * negative
            most = bias + high * positive + low * negative
            constants = fastest_constants(self.requantization, least, most)
        biases = in_blocks((bias - constants.origins).astype("<i4"), block).view(np.int8)
        parts = biases, blocks.reshape(len(blocks), blocks[0].size), constants.by_blocks(block)
        return np.hstack([part.astype(np.int8) for part in parts]), constants.form


def interleaved(runs: Array, block: int) -> Array:
    """
    From each channel's runs of weights that are adjacent in the input, to axes of blocks, runs,
    words, channels and bytes.
    """
    words = np.pad(runs, ((0, 0), (0, 0), (0, -runs.shape[2] % 4)))
    return in_blocks(words.reshape(*runs.shape[:2], -1, 4), block).transpose(0, 2, 3, 1, 4)


def as_terms(weights: Array, count: int) -> list[Array]:
    """So many arrays that add up to the weights. All but the last are bytes."""
    first = np.clip(weights, -128, 127)
    return [first, *as_terms(weights - first, count - 1)] if count > 1 else [weights]


def in_pieces(blocks: Array, repeats: int) -> Array:
    """Interleaved weights of two terms, in the layout with `npu.Conv2DOp.repeats`."""
    rows: list[bytes] = []
    for block in np.stack(as_terms(blocks, 2), 2).astype(np.int8):
        row, unused = b"", 20 * repeats
        for first, second in block:
            start, head = 0, b""
            for word in [*np.flatnonzero(second.any(axis=(1, 2))).tolist(), len(first)]:
                piece = head + first[start : word + 1].tobytes()
                row += (len(piece) // 16).to_bytes(4, "little") + piece
                start, head = word + 1, second[word : word + 1].tobytes()
                unused -= 20 * bool(head)
            row += bytes(4)
        rows.append(row + unused.to_bytes(4, "little") + bytes(unused))
    return np.frombuffer(b"".join(rows), np.int8).reshape(len(rows), -1)
