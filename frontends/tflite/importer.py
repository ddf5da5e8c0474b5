"""The state of an import, as the function for one operator sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Attribute, Block, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import tf
from ...dialects.attributes import Array, node_location, require
from .model import Operator, Tensor


@dataclass(frozen=True)
class Node:
    """One operator, with the means to append its `tf` ops to the block."""

    operator: Operator
    block: Block
    values: dict[Tensor, SSAValue]

    def options(self, kind: Any) -> Any:
        """The operator's options, or their defaults if it has none."""
        options = self.operator.options or kind()
        require(type(options) is kind, "it has the options of another op")
        return options

    def has_input(self, index: int) -> bool:
        return index < len(self.operator.inputs) and self.operator.inputs[index] is not None

    def tensor(self, index: int) -> Tensor:
        tensor = self.operator.inputs[index] if self.has_input(index) else None
        if tensor is None:
            raise VerifyException(f"input {index} is missing")
        return tensor

    def input(self, index: int) -> SSAValue:
        tensor = self.tensor(index)
        if tensor not in self.values:
            require(tensor.data, f"it reads {tensor.name!r}, which is no input and no constant")
            self.values[tensor] = self.constant(tensor.values(), tensor.element())
        return self.values[tensor]

    @property
    def result(self) -> Tensor:
        return self.operator.outputs[0]

    def constant(self, values: Array, element: Attribute | None = None) -> SSAValue:
        return self._append(tf.ConstOp.of(values, element))

    def add(
        self,
        kind: type[tf.TFOp],
        operands: Sequence[SSAValue | None],
        element: Attribute | None = None,
        **properties: Attribute,
    ) -> SSAValue:
        """Appends an op. Its elements are those of the operator's result, unless stated."""
        return self._append(kind.infer(operands, element or self.result.element(), properties))

    def _append(self, op: tf.TFOp) -> SSAValue:
        op.location = node_location(self.operator.name)
        op.verify_()
        self.block.add_op(op)
        return op.output
