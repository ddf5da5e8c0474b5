"""The base of ops whose result shape follows from their operands."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Self

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, result_def
from xdsl.rewriter import Rewriter

from .attributes import Shape, format_shape, require, shape_of

TYPES = " attr-dict `:` functional-type(operands, results)"
"""The end of an assembly format."""


class ShapedOp(IRDLOperation, ABC):
    """An op with one tensor result. One function both infers and verifies its shape."""

    output = result_def(TensorType)

    @abstractmethod
    def infer_shape(self) -> Shape:
        """Raises a `VerifyException` if the operands and properties don't fit together."""

    @classmethod
    def infer(
        cls,
        operands: Sequence[SSAValue | None],
        element: Attribute,
        properties: Mapping[str, Attribute | None] | None = None,
    ) -> Self:
        """Builds the op with a result of the inferred shape."""
        op = cls.build(
            operands=operands, result_types=[TensorType(element, ())], properties=properties
        )
        Rewriter.replace_value_with_new_type(op.output, TensorType(element, op.infer_shape()))
        return op

    def verify_(self) -> None:
        for value in (*self.operands, self.output):
            require(min(shape_of(value), default=1) > 0, "shapes must be static and not empty")
        inferred = self.infer_shape()
        require(
            shape_of(self.output) == inferred,
            f"the result must be {format_shape(inferred)}, "
            f"not {format_shape(shape_of(self.output))}",
        )
