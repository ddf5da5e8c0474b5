"""Builds `tf` ops, and folds those on constants. Frontends and rewrites both use it."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from xdsl.builder import Builder
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, SSAValue

from ..dialects import tf
from ..dialects.attributes import Array, Property, axis_in, element_of, shape_of
from ..dialects.quant import storage_dtype
from . import fold


class TFBuilder:
    """Its shape ops make nothing where they would change nothing."""

    def __init__(self, builder: Builder, location: LocationAttr):
        self.builder, self.location = builder, location

    def add(
        self,
        kind: type[tf.TFOp],
        *operands: SSAValue | Sequence[SSAValue] | None,
        element: Attribute | None = None,
        **properties: Property,
    ) -> SSAValue:
        """Raises a `VerifyException` if the op is not valid."""
        op = kind.infer(operands, element, **properties)
        op.location = self.location
        if (constant := fold(op)) is not None:
            op.drop_all_references()
        return self.builder.insert(constant or op).output

    def constant(self, values: Array, element: Attribute | None = None) -> SSAValue:
        op = tf.ConstOp.of(values, element)
        op.location = self.location
        return self.builder.insert(op).output

    def like(self, value: SSAValue, numbers: ArrayLike) -> SSAValue:
        """A constant with the plain element type of `value`."""
        return self.constant(np.asarray(numbers).astype(storage_dtype(element_of(value))))

    def indices(self, numbers: ArrayLike) -> SSAValue:
        return self.constant(np.asarray(numbers, np.int64))

    def rebuild(
        self, op: tf.TFOp, *operands: SSAValue | Sequence[SSAValue] | None, **changes: Property
    ) -> SSAValue:
        """An op like this one, on other operands or with other properties."""
        if not operands:
            operands = (
                (op.input, op.weights, op.bias)
                if isinstance(op, tf.WeightedOp)
                else (*op.operands,)
            )
        properties = {"element": element_of(op.output), **op.properties, **changes}
        return self.add(type(op), *operands, **cast(Any, properties))

    def activate(self, x: SSAValue, function: tf.Activation) -> SSAValue:
        if function == tf.NONE:
            return x
        kind, properties = tf.op_for(function)
        return self.add(kind, x, element=None, **properties)

    def reshape(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        return x if tuple(shape) == shape_of(x) else self.add(tf.ReshapeOp, x, self.indices(shape))

    def transpose(self, x: SSAValue, order: Sequence[int]) -> SSAValue:
        if list(order) == list(range(len(shape_of(x)))):
            return x
        return self.add(tf.TransposeOp, x, self.indices(order))

    def move_axis(self, x: SSAValue, source: int, target: int) -> SSAValue:
        order = list(range(rank := len(shape_of(x))))
        order.insert(axis_in(target, rank), order.pop(axis_in(source, rank)))
        return self.transpose(x, order)

    def slice(self, x: SSAValue, spans: Sequence[range]) -> SSAValue:
        if list(spans) == list(map(range, shape_of(x))):
            return x
        # An empty or single span may come with any bounds and stride.
        spans = [s if len(s) > 1 else range(s[0], s[0] + 1) if s else range(0) for s in spans]
        strides = [span.step for span in spans]
        return self.add(
            tf.StridedSliceOp,
            x,
            begin=[span.start for span in spans],
            end=[span.stop for span in spans],
            strides=strides if set(strides) != {1} else None,
        )

    def slice_axis(self, x: SSAValue, axis: int, span: range) -> SSAValue:
        spans = list(map(range, shape_of(x)))
        spans[axis_in(axis, len(spans))] = span
        return self.slice(x, spans)

    def concat(
        self, inputs: Sequence[SSAValue], axis: int, element: Attribute | None = None
    ) -> SSAValue:
        axis = axis_in(axis, len(shape_of(inputs[0])))
        filled = [x for x in inputs if all(shape_of(x))] or inputs
        if len(filled) == 1 and element in (None, element_of(filled[0])):
            return filled[0]
        return self.add(tf.ConcatV2Op, filled, axis=axis, element=element)

    def pad(self, x: SSAValue, widths: Sequence[Sequence[int]], value: float = 0) -> SSAValue:
        if not any(map(any, widths)):
            return x
        return self.add(tf.PadOp, x, self.indices(widths), value=float(value))

    def reduce(
        self, kind: type[tf.ReductionOp], x: SSAValue, axes: Sequence[int], keep: bool
    ) -> SSAValue:
        return self.add(kind, x, self.indices(axes), keep_dims=keep)

    def cast(self, x: SSAValue, element: Attribute) -> SSAValue:
        return x if element_of(x) == element else self.add(tf.CastOp, x, element=element)

    def bitcast(self, x: SSAValue, element: Attribute) -> SSAValue:
        x = x.owner.input if isinstance(x.owner, tf.BitcastOp) else x
        return x if element_of(x) == element else self.add(tf.BitcastOp, x, element=element)
