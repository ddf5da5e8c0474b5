"""Guards and rewrites that patterns share."""

from typing import TypeVar

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

_Op = TypeVar("_Op", bound=Operation)


def sole_producer(value: SSAValue, kind: type[_Op]) -> _Op | None:
    """The op of this kind that made `value`, if nothing else uses or returns the value."""
    return value.owner if isinstance(value.owner, kind) and value.has_one_use() else None


def replace(rewriter: PatternRewriter, old: Operation, new: Operation) -> None:
    """Replaces `old` and keeps its location, by which messages name the source node."""
    new.location = old.location
    rewriter.replace(old, new)
