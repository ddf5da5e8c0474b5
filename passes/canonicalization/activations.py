"""Patterns rooted at an activation."""

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects import tf
from .matching import replace, sole_producer


class FuseActivation(RewritePattern):
    """
    `relu(op(x))` becomes `op(x) then relu`, and the same for ReLU6, if the activation does not
    rescale. On top of another activation, the tighter of the two stays.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: tf.ActivationOp, rewriter: PatternRewriter) -> None:
        producer = sole_producer(op.input, tf.ActivatedOp)
        if producer is None or op.input.type != op.output.type:
            return
        fused = producer.clone()
        if producer.activation.data is not tf.Activation.RELU6:
            fused.activation = tf.ActivationAttr(op.KIND)
        replace(rewriter, op, fused)
        rewriter.erase(producer)
