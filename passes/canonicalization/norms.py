"""Rules that find layer norm and RMS norm in their parts."""

from dataclasses import dataclass, field

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Array, Shape, shape_of
from ...dialects.tf import constant_value
from ...interpreter.builder import TFBuilder
from .matching import (
    along_last_axes,
    are_private,
    as_power,
    either_order,
    is_float,
    producer,
    sole_producer,
    with_constant,
    with_scalar,
)
from .rule import Rule


@dataclass
class _Deviation:
    """`sqrt(mean((x - centre)**2) + epsilon)` over the last axes. RMS norm has no centre."""

    x: SSAValue
    centre: SSAValue | None
    shape: Shape
    """Of those axes."""
    epsilon: float
    parts: list[SSAValue] = field(default_factory=list[SSAValue])

    def build(self, b: TFBuilder, gamma: Array | float = 1, beta: Array | float = 0) -> SSAValue:
        affine = (b.like(self.x, np.broadcast_to(values, self.shape)) for values in (gamma, beta))
        kind = tf.RMSNormOp if self.centre is None else tf.LayerNormOp
        return b.add(kind, self.x, *affine, epsilon=self.epsilon)


def _mean(value: SSAValue) -> tf.MeanOp | None:
    """One over the last axes that keeps them, so that it broadcasts back along them."""
    mean = producer(value, tf.MeanOp)
    if mean is None or mean.keep_dims is None or not mean.reduced:
        return None
    return mean if mean.reduced == tuple(range(mean.reduced[0], len(shape_of(value)))) else None


def _centred(value: SSAValue, kind: type[tf.BinaryOp], shape: Shape) -> tf.MeanOp | None:
    """The mean, if the value is an op of `x` and its mean."""
    op = producer(value, kind)
    pairs = () if op is None else [op.operands] if kind is tf.SubOp else either_order(op)
    for x, centre in pairs:
        if (mean := _mean(centre)) and mean.input is x and shape_of(centre) == shape:
            return mean
    return None


def _deviation(radicand: SSAValue) -> _Deviation | None:
    total = producer(radicand, tf.AddV2Op)
    found = total and with_scalar(total)
    variance, epsilon = found or (radicand, 0.0)
    if (mean := _mean(variance)) is None or not all(shape_of(mean.input)):
        return None
    squares, shape = mean.input, shape_of(mean.input)[mean.reduced[0] :]
    parts, base = [radicand, variance, squares], as_power(squares, 2)
    centre = _centred(
        base or squares, tf.SubOp if base else tf.SquaredDifferenceOp, shape_of(variance)
    )
    if centre:
        return _Deviation(
            centre.input, centre.output, shape, epsilon, [*parts, centre.output, base or squares]
        )
    return base and _Deviation(base, None, shape, epsilon, parts)


def _inverse_deviation(value: SSAValue) -> _Deviation | None:
    """As `rsqrt(v)`, `reciprocal(sqrt(v))` or `1 / sqrt(v)`."""
    root: tf.UnaryOp | None = producer(value, tf.RsqrtOp)
    quotient = producer(value, tf.DivOp)
    if inverse := producer(value, tf.ReciprocalOp):
        root = producer(inverse.input, tf.SqrtOp)
    elif quotient and with_scalar(quotient) == (quotient.rhs, 1):
        root = producer(quotient.rhs, tf.SqrtOp)
    if root is None or (deviation := _deviation(root.input)) is None:
        return None
    deviation.parts += value, root.output
    return deviation


class FormNorm(Rule):
    """
    `(x - mean) / sqrt(variance + e)` over the last axes becomes a layer norm, and `x /
    sqrt(mean(x**2) + e)` an RMS norm. The division may be a product with the inverse root.
    """

    def rewrite(self, op: tf.MulOp | tf.DivOp, b: TFBuilder) -> SSAValue | None:
        for top, other in either_order(op) if isinstance(op, tf.MulOp) else [op.operands]:
            if isinstance(op, tf.MulOp):
                deviation = _inverse_deviation(other)
            else:
                deviation = (root := producer(other, tf.SqrtOp)) and _deviation(root.input)
            if not is_float(op) or not deviation or shape_of(top) != shape_of(op.output):
                continue
            parts = [*deviation.parts, other]
            if deviation.centre is None:
                fits = top is deviation.x
            else:
                mean = _centred(top, tf.SubOp, shape_of(deviation.centre))
                fits = mean is not None and mean.input is deviation.x
                parts += (top, mean.output) if mean else ()
            if fits and are_private(parts, op):
                return b.activate(deviation.build(b), op.activation.data)
        return None


class FormFoldedLayerNorm(Rule):
    """`x * s + (beta - mean * s)` with `s = gamma * rsqrt(variance + e)` becomes a layer norm."""

    def rewrite(self, op: tf.AddV2Op, b: TFBuilder) -> SSAValue | None:
        for first, rest in either_order(op):
            product = producer(first, tf.MulOp)
            for x, scale in either_order(product) if product and is_float(op) else ():
                deviation = _inverse_deviation(scale)
                gamma = np.ones(())
                if deviation is None and (inner := producer(scale, tf.MulOp)):
                    for inverse, other in either_order(inner):
                        if (known := constant_value(other)) is not None:
                            deviation, gamma = _inverse_deviation(inverse), known
                if not deviation or deviation.x is not x or shape_of(x) != shape_of(op.output):
                    continue
                if deviation.centre is None or not (
                    shift := self._shift(rest, deviation.centre, scale)
                ):
                    continue
                affine = [along_last_axes(values, deviation.shape) for values in (gamma, shift[0])]
                if affine[0] is None or affine[1] is None:
                    continue
                if are_private([*deviation.parts, first, scale, *shift[1]], op):
                    return b.activate(deviation.build(b, affine[0], affine[1]), op.activation.data)
        return None

    @staticmethod
    def _shift(
        value: SSAValue, centre: SSAValue, scale: SSAValue
    ) -> tuple[Array, list[SSAValue]] | None:
        """Beta and the parts, of `beta - mean * s` or `-mean * s + beta`."""
        beta, term, sign = np.zeros(()), value, 1
        total = producer(value, tf.AddV2Op) or producer(value, tf.SubOp)
        if total and (found := with_constant(total)):
            term, beta = found
            if isinstance(total, tf.SubOp):
                sign, beta = (1, -beta) if term is total.lhs else (-1, beta)
        product = producer(term, tf.MulOp)
        for mean, other in either_order(product) if product else ():
            negation = producer(mean, tf.NegOp)
            source = negation.input if negation else mean
            if other is scale and source is centre and (sign < 0) != (negation is not None):
                return beta, [value, term, mean]
        return None


class FoldAffineIntoNorm(Rule):
    """
    `norm(x) * c` and `norm(x) + c` change gamma and beta, if `c` spans only the normalised axes.
    """

    def rewrite(self, op: tf.MulOp | tf.AddV2Op, b: TFBuilder) -> SSAValue | None:
        found = with_constant(op)
        if not is_float(op) or not found or not (norm := sole_producer(found[0], tf.NormOp)):
            return None
        gamma, beta = constant_value(norm.gamma), constant_value(norm.beta)
        if gamma is None or beta is None or (c := along_last_axes(found[1], gamma.shape)) is None:
            return None
        affine = (gamma * c, beta * c) if isinstance(op, tf.MulOp) else (gamma, beta + c)
        folded = b.rebuild(norm, norm.input, *(b.like(op.output, values) for values in affine))
        return b.activate(folded, op.activation.data)
