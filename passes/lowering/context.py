"""
What the lowering of one `tf` op works with. On the chip every element is a signed byte, so uint8 is
stored 128 lower there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects.builtin import SymbolRefAttr, TensorType, UnitAttr, i8
from xdsl.ir import Attribute, SSAValue

from ...dialects import npu, tf
from ...dialects.attributes import (
    Array,
    Property,
    Shape,
    array,
    element_of,
    only_moves_ones,
    require,
    shape_of,
)
from ...dialects.npu.regions import dense_strides
from ...dialects.quant import storage_dtype
from ...interpreter.meaning import quantize
from ...interpreter.quantized import Requantization

BYTES = np.arange(256).astype(np.int8).astype(np.int64)
"""The chip's bytes in the order of a table, whose index is the unsigned byte."""


def shift_of(value: SSAValue) -> int:
    return 128 * (storage_dtype(element_of(value)) == np.uint8)


def stored_bytes(value: SSAValue) -> Array:
    """What each of `BYTES` stands for."""
    return (BYTES + shift_of(value)).astype(storage_dtype(element_of(value)))


def on_chip(value: SSAValue, stored: Array) -> Array:
    return (stored.astype(np.int64) - shift_of(value)).astype(np.int8)


def byte_for(value: SSAValue, real: float = 0) -> int:
    return int(quantize(value, real).item()) - shift_of(value)


def signed(requantization: Requantization, value: SSAValue) -> Requantization:
    r, shift = requantization, shift_of(value)
    return replace(r, zero_point=r.zero_point - shift, low=r.low - shift, high=r.high - shift)


def require_bytes(value: SSAValue) -> None:
    element = element_of(value)
    require(
        storage_dtype(element).itemsize == 1 and getattr(element, "axis", None) is None,
        f"the chip needs bytes with one scale, not {element}",
    )


def _table_of(op: npu.LookUpOp | npu.InvertOp) -> Array | None:
    """As unsigned bytes, if all channels have the same."""
    if isinstance(op, npu.InvertOp):
        return np.arange(256) ^ op.mask.value.data
    if isinstance(table := op.table.owner, npu.ConstantOp) and len(shape_of(op.table)) == 1:
        return array(table.value).view(np.uint8)
    return None


@dataclass
class Lowering:
    builder: Builder
    values: dict[SSAValue, SSAValue]
    """The bytes that stand for each `tf` value so far."""
    constants: dict[Attribute, SSAValue]
    """Those made so far. Equal ones are stored once."""
    states: dict[SSAValue, SSAValue]
    """Each state so far, with what the next run finds in it."""
    layer: SymbolRefAttr

    def operand(self, value: SSAValue, shape: Sequence[int] | None = None) -> SSAValue:
        require_bytes(value)
        if value not in self.values:
            stored = tf.constant_value(value)
            assert stored is not None, "every other value is lowered before its use"
            self.values[value] = self.constant(np.atleast_1d(on_chip(value, stored)))
        return self.reshape(self.values[value], shape or shape_of(self.values[value]))

    def in_rank(self, value: SSAValue, rank: int) -> SSAValue:
        return self.operand(value, ((1,) * max(rank, 1) + shape_of(value))[-max(rank, 1) :])

    def constant(self, values: Array) -> SSAValue:
        op = npu.ConstantOp(np.ascontiguousarray(values).view(np.int8))
        if op.value not in self.constants:
            self.constants[op.value] = self.builder.insert(op).output
        return self.constants[op.value]

    def state(self, values: Array) -> SSAValue:
        op = npu.ConstantOp(np.ascontiguousarray(values).view(np.int8))
        op.is_state = UnitAttr()
        return self.builder.insert(op).output

    def reshape(self, value: SSAValue, shape: Sequence[int]) -> SSAValue:
        if shape_of(value) == tuple(shape):
            return value
        return self.builder.insert(npu.ReshapeOp(value, TensorType(i8, shape))).output

    def compute(
        self,
        kind: type[npu.ComputeOp],
        *operands: SSAValue | Sequence[SSAValue],
        **properties: Property,
    ) -> SSAValue:
        return self.builder.insert(kind.infer(operands, i8, layer=self.layer, **properties)).output

    def copy(self, value: SSAValue, widths: Sequence[Sequence[int]], fill: int = 0) -> SSAValue:
        return self.compute(
            npu.PadOp, value, widths=[n for pair in widths for n in pair], value=fill
        )

    def pad(self, value: SSAValue, widths: Sequence[Sequence[int]], fill: int) -> SSAValue:
        return self.copy(value, widths, fill) if any(map(any, widths)) else value

    def before_table(self, value: SSAValue) -> tuple[SSAValue, Array]:
        """The bytes of which these are a function, and its table as unsigned bytes."""
        root = npu.root_of(value).owner
        if isinstance(root, npu.LookUpOp | npu.InvertOp) and (table := _table_of(root)) is not None:
            # A layer of several ops keeps its last, whose result is the layer's.
            source = npu.root_of(root.input).owner
            is_alone = not isinstance(source, npu.ComputeOp) or source.layer != root.layer
            if npu.is_whole(value) and (is_alone or root.layer == self.layer):
                return self.reshape(root.input, shape_of(value)), table
        return value, np.arange(256)

    def look_up(self, value: SSAValue, table: Array) -> SSAValue:
        """One table takes the place of a chain, and none that of the identity."""
        value, before = self.before_table(value)
        table = table[..., before]
        if table.ndim == 1 or len(table) == shape_of(value)[-1]:
            mask = int(table.flat[0])
            if np.all(table == BYTES ^ mask):
                return self.compute(npu.InvertOp, value, mask=mask % 256) if mask else value
        return self.compute(npu.LookUpOp, value, self.constant(table.astype(np.int8)))

    def transpose(self, value: SSAValue, order: Sequence[int]) -> SSAValue:
        shape: Shape = tuple(shape_of(value)[axis] for axis in order)
        if only_moves_ones(shape_of(value), order):
            return self.reshape(value, shape)
        axes, rank = np.argsort(order).tolist(), len(order)
        return self.compute(
            npu.CopyOp, value, shape=shape, axes=axes, starts=[0] * rank, steps=[1] * rank
        )

    def slice(self, value: SSAValue, spans: Sequence[range]) -> SSAValue:
        """The spans must go forwards. Adjacent bytes cost no copy."""
        if (shape := tuple(map(len, spans))) == shape_of(value):
            return value
        strides = dense_strides(shape_of(value))
        first, last = (
            sum(span[end] * n for span, n in zip(spans, strides, strict=True)) for end in (0, -1)
        )
        # A layer's result is observed whole, so only a layer that does nothing else is a part.
        if (
            last - first + 1 == prod(shape)
            and getattr(npu.root_of(value).owner, "layer", None) != self.layer
        ):
            return self.builder.insert(npu.PartOp(value, first, shape)).output
        starts, steps = [span.start for span in spans], [span.step for span in spans]
        return self.compute(
            npu.CopyOp, value, shape=shape, axes=range(len(spans)), starts=starts, steps=steps
        )
