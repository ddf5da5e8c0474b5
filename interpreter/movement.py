"""What the ops compute that only move elements, and those that convert them."""

from math import prod

import numpy as np

from ..dialects import tf
from ..dialects.attributes import Array, array, require, shape_of
from .meaning import evaluate, evaluate_quantized, quantize


@evaluate_quantized.register
def _(op: tf.MovementOp | tf.ConstOp | tf.BitcastOp, *operands: Array) -> Array:
    return evaluate(op, *operands)


@evaluate.register
def _(op: tf.ConstOp) -> Array:
    return array(op.value)


@evaluate.register
def _(op: tf.IdentityOp | tf.ConversionOp, x: Array) -> Array:
    return x


@evaluate.register
def _(op: tf.ReshapeOp, x: Array, _shape: Array) -> Array:
    return x.reshape(shape_of(op.output))


@evaluate.register
def _(op: tf.TransposeOp, x: Array, _perm: Array) -> Array:
    return x.transpose(op.order)


@evaluate.register
def _(op: tf.PadOp, x: Array, paddings: Array) -> Array:
    fill = quantize(op.output, op.value.data).item()
    return np.pad(x, paddings, constant_values=fill) if x.ndim else x


@evaluate.register
def _(op: tf.MirrorPadOp, x: Array, paddings: Array) -> Array:
    return np.pad(x, paddings, "reflect" if op.symmetric is None else "symmetric") if x.ndim else x


@evaluate.register
def _(op: tf.ConcatV2Op, *inputs: Array) -> Array:
    return np.concatenate(inputs, op.axis.value.data)


@evaluate.register
def _(op: tf.StridedSliceOp, x: Array) -> Array:
    spans = (span or range(0) for span in op.spans)
    return x[tuple(slice(s.start, s.stop if s.stop >= 0 else None, s.step) for s in spans)]


@evaluate.register
def _(op: tf.GatherV2Op, x: Array, indices: Array) -> Array:
    size = x.shape[op.axis.value.data]
    require(np.all((-size <= indices) & (indices < size)), f"an index is outside an axis of {size}")
    return np.take(x, indices.astype(np.int64), op.axis.value.data)


@evaluate.register
def _(op: tf.TileOp, x: Array) -> Array:
    return np.tile(x, op.multiples.get_values())


@evaluate.register
def _(op: tf.SpaceToDepthOp, x: Array) -> Array:
    (batch, height, width, _), n = (shape := shape_of(op.output)), op.block.value.data
    return x.reshape(batch, height, n, width, -1).swapaxes(2, 3).reshape(shape)


@evaluate.register
def _(op: tf.DepthToSpaceOp, x: Array) -> Array:
    blocks = x.reshape(*x.shape[:3], op.block.value.data, -1)
    return blocks.swapaxes(2, 3).reshape(shape_of(op.output))


def blocks_first(rank: int) -> list[int]:
    """From [batch, size, block, size, block, ..., rest] to [blocks, batch, sizes, rest]."""
    return [*range(2, 2 * rank + 1, 2), 0, *range(1, 2 * rank + 2, 2)]


@evaluate.register
def _(op: tf.SpaceToBatchNDOp, x: Array) -> Array:
    shape, rank = shape_of(op.output), len(op.axes)
    widths = [(0, 0), *(axis[1:] for axis in op.axes), *[(0, 0)] * (x.ndim - rank - 1)]
    padded = np.pad(x, widths, constant_values=quantize(op.output, 0).item())
    pairs = [n for size, axis in zip(shape[1:], op.axes, strict=False) for n in (size, axis[0])]
    split = padded.reshape(len(x), *pairs, prod(shape[rank + 1 :]))
    return split.transpose(blocks_first(rank)).reshape(shape)


@evaluate.register
def _(op: tf.BatchToSpaceNDOp, x: Array) -> Array:
    shape, blocks = shape_of(op.output), op.block.get_values()
    sizes, rest = x.shape[1 : len(blocks) + 1], x.shape[len(blocks) + 1 :]
    split = x.reshape(*blocks, shape[0], *sizes, prod(rest))
    joined = split.transpose(np.argsort(blocks_first(len(blocks))))
    joined = joined.reshape(shape[0], *np.multiply(sizes, blocks), *rest)
    crops = (slice(axis[1], axis[1] + n) for axis, n in zip(op.axes, shape[1:], strict=False))
    return joined[:, *crops]


def sample_positions(op: tf.ResizeOp, axis: int) -> Array:
    """Where the result's pixels lie in the input. With half-pixel centres, 0 is its edge."""
    before, after = shape_of(op.input)[axis], shape_of(op.output)[axis]
    aligned = op.align_corners is not None and after > 1
    scale = np.float32(before - aligned) / np.float32(after - aligned)
    return (np.arange(after, dtype=np.float32) + 0.5 * (op.half_pixel_centers is not None)) * scale


def nearest_indices(op: tf.ResizeOp, axis: int) -> Array:
    positions = sample_positions(op, axis).astype(np.float64) + 0.5 * (op.align_corners is not None)
    return np.minimum(positions.astype(np.int64), shape_of(op.input)[axis] - 1)


@evaluate.register
def _(op: tf.ResizeNearestNeighborOp, x: Array) -> Array:
    return x[:, nearest_indices(op, 1)][:, :, nearest_indices(op, 2)]
