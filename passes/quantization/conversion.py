"""Rewrites each float op as a quantised one."""

from collections.abc import Mapping

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects.builtin import UnknownLoc, i8
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.utils.exceptions import VerifyException

from ...dialects import tf
from ...dialects.attributes import (
    Array,
    element_of,
    node_location,
    node_name,
    require,
    shape_of,
    u8,
)
from ...dialects.network import blame, input_ports
from ...dialects.quant import UniformType
from ...interpreter.builder import TFBuilder
from ...interpreter.meaning import dequantize
from ...interpreter.quantized import quantization
from ..canonicalization.matching import is_weights, times_inputs
from .calibration import Statistics

_FIXED = {
    tf.SoftmaxOp: UniformType.of(i8, 2**-8, -128),
    tf.SigmoidOp: UniformType.of(i8, 2**-8, -128),
    tf.TanhOp: UniformType.of(i8, 2**-7, 0),
}
_READ_EXTREMES = tf.SoftmaxOp, tf.ArgOp, tf.MaxOp, tf.MinOp, tf.RsqrtOp, tf.ReciprocalOp


def type_for(low: float, high: float) -> UniformType:
    scale = max((max(high, 0) - min(low, 0)) / 255, 1e-12) if low or high else 1 / 255
    return UniformType.of(i8, scale, np.clip(round(-128 - min(low, 0) / scale), -128, 127))


def _signed(type: UniformType) -> UniformType:
    """The int8 type with the same real values."""
    require(type.limits[1] - type.limits[0] == 255, f"the chip computes in 8 bits, not in {type}")
    return UniformType.of(i8, type.scales, type.zero_points - (type.limits[0] + 128), type.axis)


def _real(value: SSAValue) -> Array | None:
    stored = value.owner.input if isinstance(value.owner, tf.DequantizeOp) else value
    values = tf.constant_value(stored)
    return None if values is None else dequantize(stored, values)


def _keeps_scale(op: tf.TFOp) -> bool:
    if isinstance(op, tf.PadOp):
        return op.value.data == 0
    return isinstance(op, tf.MovementOp | tf.PoolOp | tf.ResizeOp) and not isinstance(
        op, tf.ConcatV2Op
    )


class Conversion:
    """A value's scale is the model's own where it has one, and else comes from the statistics."""

    def __init__(self, function: FuncOp, statistics: Mapping[SSAValue, Statistics]):
        self.function, self.statistics = function, statistics
        *self.old, self.terminator = function.body.ops
        self.b = TFBuilder(Builder(InsertPoint.before(self.terminator)), UnknownLoc())
        self.values: dict[SSAValue, SSAValue] = {}

    def run(self) -> None:
        for port, argument in zip(input_ports(self.function), self.function.args, strict=True):
            self.values[argument] = argument
            if tf.kind_of(argument) == "f":
                self.b.location = node_location(port.name)
                user = argument.get_user_of_unique_use()
                ties = user.ties if isinstance(user, tf.QuantizeOp) else None
                with blame(f"input {port.name!r}"):
                    self.values[argument] = self.b.add(
                        tf.QuantizeOp, argument, element=self._type(argument), ties=ties
                    )
        for op in self.old:
            if isinstance(op, tf.TFOp) and not (
                is_weights(op.output) and tf.kind_of(op.output) == "f"
            ):
                self.b.location = op.location
                with blame(f"node {node_name(op)!r}"):
                    self.values[op.output] = self._convert(op)
        results: list[SSAValue] = []
        for old in self.terminator.operands:
            new = self._operand(old)
            self.b.location = new.op.location if isinstance(new, OpResult) else self.b.location
            results.append(
                self.b.add(tf.DequantizeOp, new, element=element_of(old))
                if tf.kind_of(old) == "f"
                else new
            )
        self.terminator.operands = results
        for op in reversed(self.old):
            op.detach()
            op.erase()

    def _type(self, value: SSAValue, depth: int = 8) -> Attribute:
        users = [use.operation for use in value.uses]
        if stated := next((user for user in users if isinstance(user, tf.QuantizeOp)), None):
            return _signed(quantization(stated.output))
        if type(value.owner) in _FIXED:
            return next(fixed for kind, fixed in _FIXED.items() if isinstance(value.owner, kind))
        # It needs no second rounding if it takes the scale of what it is moved into.
        follower = users[0] if len(users) == 1 else None
        defers = isinstance(follower, tf.ConcatV2Op | tf.PadOp) or value not in self.statistics
        if isinstance(follower, tf.MovementOp) and defers and depth:
            return self._type(follower.output, depth - 1)
        if value not in self.statistics:
            raise VerifyException(
                "it is float, and the chip needs integers; give samples with --calibrate DATA"
            )
        seen = self.statistics[value]
        # What leaves the network is read for its extremes, so it is not clipped.
        is_result = self.terminator in users or any(
            isinstance(user, _READ_EXTREMES) for user in users
        )
        return type_for(*((seen.low, seen.high) if is_result else seen.range))

    def _operand(self, value: SSAValue, element: Attribute | None = None) -> SSAValue:
        if value not in self.values:
            real = _real(value)
            assert real is not None, "every other value is converted before its use"
            require(np.isfinite(real).all(), "it has a constant that is not finite")
            if (
                isinstance(holder := value.owner, tf.DequantizeOp)
                and quantization(holder.input).axis is None
            ):
                own = _signed(quantization(holder.input))
            else:
                own = type_for(float(real.min(initial=0)), float(real.max(initial=0)))
            return self.b.add(tf.QuantizeOp, self.b.constant(real), element=element or own)
        return self._as(self.values[value], element or element_of(self.values[value]))

    def _as(self, x: SSAValue, element: Attribute) -> SSAValue:
        source = x.owner.input if isinstance(x.owner, tf.QuantizeOp) else x
        if (
            element_of(source) == element
            and tf.kind_of(source) == "q"
            and _signed(quantization(x)) == element
        ):
            return source
        return x if element_of(x) == element else self.b.add(tf.QuantizeOp, x, element=element)

    def _convert(self, op: tf.TFOp) -> SSAValue:
        if "f" not in map(tf.kind_of, (*op.operands, op.output)):
            return self.b.builder.insert(
                op.clone({value: self.values[value] for value in op.operands})
            ).output
        match op:
            case tf.DequantizeOp():
                return self._operand(op.input, _signed(quantization(op.input)))
            case tf.QuantizeOp():
                return self._operand(op.input, element_of(op.output))
            case tf.CastOp():
                return self._cast(op)
            case tf.WeightedOp():
                return self._weighted(op)
            case _:
                pass
        element = element_of(op.output)
        if tf.kind_of(op.output) == "f":
            keeps = _keeps_scale(op) and op.operands[0] in self.values
            element = element_of(self.values[op.operands[0]]) if keeps else self._type(op.output)
            element = _FIXED[tf.SoftmaxOp] if isinstance(op, tf.SoftmaxOp) else element
        shared = element if isinstance(op, tf.MovementOp) else None
        operands = [self._operand(x, shared if tf.kind_of(x) == "f" else None) for x in op.operands]
        return self.b.rebuild(
            op, *([operands] if isinstance(op, tf.ConcatV2Op) else operands), element=element
        )

    def _cast(self, op: tf.CastOp) -> SSAValue:
        x = self._operand(op.input)
        require(tf.kind_of(op.output) == "f", "the chip has no cast from float to a plain type")
        if tf.kind_of(op.input) == "f":
            return x
        x = self.b.cast(x, i8) if tf.kind_of(x) == "b" else x
        storage = element_of(x)
        require(storage in (i8, u8), f"the chip computes in 8 bits, not in {storage}")
        plain = UniformType.of(i8 if storage == i8 else u8, 1, 0)
        return self._as(self.b.bitcast(x, plain), _signed(plain))

    def _weighted(self, op: tf.WeightedOp) -> SSAValue:
        x, weights = self._operand(op.input), _real(op.weights)
        bias = np.zeros(shape_of(op.weights)[-1]) if op.bias is None else _real(op.bias)
        if weights is None or bias is None:
            raise VerifyException("its weights and its bias must be constant")
        require(
            np.isfinite(weights).all() and np.isfinite(bias).all(), "its weights are not finite"
        )
        scale, last = quantization(x).scale, weights.ndim - 1
        holder = op.weights.owner
        if isinstance(holder, tf.DequantizeOp) and quantization(holder.input).axis in (None, last):
            type = _signed(quantization(holder.input))
        else:
            largest = np.abs(weights).reshape(-1, len(bias)).max(axis=0)
            # The bias must fit its 32 bits, however small the weights are.
            scales = np.maximum(np.maximum(largest / 127, np.abs(bias) / scale / 2**30), 1e-20)
            type = UniformType.of(i8, scales, np.zeros(len(bias)), last)
        stored = self.b.add(tf.QuantizeOp, self.b.constant(weights), element=type)
        if (seen := self.statistics.get(op.input)) and not isinstance(op, tf.Conv2DTransposeOp):
            # What the weights' rounding adds to each channel, for an input at its mean.
            rounded = _real(stored)
            assert rounded is not None, "an op on constants that doesn't grow is folded"
            effects = times_inputs(weights - rounded, seen.mean)
            bias = bias + effects.reshape(-1, len(bias)).sum(axis=0)
        steps = np.clip(
            np.rint(bias / (scale * type.scales.astype(np.float64))), -(2**31), 2**31 - 1
        )
        return self.b.rebuild(
            op, x, stored, self.b.constant(steps.astype(np.int32)), element=self._type(op.output)
        )
