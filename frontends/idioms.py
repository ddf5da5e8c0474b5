"""Source ops that every frontend spells with other `tf` ops."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from ..dialects import tf
from ..dialects.attributes import Array, axis_in, broadcast, format_shape, require, shape_of
from ..dialects.shaped import require_size
from ..interpreter.builder import TFBuilder
from .importer import Marker, Node, Value

MAX_ITERATIONS = 10_000


def squeeze(b: TFBuilder, x: SSAValue, axes: Sequence[int] | None) -> SSAValue:
    """Without axes, all those of one element."""
    shape = shape_of(x)
    ones = {axis for axis, size in enumerate(shape) if size == 1}
    dropped = ones if axes is None else {axis_in(axis, len(shape)) for axis in axes}
    require(dropped <= ones, f"axes {axes} of {format_shape(shape)} don't have one element")
    return b.reshape(x, [size for axis, size in enumerate(shape) if axis not in dropped])


def expand(b: TFBuilder, x: SSAValue, axes: Sequence[int]) -> SSAValue:
    """The axes are counted in the result."""
    shape = list(shape_of(x))
    for axis in sorted([axis_in(axis, len(shape) + len(axes)) for axis in axes]):
        shape.insert(axis, 1)
    return b.reshape(x, shape)


def broadcast_to(b: TFBuilder, x: SSAValue, shape: Sequence[int]) -> SSAValue:
    """The shape is broadcast too, as in ONNX."""
    full = require_size(broadcast(shape_of(x), tuple(shape)))
    x = b.reshape(x, (1,) * (len(full) - len(shape_of(x))) + shape_of(x))
    multiples = [n if size == 1 else 1 for size, n in zip(shape_of(x), full, strict=True)]
    return x if shape_of(x) == full else b.add(tf.TileOp, x, multiples=multiples)


def split(b: TFBuilder, x: SSAValue, axis: int, parts: Sequence[int] | int) -> list[SSAValue]:
    """Into so many equal parts, or into these sizes, of which one may be -1."""
    total = shape_of(x)[axis_in(axis, len(shape_of(x)))]
    require(
        not isinstance(parts, int) or 0 < parts <= max(total, 1), f"{total} has no {parts} parts"
    )
    sizes = [total // parts] * parts if isinstance(parts, int) else parts
    sizes = [total - sum(sizes) - 1 if size == -1 else size for size in sizes]
    require(sum(sizes) == total and min(sizes) >= 0, f"{total} doesn't split into {parts}")
    return [b.slice_axis(x, axis, range(*ends)) for ends in pairwise([0, *accumulate(sizes)])]


def unpack(b: TFBuilder, x: SSAValue, axis: int) -> list[SSAValue]:
    count = shape_of(x)[axis_in(axis, len(shape_of(x)))]
    require(count <= MAX_ITERATIONS, f"{count} parts are past the limit of {MAX_ITERATIONS}")
    return [squeeze(b, part, [axis]) for part in split(b, x, axis, count)]


def pack(
    b: TFBuilder, inputs: Sequence[SSAValue], axis: int, element: Attribute | None = None
) -> SSAValue:
    return b.concat([expand(b, x, [axis]) for x in inputs], axis, element)


def gather(b: TFBuilder, x: SSAValue, indices: SSAValue, axis: int) -> SSAValue:
    """One constant index is a slice."""
    axis, known = axis_in(axis, len(shape_of(x))), tf.constant_value(indices)
    if known is None:
        return b.add(tf.GatherV2Op, x, indices, axis=axis)
    size = shape_of(x)[axis]
    require(np.all((-size <= known) & (known < size)), f"an index is outside an axis of {size}")
    if known.size != 1:
        return b.add(tf.GatherV2Op, x, indices, axis=axis)
    index, shape = known.item() % size, shape_of(x)
    part = b.slice_axis(x, axis, range(index, index + 1))
    return b.reshape(part, shape[:axis] + known.shape + shape[axis + 1 :])


def arange(node: Node) -> SSAValue:
    start, limit, step = (node.scalar(i, role) for i, role in enumerate(("start", "limit", "step")))
    (count,) = require_size((max(-int((start - limit) // step), 0),))
    return node.like(node.input(0), start + step * np.arange(count))


def matmul(
    b: TFBuilder,
    lhs: SSAValue,
    rhs: SSAValue,
    flips: Sequence[bool],
    element: Attribute | None = None,
) -> SSAValue:
    """`flips` says which of the two are transposed first."""
    pair = (
        b.move_axis(x, -1, -2) if flip else x for x, flip in zip((lhs, rhs), flips, strict=True)
    )
    return b.add(tf.MatMulOp, *pair, element=element)


def chain(kind: type[tf.TFOp], node: Node) -> SSAValue:
    """A binary op over any number of inputs."""
    return reduce(lambda a, b: node.add(kind, a, b), node.operands())


def clip(b: TFBuilder, x: SSAValue, low: SSAValue | None, high: SSAValue | None) -> SSAValue:
    limits: list[Array | None] = [
        np.array(default) if value is None else tf.constant_value(value)
        for value, default in ((low, -np.inf), (high, np.inf))
    ]
    numbers = [float(limit.item()) for limit in limits if limit is not None and limit.ndim == 0]
    if len(numbers) == 2 and numbers[0] <= numbers[1] and tf.kind_of(x) == "f":
        return b.add(tf.ClipByValueOp, x, low=numbers[0], high=numbers[1])
    x = x if low is None else b.add(tf.MaximumOp, x, low)
    return x if high is None else b.add(tf.MinimumOp, x, high)


def along_last_axis(
    b: TFBuilder, x: SSAValue, axis: int, function: Callable[[SSAValue], SSAValue]
) -> SSAValue:
    return b.move_axis(function(b.move_axis(x, axis, -1)), -1, axis)


def is_true(value: Value, role: str) -> bool:
    known = tf.constant_value(value) if isinstance(value, SSAValue) else None
    if known is None or known.size != 1:
        raise VerifyException(f"its {role} must be known at compile time")
    return bool(known.item())


def unroll(
    state: Sequence[Value],
    condition: Callable[[Sequence[Value]], Sequence[Value]],
    body: Callable[[Sequence[Value]], Sequence[Value]],
) -> Sequence[Value]:
    for _ in range(MAX_ITERATIONS):
        (verdict,) = condition(state)
        if verdict is Marker.UNKNOWN or Marker.UNKNOWN in state:
            return [Marker.UNKNOWN] * len(state)
        if not is_true(verdict, "number of iterations"):
            return state
        state = body(state)
    raise VerifyException(f"it runs more than the limit of {MAX_ITERATIONS} iterations")


SELU = 1.6732632423543772, 1.0507009873554805


def selu(node: Node, alpha: float = SELU[0], gamma: float = SELU[1]) -> SSAValue:
    x = node.input(0)
    return node.add(tf.MulOp, node.add(tf.EluOp, x, alpha=alpha), node.like(x, gamma))


def softsign(node: Node) -> SSAValue:
    x = node.input(0)
    return node.add(tf.DivOp, x, node.add(tf.AddV2Op, node.add(tf.AbsOp, x), node.like(x, 1)))


def einsum(node: Node) -> SSAValue:
    """Of one or two operands, each without a repeated letter: a product between transposes."""
    operands = node.operands()
    left, arrow, wanted = node.attribute("equation").replace(" ", "").partition("->")
    terms: list[str] = left.split(",")
    require(len(terms) == len(operands) <= 2, "it must have one or two operands")
    # An ellipsis becomes digits, lined up from the end.
    spans = [
        len(shape_of(x)) - len(t) + 3 if "..." in t else 0
        for x, t in zip(operands, terms, strict=True)
    ]
    digits = "0123456789"[: max(spans)]
    terms = [t.replace("...", digits[len(digits) - n :]) for t, n in zip(terms, spans, strict=True)]
    once = sorted(c for c in left if c.isalpha() and left.count(c) == 1)
    wanted = wanted.replace("...", digits) if arrow else digits + "".join(once)
    require(
        all(len(set(term)) == len(term) for term in terms), "a repeated letter is not supported"
    )

    def arranged(x: SSAValue, term: str, order: Sequence[str]) -> SSAValue:
        """Sums over the letters that the order lacks."""
        if summed := [axis for axis, c in enumerate(term) if c not in order]:
            x = node.reduce(tf.SumOp, x, summed, keep=False)
        kept = [c for c in term if c in order]
        return node.transpose(x, [kept.index(c) for c in order])

    if len(operands) == 1:
        return arranged(operands[0], terms[0], wanted)
    batch = [c for c in wanted if c in terms[0] and c in terms[1]]
    inner = [c for c in terms[0] if c in terms[1] and c not in wanted]
    rows, columns = ([c for c in term if c in wanted and c not in batch] for term in terms)
    lhs = arranged(operands[0], terms[0], batch + rows + inner)
    rhs = arranged(operands[1], terms[1], batch + inner + columns)
    count, outer = len(batch), shape_of(lhs)[len(batch) : len(batch + rows)]
    last = shape_of(rhs)[len(batch + inner) :]
    lhs = node.reshape(lhs, (*shape_of(lhs)[:count], prod(outer), -1))
    y = node.add(tf.MatMulOp, lhs, node.reshape(rhs, (*shape_of(rhs)[:count], -1, prod(last))))
    y = node.reshape(y, (*shape_of(y)[:count], *outer, *last))
    return arranged(y, "".join(batch + rows + columns), wanted)
