"""Rules that find a float activation in its parts."""

from math import copysign, pi, sqrt

from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import shape_of
from ...dialects.tf import Activation
from ...interpreter.builder import TFBuilder
from .matching import (
    Line,
    are_private,
    as_line,
    as_power,
    as_product,
    either_order,
    has_pool,
    is_about,
    is_float,
    producer,
    sole_producer,
    with_scalar,
)
from .rule import Rule


def _ceiling(value: SSAValue) -> float | None:
    """The upper limit, if the value is a clamp from 0 that nothing else uses, alone or fused."""
    op = value.owner
    if (
        not value.has_one_use()
        or not isinstance(op, tf.ActivationOp | tf.ActivatedOp)
        or has_pool(op)
    ):
        return None
    limits = (op.function if isinstance(op, tf.ActivationOp) else op.activation.data).limits
    return limits[1] if limits and limits[0] == 0 else None


def _gated(op: tf.MulOp) -> list[tuple[float, SSAValue, SSAValue]]:
    """The ways to read a product as `number * x * gate`."""
    number, factors = as_product(op)
    if not is_float(op) or len(factors) != 2:
        return []
    return [(number, factors[0], factors[1]), (number, factors[1], factors[0])]


class FormHardSigmoid(Rule):
    """`relu6(x) / 6` becomes a hard sigmoid with offset 0, and likewise for any clamp from 0."""

    def rewrite(self, op: tf.MulOp, b: TFBuilder) -> SSAValue | None:
        found = with_scalar(op)
        if not is_float(op) or not found or not is_about(found[1] * (_ceiling(found[0]) or 0), 1):
            return None
        clamp = found[0].owner
        assert isinstance(clamp, tf.TFOp)
        x = (
            clamp.input
            if isinstance(clamp, tf.ActivationOp)
            else b.rebuild(clamp, activation=tf.ActivationAttr(tf.NONE))
        )
        return b.activate(
            b.activate(x, Activation("hard_sigmoid", (found[1], 0))), op.activation.data
        )


class FoldRampOffset(Rule):
    """A hard sigmoid of `x + c` takes `c` into its offset, as in `relu6(x + 3) / 6`."""

    def rewrite(self, op: tf.HardSigmoidOp, b: TFBuilder) -> SSAValue | None:
        shift = sole_producer(op.input, tf.AddV2Op)
        if not is_float(op) or shift is None or not (found := with_scalar(shift)):
            return None
        return b.rebuild(op, found[0], offset=op.offset.data + found[1])


class FormHardSwish(Rule):
    """`x * hard_sigmoid(x)` becomes a hard swish, as does `x * relu6(x + c) / 6` in any order."""

    def rewrite(self, op: tf.MulOp, b: TFBuilder) -> SSAValue | None:
        for number, x, gate in _gated(op):
            ramp, clamp, parameters = sole_producer(gate, tf.HardSigmoidOp), gate.owner, None
            if ramp and ramp.input is x and is_about(number, 1):
                parameters = ramp.function.parameters
            elif is_about(number * (_ceiling(gate) or 0), 1):
                if isinstance(clamp, tf.ActivationOp) and (line := as_line(clamp.input))[:2] == (
                    x,
                    1,
                ):
                    parameters = number, line.offset
                elif (
                    isinstance(clamp, tf.AddV2Op)
                    and (found := with_scalar(clamp))
                    and found[0] is x
                ):
                    parameters = number, found[1]
            if parameters:
                return b.activate(
                    b.activate(x, Activation("hard_swish", parameters)), op.activation.data
                )
        return None


class FormSwish(Rule):
    """`x * sigmoid(x)` becomes SiLU."""

    def rewrite(self, op: tf.MulOp, b: TFBuilder) -> SSAValue | None:
        for number, x, gate in _gated(op):
            if (
                number == 1
                and (sigmoid := sole_producer(gate, tf.SigmoidOp))
                and sigmoid.input is x
            ):
                return b.activate(b.add(tf.SwishOp, x), op.activation.data)
        return None


class FormGelu(Rule):
    """`x * (1 + erf(x / sqrt(2))) / 2` becomes GELU, and so does its approximation with tanh."""

    def rewrite(self, op: tf.MulOp, b: TFBuilder) -> SSAValue | None:
        for number, x, gate in _gated(op):
            outer = as_line(gate)
            curve = sole_producer(outer.base, tf.ErfOp) or sole_producer(outer.base, tf.TanhOp)
            if curve is None or (inner := as_line(curve.input)).offset:
                continue
            # Both curves are odd, so a sign may stand inside or outside.
            halves = number * outer.offset, number * outer.factor * copysign(1, inner.factor)
            is_exact = isinstance(curve, tf.ErfOp)
            if (
                all(is_about(half, 0.5) for half in halves)
                and is_about(abs(inner.factor), sqrt(0.5 if is_exact else 2 / pi))
                and (inner.base is x if is_exact else self._is_cubic(inner.base, x))
            ):
                return b.activate(b.add(tf.GeluOp, x, approximate=not is_exact), op.activation.data)
        return None

    @staticmethod
    def _is_cubic(value: SSAValue, x: SSAValue) -> bool:
        """`x + 0.044715 * x**3`."""
        total = sole_producer(value, tf.AddV2Op)
        for first, second in either_order(total) if total else ():
            if first is x and (product := sole_producer(second, tf.MulOp)):
                number, factors = as_product(product)
                is_cube = factors == [x] * 3 or (len(factors) == 1 and as_power(factors[0], 3) is x)
                return is_cube and is_about(number, 0.044715)
        return False


class FormLeakyRelu(Rule):
    """`max(x, a * x)` with `a` up to 1 becomes a leaky ReLU, as does a PReLU with one slope."""

    def rewrite(self, op: tf.MaximumOp | tf.PReluOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        if isinstance(op, tf.PReluOp):
            found = with_scalar(op)
            return (
                b.add(tf.LeakyReluOp, op.lhs, alpha=found[1])
                if found and found[0] is op.lhs
                else None
            )
        for x, other in either_order(op):
            if (
                other is not x
                and (line := as_line(other)) == Line(x, line.factor)
                and line.factor <= 1
            ):
                return b.add(tf.LeakyReluOp, x, alpha=float(line.factor))
        return None


class FormSoftmax(Rule):
    """
    `exp(x) / sum(exp(x))` along the last axis becomes softmax, also with the maximum taken off.
    """

    def rewrite(self, op: tf.DivOp, b: TFBuilder) -> SSAValue | None:
        def of_rows(reduction: tf.ReductionOp | None, x: SSAValue) -> bool:
            if reduction is None or reduction.input is not x or reduction.keep_dims is None:
                return False
            return reduction.reduced == (len(shape_of(x)) - 1,)

        powers = producer(op.lhs, tf.ExpOp)
        if not is_float(op) or powers is None or not of_rows(producer(op.rhs, tf.SumOp), op.lhs):
            return None
        if not are_private(op.operands, op):
            return None
        x, shift = powers.input, sole_producer(powers.input, tf.SubOp)
        if shift and of_rows(sole_producer(shift.rhs, tf.MaxOp), shift.lhs):
            x = shift.lhs
        return b.activate(b.add(tf.SoftmaxOp, x), op.activation.data)
