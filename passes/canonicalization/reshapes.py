"""Patterns rooted at a reshape."""

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects import tf
from .matching import replace


class DropIdentityReshape(RewritePattern):
    """A reshape to the same shape goes."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: tf.ReshapeOp, rewriter: PatternRewriter) -> None:
        if op.input.type == op.output.type:
            rewriter.replace(op, [], [op.input])


class MergeReshapes(RewritePattern):
    """`reshape(reshape(x))` becomes `reshape(x)`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: tf.ReshapeOp, rewriter: PatternRewriter) -> None:
        if isinstance(inner := op.input.owner, tf.ReshapeOp):
            replace(rewriter, op, op.clone({op.input: inner.input}))
