"""The rewrite patterns that the stock `canonicalize` pass runs on `tf` ops."""

from functools import cache

from xdsl.ir import Operation
from xdsl.pattern_rewriter import RewritePattern

from ...dialects import tf
from .activations import FuseActivation
from .reshapes import DropIdentityReshape, MergeReshapes

PATTERNS: dict[type[Operation], tuple[RewritePattern, ...]] = {
    tf.ActivationOp: (FuseActivation(),),
    tf.ReshapeOp: (DropIdentityReshape(), MergeReshapes()),
}
"""The patterns by the op, or the family of ops, at their root."""


@cache
def patterns_for(op: type[Operation]) -> tuple[RewritePattern, ...]:
    return tuple(p for root, patterns in PATTERNS.items() if issubclass(op, root) for p in patterns)
