"""Watches passes and rules: which may run, how often they fire, and whether results change."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from .. import interpreter
from ..dialects.attributes import Array, node_name
from ..dialects.network import functions, input_ports
from ..errors import GapforgeError
from .models import is_tf
from .samples import noise

_SPREADS = 1, 8
"""Of float inputs. The wide ones reach the limits of clamps."""
_TOLERANCE = 1e-4


def differ(before: Array, after: Array) -> bool:
    """Floats may move by a small share of the largest. What was not finite may become anything."""
    if (before.shape, before.dtype) != (after.shape, after.dtype) or before.dtype.kind != "f":
        return before.dtype != after.dtype or not np.array_equal(before, after)
    finite = np.isfinite(before)
    limit = _TOLERANCE * np.abs(before[finite]).max(initial=0) + 1e-6
    return not np.all(np.abs(before[finite] - after[finite]) <= limit)


class Bench:
    def __init__(self, only: Collection[str] = (), skip: Collection[str] = ()):
        self.only, self.skip = only, skip
        self.counts = Counter[str]()
        self._results: dict[str, list[Array]] = {}

    def allows(self, rule: str) -> bool:
        return rule not in self.skip and (not self.only or rule in self.only)

    def fired(self, rule: str, value: SSAValue) -> None:
        self.counts[rule] += 1
        owner = value.owner
        if isinstance(function := owner.parent_op(), FuncOp):
            place = f" at node {node_name(owner)!r}" if isinstance(owner, Operation) else ""
            self._compare(function, f"the pattern {rule}{place}")

    def record(self, module: ModuleOp) -> None:
        """From now on, results are compared with these."""
        if not is_tf(module):
            raise GapforgeError("--check runs tf ops, and this module is lowered already")
        self._results = {function.sym_name.data: _run(function) for function in functions(module)}

    def check_pass(self, name: str, module: ModuleOp) -> None:
        for function in functions(module) if is_tf(module) else ():
            self._compare(function, f"the pass {name}")

    def _compare(self, function: FuncOp, culprit: str) -> None:
        if (before := self._results.get(name := function.sym_name.data)) is None:
            return
        if len(after := _run(function)) != len(before) or any(map(differ, before, after)):
            raise GapforgeError(f"{culprit} changed a result of @{name}")


def _run(function: FuncOp) -> list[Array]:
    ports = input_ports(function)
    samples: Sequence[list[Array]] = [noise(ports, spread) for spread in _SPREADS]
    return [output for sample in samples for output in interpreter.run(function, sample)]
