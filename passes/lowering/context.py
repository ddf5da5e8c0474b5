"""What the lowering of one `tf` op works with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects.builtin import SymbolRefAttr, TensorType, i8
from xdsl.ir import SSAValue

from ...dialects import npu, tf
from ...dialects.attributes import Array, Property, Shape, integer, ints, shape_of

BYTES = np.arange(256).astype(np.int8).astype(np.int64)
"""The stored values in the order of a table, whose index is the unsigned byte."""


@dataclass
class Lowering:
    builder: Builder
    values: dict[SSAValue, SSAValue]
    """The bytes that stand for each `tf` value so far."""
    layer: SymbolRefAttr

    def operand(self, value: SSAValue, shape: Shape | None = None) -> SSAValue:
        if value not in self.values:
            stored = tf.constant_value(value)
            assert stored is not None, "every other value is lowered before its use"
            self.values[value] = self.constant(np.atleast_1d(stored))
        return self.reshape(self.values[value], shape or shape_of(self.values[value]))

    def constant(self, values: Array) -> SSAValue:
        return self.builder.insert(npu.ConstantOp(values.view(np.int8))).output

    def reshape(self, value: SSAValue, shape: Shape) -> SSAValue:
        if shape_of(value) == shape:
            return value
        return self.builder.insert(npu.ReshapeOp(value, TensorType(i8, shape))).output

    def compute(
        self, kind: type[npu.ComputeOp], *operands: SSAValue, **properties: Property
    ) -> SSAValue:
        return self.builder.insert(kind.infer(operands, i8, layer=self.layer, **properties)).output

    def copy(self, value: SSAValue, widths: Sequence[Sequence[int]], fill: int = 0) -> SSAValue:
        flat = ints(width for pair in widths for width in pair)
        return self.compute(npu.PadOp, value, widths=flat, value=integer(fill))

    def pad(self, value: SSAValue, widths: Sequence[Sequence[int]], fill: int) -> SSAValue:
        return self.copy(value, widths, fill) if any(map(any, widths)) else value
