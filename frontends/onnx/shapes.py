"""ONNX's constants and shape ops."""

from math import ceil, prod

import numpy as np
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import tf
from ...dialects.attributes import axis_in, element_of, require, shape_of
from ...dialects.shaped import require_size
from .. import idioms
from ..importer import Value
from .node import OnnxNode, element_for_code

_CONSTANTS = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}


def constant(node: OnnxNode) -> SSAValue:
    for name, dtype in {"value": None, **_CONSTANTS}.items():
        if (value := node.attribute(name)) is not None:
            return node.constant(np.asarray(value, dtype))
    raise VerifyException("sparse and string constants are not supported")


def constant_of_shape(node: OnnxNode) -> SSAValue:
    value = node.constant(node.attribute("value", np.zeros(1, np.float32)).reshape(()))
    return idioms.broadcast_to(node, value, node.ints(0, "shape"))


def cast(node: OnnxNode) -> SSAValue:
    # These two concern only float8.
    node.ignore("saturate", "round_mode")
    element = element_of(node.input(1)) if node.has(1) else element_for_code(node.attribute("to"))
    return node.add(tf.CastOp, node.input(0), element=element)


def shape(node: OnnxNode) -> SSAValue:
    return node.indices(shape_of(node.input(0))[node.attribute("start") : node.attribute("end")])


def reshape(node: OnnxNode) -> SSAValue:
    """A 0 keeps the input's size."""
    x, sizes, is_literal = node.input(0), node.ints(1, "shape"), node.attribute("allowzero")
    sizes = [size if size or is_literal else shape_of(x)[axis] for axis, size in enumerate(sizes)]
    return node.add(tf.ReshapeOp, x, node.indices(sizes))


def flatten(node: OnnxNode) -> SSAValue:
    x, axis = node.input(0), node.attribute("axis", 1)
    return node.reshape(x, (prod(shape_of(x)[:axis]), prod(shape_of(x)[axis:])))


def transpose(node: OnnxNode) -> SSAValue:
    x = node.input(0)
    return node.transpose(x, node.attribute("perm", range(len(shape_of(x)))[::-1]))


def split(node: OnnxNode) -> list[SSAValue]:
    """Without sizes, the last part may be the shorter."""
    x, axis = node.input(0), node.attribute("axis", 0)
    count, total = len(node.source.outputs), shape_of(x)[int(axis)]
    node.expect(num_outputs=count)
    even = [ceil(total / count)] * (count - 1) + [-1]
    return idioms.split(node, x, axis, node.listed("split", 1) or even)


def slice_(node: OnnxNode) -> SSAValue:
    x, starts, ends = node.input(0), node.listed("starts", 1) or [], node.listed("ends", 2) or []
    axes, steps = (
        node.listed("axes", 3) or range(len(starts)),
        node.listed("steps", 4) or [1] * len(starts),
    )
    spans = list(map(range, shape_of(x)))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Going backwards, ONNX moves a start before the axis onto its first element.
        spans[axis] = spans[axis][max(start, -len(spans[axis])) : end : step]
    return node.slice(x, spans)


def pad(node: OnnxNode) -> SSAValue:
    """A negative width crops."""
    x, mode, pads = node.input(0), node.attribute("mode", "constant"), node.listed("pads", 1) or []
    rank = len(shape_of(x))
    widths = np.zeros((rank, 2), np.int64)
    widths[[axis_in(axis, rank) for axis in node.listed("axes", 3) or range(rank)]] = np.reshape(
        pads, (2, -1)
    ).T
    crops, widths = np.maximum(-widths, 0).tolist(), np.maximum(widths, 0).tolist()
    value = node.scalar(2, "value") if node.has(2) else node.attribute("value", 0)
    if mode == "constant":
        require(tf.kind_of(x) == "f" or abs(value) <= 2**24, "its value is too large")
        x = node.add(tf.PadOp, x, node.indices(np.reshape(widths, (-1, 2))), value=float(value))
    x = node.slice(x, [range(a, size - b) for (a, b), size in zip(crops, shape_of(x), strict=True)])
    if mode == "constant":
        return x
    if mode == "reflect":
        return node.add(tf.MirrorPadOp, x, node.indices(widths))
    require(mode in ("edge", "wrap"), f"the mode {mode} is unknown")
    for axis, (pair, size) in enumerate(zip(widths, shape_of(x), strict=True)):
        if any(pair):
            require_size((size + sum(pair),))
            x = idioms.gather(node, x, node.indices(np.pad(np.arange(size), pair, mode)), axis)
    return x


def dropout(node: OnnxNode) -> list[SSAValue]:
    node.ignore("ratio", "seed")
    x = node.input(0)
    require(not node.has(2) or not node.scalar(2, "training mode"), "training is not supported")
    mask = idioms.broadcast_to(node, node.constant(np.array(True)), shape_of(x))
    return [node.add(tf.IdentityOp, x), mask]


def branch(node: OnnxNode) -> list[Value]:
    node.ignore("then_branch", "else_branch")
    return node.call("then_branch" if idioms.is_true(node.input(0), "condition") else "else_branch")
