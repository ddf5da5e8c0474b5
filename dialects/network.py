"""The function that holds a network, and the names of its inputs and outputs."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, TensorType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from ..errors import GapforgeError
from .attributes import Shape, tensor_type
from .quant import storage_dtype

_NAME = "tf.name"


@dataclass(frozen=True)
class Port:
    """An input or output of a network, as the source model declares it."""

    name: str
    type: TensorType

    @property
    def shape(self) -> Shape:
        return self.type.get_shape()

    @property
    def dtype(self) -> np.dtype[Any]:
        return storage_dtype(self.type.element_type)

    @property
    def size(self) -> int:
        """In bytes."""
        return prod(self.shape) * self.dtype.itemsize


def make_function(
    body: Block, inputs: Sequence[str], outputs: Sequence[tuple[str, SSAValue]]
) -> FuncOp:
    """Ends `body` by returning the named outputs, and wraps it as `@main`."""

    def named(names: Sequence[str]) -> ArrayAttr[DictionaryAttr]:
        return ArrayAttr(DictionaryAttr({_NAME: StringAttr(name)}) for name in names)

    values = [value for _, value in outputs]
    body.add_op(ReturnOp(*values))
    return FuncOp(
        "main",
        (body.arg_types, [value.type for value in values]),
        Region(body),
        arg_attrs=named(inputs),
        res_attrs=named([name for name, _ in outputs]),
    )


def functions(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration]


def main_function(module: ModuleOp) -> FuncOp:
    found = functions(module)
    if len(found) != 1:
        raise GapforgeError(f"a network is one func.func, but the module has {len(found)}")
    return found[0]


def returned(function: FuncOp) -> Sequence[SSAValue]:
    terminator = function.get_return_op()
    if terminator is None or len(function.body.blocks) != 1:
        raise GapforgeError("a network is one block that ends in func.return")
    return terminator.operands


def input_ports(function: FuncOp) -> list[Port]:
    return _ports(function.args, function.arg_attrs, "input")


def output_ports(function: FuncOp) -> list[Port]:
    return _ports(returned(function), function.res_attrs, "output")


def _ports(
    values: Sequence[SSAValue], attrs: ArrayAttr[DictionaryAttr] | None, fallback: str
) -> list[Port]:
    ports: list[Port] = []
    for index, value in enumerate(values):
        name = attrs.data[index].data.get(_NAME) if attrs else None
        text = name.data if isinstance(name, StringAttr) else f"{fallback}_{index}"
        # A model may list one tensor twice, or give two the same name.
        while any(port.name == text for port in ports):
            text += f"_{index}"
        ports.append(Port(text, tensor_type(value)))
    return ports


@contextmanager
def blame(subject: str) -> Generator[None, None, None]:
    """Turns a failed check into an error that starts with the node or tensor at fault."""
    try:
        yield
    except VerifyException as error:
        raise GapforgeError(f"{subject}: {error}") from None
