"""Takes float ops apart where a piece needs a scale of its own, or has no integer form."""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker

from ...dialects import tf
from ...dialects.attributes import shape_of
from ...interpreter.builder import TFBuilder
from ..canonicalization.matching import is_float
from ..canonicalization.rule import Rule

_NO_ACTIVATION = tf.ActivationAttr(tf.NONE)


class UnfusePool(Rule):
    """The convolution's range is that before the pool."""

    def rewrite(self, op: tf.ConvolutionOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op) or op.pool is None:
            return None
        y, kind, window = (
            b.rebuild(op, pool=None, last_activation=_NO_ACTIVATION),
            op.pool.data.kind,
            op.pool.data.window,
        )
        geometry = {"ksize": window.size, "strides": window.strides, "padding": window.padding}
        if kind == "max":
            y = b.add(tf.MaxPoolOp, y, element=None, **geometry)
        else:
            y = b.add(
                tf.AvgPoolOp, y, element=None, count_padding=kind == "avg_counting", **geometry
            )
        return b.activate(y, op.last_activation.data)


class UnfuseCurve(Rule):
    """Any activation but a clamp is a table, whose input has a scale."""

    def rewrite(self, op: tf.ActivatedOp, b: TFBuilder) -> SSAValue | None:
        if op.activation.data.limits is not None:
            return None
        return b.activate(b.rebuild(op, activation=_NO_ACTIVATION), op.activation.data)


class ExpandDivision(Rule):
    """A quotient of two activations is a product with a table of reciprocals."""

    def rewrite(self, op: tf.DivOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        return b.add(tf.MulOp, op.lhs, b.add(tf.ReciprocalOp, op.rhs), activation=op.activation)


class ExpandLogSoftmax(Rule):
    """`d - log(sum(exp(d)))`, with `d` the distance from the row's maximum."""

    def rewrite(self, op: tf.LogSoftmaxOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        d = b.add(tf.SubOp, op.input, b.reduce(tf.MaxOp, op.input, [-1], keep=True))
        total = b.reduce(tf.SumOp, b.add(tf.ExpOp, d), [-1], keep=True)
        return b.add(tf.SubOp, d, b.add(tf.LogOp, total))


class ExpandNorm(Rule):
    """The sum of squares is a product of each row with itself, so no square is rounded."""

    def rewrite(self, op: tf.NormOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        count = prod(shape_of(op.gamma))
        x = b.reshape(op.input, (-1, 1, count))
        if isinstance(op, tf.LayerNormOp):
            x = b.add(tf.SubOp, x, b.reduce(tf.MeanOp, x, [2], keep=True))
        squares = b.add(tf.MatMulOp, x, b.reshape(x, (-1, count, 1)))
        if (epsilon := op.epsilon.data * count) > 0:
            squares = b.add(tf.AddV2Op, squares, b.like(x, epsilon))
        y = b.reshape(b.add(tf.MulOp, x, b.add(tf.RsqrtOp, squares)), shape_of(op.output))
        gamma = b.add(tf.MulOp, op.gamma, b.like(x, np.sqrt(count)))
        return b.add(tf.AddV2Op, b.add(tf.MulOp, y, gamma), op.beta)


class ExpandProduct(Rule):
    """Halves of an axis are multiplied, until one element is left."""

    def rewrite(self, op: tf.ProdOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        x = op.input
        for axis in op.reduced:
            while (size := shape_of(x)[axis]) > 1:
                x = b.pad(x, [(0, size % 2 * (i == axis)) for i in range(len(shape_of(x)))], 1)
                halves = (
                    b.slice_axis(x, axis, range(first, size + size % 2, 2)) for first in (0, 1)
                )
                x = b.add(tf.MulOp, *halves)
        return b.reshape(x, shape_of(op.output))


class ExpandComparison(Rule):
    """Two activations are compared by their difference."""

    def rewrite(self, op: tf.ComparisonOp, b: TFBuilder) -> SSAValue | None:
        if tf.kind_of(op.lhs) != "f" or any(tf.constant_value(x) is not None for x in op.operands):
            return None
        return b.rebuild(op, b.add(tf.SubOp, op.lhs, op.rhs), b.like(op.lhs, 0))


class ExpandSelect(Rule):
    """The condition as 0 or 1 weighs the two choices."""

    def rewrite(self, op: tf.SelectV2Op, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        conditions = op.condition, b.add(tf.LogicalNotOp, op.condition)
        terms = (
            b.add(tf.MulOp, b.cast(c, f32), x)
            for c, x in zip(conditions, op.operands[1:], strict=True)
        )
        return b.add(tf.AddV2Op, *terms)


class UnrollRecurrence(Rule):
    """Each step gets ops and scales of its own. The inputs' products are made for all at once."""

    def rewrite(self, op: tf.LSTMOp | tf.GRUOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op):
            return None
        batch, steps, units = shape_of(op.output)
        products = b.add(tf.FullyConnectedOp, op.input, op.weights, op.bias)
        hidden = b.reshape(op.hidden, (batch, 1, units))
        cell = b.reshape(op.cell, (batch, 1, units)) if isinstance(op, tf.LSTMOp) else hidden
        states: dict[int, SSAValue] = {}
        for step in range(steps)[:: 1 if op.backwards is None else -1]:
            own = b.slice_axis(products, 1, range(step, step + 1))
            if isinstance(op, tf.LSTMOp):
                hidden, cell = _lstm_step(op, b, own, hidden, cell)
                states[step] = hidden if op.emit_cell is None else cell
            else:
                states[step] = hidden = _gru_step(op, b, own, hidden)
        return b.concat([states[step] for step in range(steps)], 1)


def _gates(b: TFBuilder, x: SSAValue, units: int, first: int, count: int = 1) -> SSAValue:
    return b.slice_axis(x, -1, range(first * units, (first + count) * units))


def _lstm_step(
    op: tf.LSTMOp, b: TFBuilder, own: SSAValue, hidden: SSAValue, cell: SSAValue
) -> tuple[SSAValue, SSAValue]:
    units = shape_of(hidden)[-1]
    sums = b.add(tf.AddV2Op, own, b.add(tf.FullyConnectedOp, hidden, op.recurrent, None))
    opened = b.add(tf.SigmoidOp, sums)
    input, forget, output = (_gates(b, opened, units, index) for index in (0, 1, 3))
    added = b.add(tf.MulOp, input, b.add(tf.TanhOp, _gates(b, sums, units, 2)))
    cell = b.add(tf.AddV2Op, b.add(tf.MulOp, forget, cell), added)
    if op.clip.data > 0:
        cell = b.activate(cell, tf.Activation.clamp(-op.clip.data, op.clip.data))
    return b.add(tf.MulOp, output, b.add(tf.TanhOp, cell)), cell


def _gru_step(op: tf.GRUOp, b: TFBuilder, own: SSAValue, hidden: SSAValue) -> SSAValue:
    units = shape_of(hidden)[-1]

    def recurrent(x: SSAValue, first: int, count: int) -> SSAValue:
        numbers = (
            _gates(b, value, units, first, count) for value in (op.recurrent, op.recurrent_bias)
        )
        return b.add(tf.FullyConnectedOp, x, *numbers)

    opened = b.add(
        tf.SigmoidOp, b.add(tf.AddV2Op, _gates(b, own, units, 0, 2), recurrent(hidden, 0, 2))
    )
    update, reset = (_gates(b, opened, units, index) for index in (0, 1))
    if op.reset_after is None:
        recalled = recurrent(b.add(tf.MulOp, reset, hidden), 2, 1)
    else:
        recalled = b.add(tf.MulOp, reset, recurrent(hidden, 2, 1))
    candidate = b.add(tf.TanhOp, b.add(tf.AddV2Op, _gates(b, own, units, 2), recalled))
    return b.add(tf.AddV2Op, candidate, b.add(tf.MulOp, update, b.add(tf.SubOp, hidden, candidate)))


@dataclass
class GlobalPoolToMean(Rule):
    """A mean has a scale of its own, where a pool keeps its input's. Something must tell it."""

    is_calibrated: bool

    def rewrite(self, op: tf.AvgPoolOp, b: TFBuilder) -> SSAValue | None:
        if not is_float(op) or op.window.size != shape_of(op.input)[1:3] or any(op.window.padding):
            return None
        if not self.is_calibrated and not isinstance(
            op.output.get_user_of_unique_use(), tf.QuantizeOp
        ):
            return None
        return b.activate(b.reduce(tf.MeanOp, op.input, [1, 2], keep=True), op.activation.data)


RULES = (
    UnfusePool(),
    UnfuseCurve(),
    ExpandDivision(),
    ExpandLogSoftmax(),
    ExpandNorm(),
    ExpandProduct(),
    ExpandComparison(),
    ExpandSelect(),
    UnrollRecurrence(),
)


def expand(module: ModuleOp, is_calibrated: bool) -> None:
    applier = GreedyRewritePatternApplier([*RULES, GlobalPoolToMean(is_calibrated)])
    PatternRewriteWalker(applier).rewrite_module(module)
