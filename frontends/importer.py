"""Runs a frontend's table over a graph."""

import shlex
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeAlias, TypeVar

from xdsl.builder import Builder
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute, Block, OpResult, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.utils.exceptions import VerifyException

from ..dialects import tf
from ..dialects.attributes import Array, Property, node_location, require
from ..dialects.network import blame, make_function
from ..errors import GapforgeError
from ..interpreter.builder import TFBuilder
from .graph import SourceNode, require_count

MAX_DEPTH = 40


class Marker(Enum):
    DEAD = auto()
    """In a branch that is not taken."""
    UNKNOWN = auto()
    """It depends on an op that is not supported."""


@dataclass(frozen=True)
class TensorList:
    items: tuple[SSAValue | None, ...]


Value: TypeAlias = SSAValue | TensorList | Marker
Values: TypeAlias = dict[Hashable, Value]
Results: TypeAlias = Value | Sequence[Value]


class Node(TFBuilder, ABC):
    """One source op with its imported inputs, as a function of a frontend's table sees it."""

    def __init__(self, importer: "Importer[Any]", source: SourceNode, values: Values):
        super().__init__(importer.builder, node_location(source.name))
        self.importer, self.source, self.values = importer, source, values
        self.inputs: list[Value | None] = [
            None if key is None else values[key] for key in source.inputs
        ]

    @abstractmethod
    def attribute(self, name: str, default: Any = None) -> Any:
        """As a Python value. Ops that TFLite took from TensorFlow go by TensorFlow's names."""

    @property
    def element(self) -> Attribute | None:
        """The result's element type, where the source states it."""
        return None

    def result(
        self, kind: type[tf.TFOp], *operands: SSAValue | None, **properties: Property
    ) -> SSAValue:
        return self.add(kind, *operands, element=self.element, **properties)

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def input(self, index: int) -> SSAValue:
        require(self.has(index), f"input {index} is missing")
        if not isinstance(value := self.inputs[index], SSAValue):
            raise VerifyException(f"input {index} must be a tensor")
        return value

    def optional(self, index: int) -> SSAValue | None:
        return self.input(index) if self.has(index) else None

    def operands(self, count: int | None = None) -> list[SSAValue]:
        given = len(self.inputs)
        require(count in (None, given), f"it takes {count} inputs, not {given}")
        return list(map(self.input, range(given)))

    def array(self, index: int, role: str) -> Array:
        if (values := tf.constant_value(self.input(index))) is None:
            raise VerifyException(f"its {role} must be constant")
        return values

    def ints(self, index: int, role: str) -> list[int]:
        values = self.array(index, role)
        require(
            values.dtype.kind == "i" and values.itemsize >= 4,
            f"its {role} must be int32 or int64, not {values.dtype}",
        )
        return values.ravel().tolist()

    def scalar(self, index: int, role: str) -> Any:
        require((values := self.array(index, role)).size == 1, f"its {role} must be one number")
        return values.item()

    def check(self, results: Sequence[Value]) -> None:
        """A last look, after the table's function."""
        require(results or not self.source.outputs, "it has no result")


_Node = TypeVar("_Node", bound=Node)
_MALFORMED = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError


@contextmanager
def malformed() -> Generator[None, None, None]:
    """A file may hold anything, so whatever fails on its values is the file's fault."""
    try:
        yield
    except _MALFORMED as error:
        raise VerifyException(f"it is malformed ({error})") from None


@contextmanager
def reading(subject: str) -> Generator[None, None, None]:
    with blame(subject), malformed():
        yield


class Importer(Generic[_Node]):
    def __init__(
        self,
        table: Mapping[str, Callable[[_Node], Results]],
        node: Callable[["Importer[_Node]", SourceNode, Values], _Node],
        context: Any = None,
    ):
        """The `context` is the frontend's own."""
        self.table, self.node, self.context = table, node, context
        self.block = Block()
        self.builder = Builder(InsertPoint.at_end(self.block))
        self._names: list[str] = []
        self.unsupported: dict[SourceNode, None] = {}
        self._cuts: tuple[list[str], list[str]] = [], []
        self._count = self._depth = 0

    def argument(self, name: str, type: TensorType) -> SSAValue:
        self._names.append(name)
        return self.block.insert_arg(type, len(self.block.args))

    def run(self, nodes: Iterable[SourceNode], values: Values) -> None:
        """Adds the nodes' outputs to `values`. It calls itself for the bodies of control flow."""
        self._depth += 1
        require(self._depth <= MAX_DEPTH, "its functions call each other without end")
        for source in nodes:
            self._count += 1
            require_count(self._count)
            with reading(f"node {source.name!r} ({source.kind})"):
                results = self._import(source, values)
            values.update(zip(source.outputs, results, strict=False))
        self._depth -= 1

    def _import(self, source: SourceNode, values: Values) -> Sequence[Value]:
        inputs = [None if key is None else lookup(values, key) for key in source.inputs]
        needed = [*inputs, *(values.get(key) for key in source.after)]
        # A merge of branches needs only one of them.
        if Marker.DEAD in needed and (source.kind != "Merge" or set(inputs) == {Marker.DEAD}):
            return [Marker.DEAD] * len(source.outputs)
        if source.kind not in self.table:
            self._note_unsupported(source, inputs)
        if source.kind not in self.table or Marker.UNKNOWN in needed:
            return [Marker.UNKNOWN] * len(source.outputs)
        node = self.node(self, source, values)
        results = self.table[source.kind](node)
        results = results if isinstance(results, Sequence) else [results]
        node.check(results)
        return results

    def _note_unsupported(self, source: SourceNode, inputs: Sequence[Value | None]) -> None:
        if self._depth == 1:
            before, after = self._cuts
            computed = (
                str(key)
                for key, value in zip(source.inputs, inputs, strict=True)
                if isinstance(value, OpResult) and not isinstance(value.op, tf.ConstOp)
            )
            before += computed if not self.unsupported else ()
            after[:] = map(str, source.outputs[:1])
        self.unsupported[source] = None

    def finish(self, outputs: Sequence[tuple[str, Hashable]], values: Values) -> ModuleOp:
        if self.unsupported:
            raise GapforgeError(self._report({str(key) for _, key in outputs}))
        if not outputs:
            raise GapforgeError("the model has no outputs")
        results: list[tuple[str, SSAValue]] = []
        for name, key in outputs:
            with reading(f"output {name!r}"):
                if not isinstance(value := lookup(values, key), SSAValue):
                    raise VerifyException("it is no tensor, or lies in a branch that is not taken")
            results.append((name, value))
        function = make_function(self.block, self._names, results)
        for op in list(reversed(self.block.ops))[1:]:
            if op.results[0].first_use is None:
                self.block.erase_op(op)
        return ModuleOp([function])

    def _report(self, outputs: set[str]) -> str:
        names = defaultdict[str, list[str]](list)
        for node in self.unsupported:
            names[node.kind].append(repr(node.name))
        lines = ["these ops are not supported:"]
        for kind, found in names.items():
            more = f" and {len(found) - 3} more" if found[3:] else ""
            lines.append(f"  {kind}, at node {', '.join(found[:3])}{more}")
        before, after = self._cuts
        if before:
            lines.append("To end before them, add" + _options("--output-node", before))
        if after and outputs.isdisjoint(after):
            lines.append("To start after them, add" + _options("--input-node", after))
        return "\n".join(lines)


def _options(option: str, names: Iterable[str]) -> str:
    return "".join(f" {option} {shlex.quote(name)}" for name in dict.fromkeys(names))


def lookup(values: Values, key: Hashable) -> Value:
    try:
        return values[key]
    except KeyError:
        raise VerifyException(f"nothing supported gives {str(key)!r}") from None
