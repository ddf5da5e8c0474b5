"""
The rules that the stock `canonicalize` pass runs on `tf` ops. None changes a quantised result, a
float one changes only by rounding, and no fusion absorbs a value that has another user.
"""

from functools import cache

from xdsl.ir import Operation

from . import activations, fusions, layouts, no_ops, norms, pads, shapes, weights
from .rule import Rule

_FAMILIES = no_ops, norms, activations, weights, pads, fusions, shapes, layouts
"""Where two rules match an op, the earlier family wins, and within one the earlier class."""

RULES: tuple[Rule, ...] = tuple(
    kind()
    for family in _FAMILIES
    for kind in vars(family).values()
    if isinstance(kind, type) and issubclass(kind, Rule) and kind.__module__ == family.__name__
)


@cache
def patterns_for(op: type[Operation]) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES if issubclass(op, rule.root()))
