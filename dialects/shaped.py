"""The base of ops whose result shape follows from their operands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Self

from xdsl.dialects.builtin import TensorType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, result_def
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from .attributes import Property, Shape, attribute_for, element_of, format_shape, require, shape_of

TYPES = " attr-dict `:` functional-type(operands, results)"
"""The end of an assembly format."""


MAX_ELEMENTS = 2**26
"""Far more than the chip holds, and few enough for the interpreter's memory."""


@lru_cache(1024)
def require_size(shape: Shape) -> Shape:
    require(min(shape, default=0) >= 0, f"the shape {format_shape(shape)} is dynamic or negative")
    require(len(shape) <= 16, "a tensor has 16 axes at most")
    require(
        prod(max(size, 1) for size in shape) <= MAX_ELEMENTS,
        f"a tensor of {format_shape(shape)} is past the limit of {MAX_ELEMENTS:,} elements",
    )
    return shape


class ShapedOp(IRDLOperation, ABC):
    """An op with one tensor result. One function both infers and verifies its shape."""

    output = result_def(TensorType)

    @abstractmethod
    def infer_shape(self) -> Shape:
        """Raises a `VerifyException` if the operands and properties don't fit together."""

    def infer_element(self) -> Attribute:
        """The usual element type of the result."""
        return element_of(self.operands[0])

    @classmethod
    def infer(
        cls,
        operands: Sequence[SSAValue | Sequence[SSAValue] | None],
        element: Attribute | None = None,
        **properties: Property,
    ) -> Self:
        """Builds and verifies the op, with a result of the inferred shape."""
        attributes = {name: attribute_for(value) for name, value in properties.items()}
        op = cls.build(operands=operands, result_types=[TensorType(i1, ())], properties=attributes)
        try:
            type = TensorType(element or op.infer_element(), require_size(op.infer_shape()))
            Rewriter.replace_value_with_new_type(op.output, type)
            op.verify_()
        except VerifyException:
            op.drop_all_references()  # Or it would still count as a user of its operands.
            raise
        return op

    def verify_(self) -> None:
        for value in (*self.operands, self.output):
            require_size(shape_of(value))
        inferred = self.infer_shape()
        require(
            shape_of(self.output) == inferred,
            f"the result must be {format_shape(inferred)}, "
            f"not {format_shape(shape_of(self.output))}",
        )
