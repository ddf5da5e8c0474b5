"""The base of every rule, and the hook by which a tool watches them."""

import re
from abc import ABC, abstractmethod
from contextvars import ContextVar
from functools import cache
from inspect import signature
from typing import Any, ClassVar, Protocol

import numpy as np
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ...interpreter.builder import TFBuilder


class Watcher(Protocol):
    def allows(self, rule: str) -> bool: ...

    def fired(self, rule: str, value: SSAValue) -> None:
        """After a rewrite, with the value that replaced the op."""


WATCHER = ContextVar[Watcher | None]("watcher", default=None)


class Rule(RewritePattern, ABC):
    """Replaces an op by an equal value. The annotation of `rewrite` says which ops it looks at."""

    name: ClassVar[str]
    names: ClassVar[set[str]] = set()
    """Of all rules so far, other packages' too."""

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", cls.__name__).lower()
        cls.names.add(cls.name)

    @abstractmethod
    def rewrite(self, op: Any, b: TFBuilder) -> SSAValue | None:
        """Returns None, before it has built anything, if the rule doesn't apply."""

    @classmethod
    @cache
    def root(cls) -> type[Operation]:
        return signature(cls.rewrite, eval_str=True).parameters["op"].annotation

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        watcher = WATCHER.get()
        if not isinstance(op, self.root()) or (watcher and not watcher.allows(self.name)):
            return
        # New ops keep the location, by which messages name the source node.
        with np.errstate(all="ignore"):  # Weights may hold infinities and NaN.
            value = self.rewrite(op, TFBuilder(rewriter, op.location))
        if value is not None:
            rewriter.replace(op, [], [value])
            if watcher:
                watcher.fired(self.name, value)
