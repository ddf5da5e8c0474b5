"""Lowers the ops that rearrange elements."""

from math import prod

import numpy as np
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import npu, tf
from ...dialects.attributes import Array, require, shape_of
from ...interpreter.movement import blocks_first, nearest_indices
from ...interpreter.quantized_ops import joined_as
from .context import Lowering, byte_for, on_chip, stored_bytes


def _take(lowering: Lowering, x: SSAValue, axis: int, indices: Array) -> SSAValue:
    """As a slice or a repetition, where the indices are one. Those read only what a tile needs."""
    shape, count = shape_of(x), len(indices)
    spans, size = list(map(range, shape)), shape[axis]
    step = int(indices[1] - indices[0]) if count > 1 else 1
    if step > 0 and np.all(np.diff(indices) == step):
        spans[axis] = range(int(indices[0]), int(indices[-1]) + 1, step)
        return lowering.slice(x, spans)
    outer, inner = prod(shape[:axis]), prod(shape[axis + 1 :])
    x = lowering.reshape(x, (outer, size, inner))
    forms = {
        (0, 1, 3): ((outer, size, count // size, inner), np.repeat(range(size), count // size)),
        (0, 2, 3): ((outer, count // size, size, inner), np.tile(range(size), count // size)),
    }
    for axes, (repeated, wanted) in forms.items():
        if np.array_equal(indices, wanted):
            y = lowering.compute(
                npu.CopyOp, x, shape=repeated, axes=axes, starts=[0] * 3, steps=[1] * 3
            )
            break
    else:
        y = lowering.compute(npu.GatherOp, x, lowering.constant(indices.astype("<i4")[:, None]))
    return lowering.reshape(y, (*shape[:axis], count, *shape[axis + 1 :]))


def _take_each(lowering: Lowering, value: SSAValue, indices: list[Array]) -> SSAValue:
    x = lowering.operand(value)
    for axis, own in enumerate(indices):
        x = _take(lowering, x, axis, own)
    return x


def _transpose(op: tf.TransposeOp, lowering: Lowering) -> SSAValue:
    return lowering.transpose(lowering.operand(op.input), op.order or (0,))


def _slice(op: tf.StridedSliceOp, lowering: Lowering) -> SSAValue:
    if all(span.step > 0 for span in op.spans):
        return lowering.slice(lowering.operand(op.input), op.spans or [range(1)])
    return _take_each(lowering, op.input, list(map(np.array, op.spans)))


def _tile(op: tf.TileOp, lowering: Lowering) -> SSAValue:
    pairs = zip(shape_of(op.input), op.multiples.get_values(), strict=True)
    return _take_each(lowering, op.input, [np.tile(range(size), times) for size, times in pairs])


def _mirror_pad(op: tf.MirrorPadOp, lowering: Lowering) -> SSAValue:
    mode = "reflect" if op.symmetric is None else "symmetric"
    pairs = zip(shape_of(op.input), op.widths, strict=True)
    return _take_each(
        lowering, op.input, [np.pad(np.arange(size), pair, mode) for size, pair in pairs]
    )


def _gather(op: tf.GatherV2Op, lowering: Lowering) -> SSAValue:
    if (indices := tf.constant_value(op.indices)) is None:
        raise VerifyException("on the chip its indices must be constant")
    size = shape_of(op.input)[axis := op.axis.value.data]
    require(np.all((-size <= indices) & (indices < size)), f"an index is outside an axis of {size}")
    return _take(
        lowering, lowering.operand(op.input), axis, indices.ravel().astype(np.int64) % size
    )


def _nearest(op: tf.ResizeNearestNeighborOp, lowering: Lowering) -> SSAValue:
    x = _take(lowering, lowering.operand(op.input), 2, nearest_indices(op, 2))
    return _take(lowering, x, 1, nearest_indices(op, 1))


def _concat(op: tf.ConcatV2Op, lowering: Lowering) -> SSAValue:
    def part(value: SSAValue) -> SSAValue:
        x = lowering.operand(value)
        if tf.kind_of(value) != "q":
            return x
        return lowering.look_up(x, on_chip(op.output, joined_as(op, value, stored_bytes(value))))

    return lowering.compute(npu.ConcatOp, list(map(part, op.inputs)), axis=op.axis)


def _depth(op: tf.DepthOp, lowering: Lowering) -> SSAValue:
    is_gathering, block = isinstance(op, tf.SpaceToDepthOp), op.block.value.data
    batch, height, width, depth = shape_of(op.output if is_gathering else op.input)
    middle = (block, width) if is_gathering else (width, block)
    x = lowering.operand(op.input, (batch * height, *middle, depth // block))
    return lowering.transpose(x, (0, 2, 1, 3))


def _space_to_batch(op: tf.SpaceToBatchNDOp, lowering: Lowering) -> SSAValue:
    batch, *rest = shape_of(op.input)
    widths = [(0, 0), *(axis[1:] for axis in op.axes), *[(0, 0)] * (len(rest) - len(op.axes))]
    x = lowering.pad(lowering.operand(op.input), widths, byte_for(op.input))
    pairs = [
        n
        for size, axis in zip(shape_of(op.output)[1:], op.axes, strict=False)
        for n in (size, axis[0])
    ]
    x = lowering.reshape(x, (batch, *pairs, prod(rest[len(op.axes) :])))
    return lowering.transpose(x, blocks_first(len(op.axes)))


def _batch_to_space(op: tf.BatchToSpaceNDOp, lowering: Lowering) -> SSAValue:
    (batch, *wanted), blocks = shape_of(op.output), op.block.get_values()
    sizes, inner = shape_of(op.input)[1 : len(blocks) + 1], prod(wanted[len(blocks) :])
    x = lowering.operand(op.input, (*blocks, batch, *sizes, inner))
    x = lowering.transpose(x, np.argsort(blocks_first(len(blocks))).tolist())
    x = lowering.reshape(x, (batch, *np.multiply(sizes, blocks).tolist(), inner))
    crops = (range(axis[1], axis[1] + size) for axis, size in zip(op.axes, wanted, strict=False))
    return lowering.slice(x, [range(batch), *crops, range(inner)])


RULES = (
    _batch_to_space,
    _concat,
    _depth,
    _gather,
    _mirror_pad,
    _nearest,
    _slice,
    _space_to_batch,
    _tile,
    _transpose,
)
