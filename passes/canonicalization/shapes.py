"""Rules that shorten chains of reshapes, slices, concats and reductions."""

from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import element_of, shape_of
from ...interpreter.builder import TFBuilder
from .matching import is_float, keeps_type, producer, sole_producer
from .rule import Rule


def _joins_as_stored(op: tf.ConcatV2Op) -> bool:
    return all(element_of(x) == element_of(op.output) for x in op.inputs)


class MergeReshapes(Rule):
    """A chain of reshapes, squeezes and expansions becomes one reshape."""

    def rewrite(self, op: tf.ReshapeOp, b: TFBuilder) -> SSAValue | None:
        inner = producer(op.input, tf.ReshapeOp)
        if inner is None or not keeps_type(inner):
            return None
        return b.rebuild(op, inner.input, b.indices(shape_of(op.output)))


class MergeSlices(Rule):
    """A slice of a slice becomes one."""

    def rewrite(self, op: tf.StridedSliceOp, b: TFBuilder) -> SSAValue | None:
        inner = producer(op.input, tf.StridedSliceOp)
        if inner is None or not keeps_type(inner) or not keeps_type(op) or not all(op.spans):
            return None
        spans = zip(inner.spans, op.spans, strict=True)
        return b.slice(
            inner.input, [first[second[0] :: second.step][: len(second)] for first, second in spans]
        )


class SliceOfConcat(Rule):
    """A slice that lies within one input of a concat becomes a slice of that input."""

    def rewrite(self, op: tf.StridedSliceOp, b: TFBuilder) -> SSAValue | None:
        concat = producer(op.input, tf.ConcatV2Op)
        if (
            concat is None
            or not _joins_as_stored(concat)
            or not keeps_type(op)
            or not all(op.spans)
        ):
            return None
        spans, axis = op.spans, concat.axis.value.data
        for x in concat.inputs:
            span, size = spans[axis], shape_of(x)[axis]
            if 0 <= span[0] < size and 0 <= span[-1] < size:
                return b.slice(x, spans)
            spans[axis] = range(span.start - size, span.stop - size, span.step)
        return None


class ConcatOfSlices(Rule):
    """A concat of a tensor's adjacent slices, in their order, becomes one slice of it."""

    def rewrite(self, op: tf.ConcatV2Op, b: TFBuilder) -> SSAValue | None:
        slices = [s for x in op.inputs if (s := producer(x, tf.StridedSliceOp)) and keeps_type(s)]
        if len(slices) < len(op.inputs) or not _joins_as_stored(op) or not all(slices[0].spans):
            return None
        spans, axis = slices[0].spans, op.axis.value.data
        start = end = spans[axis].start
        for part in slices:
            spans[axis] = range(end, end := end + shape_of(part.output)[axis])
            if part.input is not slices[0].input or part.spans != spans:
                return None
        spans[axis] = range(start, end)
        return b.slice(slices[0].input, spans)


class MergeConcats(Rule):
    """A concat takes the inputs of concats along the same axis, up to 64 in all."""

    def rewrite(self, op: tf.ConcatV2Op, b: TFBuilder) -> SSAValue | None:
        inputs: list[SSAValue] = []
        for x in op.inputs:
            inner = sole_producer(x, tf.ConcatV2Op)
            inputs += (
                inner.inputs if inner and inner.axis == op.axis and _joins_as_stored(inner) else [x]
            )
        return b.rebuild(op, inputs) if len(op.inputs) < len(inputs) <= 64 else None


class ReshapeToKeepDims(Rule):
    """A reshape that puts back the axes of a reduction becomes its `keep_dims`."""

    def rewrite(self, op: tf.ReshapeOp, b: TFBuilder) -> SSAValue | None:
        reduction = sole_producer(op.input, tf.ReductionOp)
        if reduction is None or reduction.keep_dims is not None or not keeps_type(op):
            return None
        sizes = enumerate(shape_of(reduction.input))
        kept = tuple(1 if axis in reduction.reduced else size for axis, size in sizes)
        return b.rebuild(reduction, keep_dims=True) if shape_of(op.output) == kept else None


class MergeReductions(Rule):
    """Two reductions of one kind become one, unless the first rounds to integers."""

    def rewrite(self, op: tf.ReductionOp, b: TFBuilder) -> SSAValue | None:
        inner = sole_producer(op.input, type(op))
        if inner is None or isinstance(op, tf.ArgOp) or not keeps_type(inner):
            return None
        if not is_float(op) and not isinstance(op, tf.MaxOp | tf.MinOp | tf.AllOp | tf.AnyOp):
            return None
        axes = range(len(shape_of(inner.input)))
        left = [axis for axis in axes if inner.keep_dims is not None or axis not in inner.reduced]
        both = b.indices(sorted({*inner.reduced, *(left[axis] for axis in op.reduced)}))
        keep = inner.keep_dims is not None and op.keep_dims is not None
        return b.reshape(b.rebuild(op, inner.input, both, keep_dims=keep), shape_of(op.output))


class ReductionToGlobalPool(Rule):
    """A maximum, or a float mean, over an image's height and width becomes a pool."""

    def rewrite(self, op: tf.MeanOp | tf.MaxOp, b: TFBuilder) -> SSAValue | None:
        shape, is_max = shape_of(op.input), isinstance(op, tf.MaxOp)
        if len(shape) != 4 or op.reduced != (1, 2) or not all(shape):
            return None
        if not (is_float(op) or (is_max and tf.kind_of(op.output) == "q" and keeps_type(op))):
            return None
        pool = b.add(tf.MaxPoolOp if is_max else tf.AvgPoolOp, op.input, ksize=shape[1:3])
        return b.reshape(pool, shape_of(op.output))
