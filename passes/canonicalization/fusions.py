"""Rules that join clamps, and move an activation or a pool into the op before it."""

from math import inf

from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.tf import Activation, ActivationAttr
from ...interpreter.builder import TFBuilder
from .matching import has_pool, is_float, keeps_type, sole_producer, with_scalar
from .rule import Rule


class ExtremeToClamp(Rule):
    """`max(x, c)` and `min(x, c)` with one number become a clamp."""

    def rewrite(self, op: tf.MaximumOp | tf.MinimumOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op) or not (found := with_scalar(op)):
            return None
        limits = (found[1], inf) if isinstance(op, tf.MaximumOp) else (-inf, found[1])
        return b.activate(found[0], Activation.clamp(*limits))


class NameClamp(Rule):
    """A clip that is a ReLU, a ReLU6 or nothing becomes that."""

    def rewrite(self, op: tf.ClipByValueOp, b: TFBuilder) -> SSAValue | None:
        named = Activation.clamp(*op.function.parameters)
        return b.activate(op.input, named) if named != op.function and keeps_type(op) else None


class MergeClamps(Rule):
    """Two clamps in a row become one, if neither rescales."""

    def rewrite(self, op: tf.ActivationOp, b: TFBuilder) -> SSAValue | None:
        inner = sole_producer(op.input, tf.ActivationOp)
        if (
            inner is None
            or not keeps_type(op)
            or not keeps_type(inner)
            or tf.kind_of(op.output) not in "fq"
        ):
            return None
        both = inner.function.then(op.function)
        return both and b.activate(inner.input, both)


class FuseActivation(Rule):
    """
    A float product takes any activation after it. Other arithmetic, a pool and a quantised product
    take a clamp that doesn't rescale. A clamp on top of another joins it.
    """

    def rewrite(self, op: tf.ActivationOp, b: TFBuilder) -> SSAValue | None:
        layer, function = op.input.owner, op.function
        if (
            not isinstance(layer, tf.ActivatedOp)
            or not op.input.has_one_use()
            or not keeps_type(op)
        ):
            return None
        takes_any = is_float(op) and isinstance(layer, tf.WeightedOp | tf.MatMulOp)
        if not takes_any and (function.limits is None or tf.kind_of(op.output) not in "fq"):
            return None
        slot = (
            layer.last_activation
            if isinstance(layer, tf.ConvolutionOp) and layer.pool
            else layer.activation
        )
        if (both := slot.data.then(function)) is None:
            return None
        name = "last_activation" if has_pool(layer) else "activation"
        return b.rebuild(layer, **{name: ActivationAttr(both)})


class FusePool(Rule):
    """
    A convolution takes the pool after it, and records which activation comes before and after.
    """

    def rewrite(self, op: tf.PoolOp, b: TFBuilder) -> SSAValue | None:
        conv = op.input.owner
        if not isinstance(conv, tf.ConvolutionOp) or conv.pool or not op.input.has_one_use():
            return None
        if not keeps_type(op):
            return None
        return b.rebuild(conv, pool=tf.PoolingAttr(op.pooling), last_activation=op.activation)


class ActivateBeforeMaxPool(Rule):
    """An activation after a fused max pool moves before it, if it never decreases."""

    def rewrite(self, op: tf.ConvolutionOp, b: TFBuilder) -> SSAValue | None:
        last = op.last_activation.data
        if (
            op.pool is None
            or op.pool.data.kind != "max"
            or last == tf.NONE
            or not last.never_decreases
        ):
            return None
        if (both := op.activation.data.then(last)) is None:
            return None
        return b.rebuild(
            op, activation=ActivationAttr(both), last_activation=ActivationAttr(tf.NONE)
        )
