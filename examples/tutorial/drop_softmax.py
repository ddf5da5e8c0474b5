"""A pass for applications that only want the best class: it leaves out a final softmax."""

from dataclasses import dataclass

from xdsl.dialects.func import ReturnOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker
from xdsl.universe import Universe

from gapforge.dialects import tf
from gapforge.dialects.attributes import element_of
from gapforge.passes.canonicalization.rule import Rule


class DropFinalSoftmax(Rule):
    """A softmax that is only returned keeps the order of its input, so the input will do."""

    def rewrite(self, op: tf.SoftmaxOp, b):
        if not all(isinstance(use.operation, ReturnOp) for use in op.output.uses):
            return None
        return b.bitcast(op.input, element_of(op.output))


@dataclass(frozen=True)
class DropSoftmaxPass(ModulePass):
    name = "drop-softmax"

    def apply(self, ctx, op):
        PatternRewriteWalker(DropFinalSoftmax()).rewrite_module(op)


UNIVERSE = Universe(all_passes={"drop-softmax": lambda: DropSoftmaxPass})
