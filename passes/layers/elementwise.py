"""The launches of ops that compute each byte from those at its place."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ...dialects import npu
from ...dialects.attributes import Shape, shape_of
from ...dialects.npu.regions import Box
from ..kernels.elementwise import Add, Extreme, LookUp, Mul, TableAdd
from ..kernels.kernel import Axis, Lanewise
from .geometry import box_axes, in_lanes
from .launches import Launch, Traffic, cold_cycles, merged, share


def by_lanes(make: Callable[..., Lanewise], axes: Iterable[Axis], width: int = 4) -> list[Launch]:
    """Takes a few bytes of the last axis at a time, if there are enough to repay the code."""
    *_, last = axes = list(axes)
    *outer, last = merged(axes) or [last]
    options: list[list[Launch]] = []
    for most in (1, width):
        options.append(launches := [])
        for lanes, offsets, runs in in_lanes((0,) * len(last.steps), last, most):
            body = make(lanes=lanes, gaps=last.steps if lanes > 1 else ())
            # Bytes come in bursts from one bank, which makes three accesses as bad as four.
            traffic = Traffic(min(4 * lanes / body.cycles, 0.8))
            launches += share(body, body.cycles, offsets, (*outer, runs), traffic)
    return min(options, key=cold_cycles)


def _add(op: npu.AddOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    make = partial(Add, terms=op.terms.get_values(), limits=op.limits.get_values())
    return by_lanes(make, box_axes(box, op.reaches(), strides))


def _table_add(op: npu.TableAddOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    terms = op.terms.get_values() if op.terms else ()
    make = partial(TableAdd, squares=op.squares is not None, terms=terms)
    return by_lanes(make, box_axes(box, op.reaches(), strides), 2)


def _look_up(op: npu.LookUpOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    return by_lanes(LookUp, box_axes(box, op.reaches(), strides))


def _extreme(op: npu.ExtremeOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    make = partial(Extreme, lower=op.lower is not None)
    return by_lanes(make, box_axes(box, op.reaches(), strides))


def _mul(op: npu.MulOp, box: Box, strides: Sequence[Shape]) -> list[Launch]:
    axes, zero_points = box_axes(box, op.reaches(), strides), op.zero_points.get_values()
    make = partial(Mul, form=op.form.data, offset=op.offset.value.data, zero_points=zero_points)
    width = 4 if (merged(axes) or axes)[-1].steps[-1] == 1 else 1
    repeated = [i for i in range(2) if shape_of(op.operands[i]) != shape_of(op.output)]
    options = (by_lanes(partial(make, factor=i), axes, width) for i in (-1, *repeated))
    return min(options, key=cold_cycles)


RULES = _add, _extreme, _look_up, _mul, _table_add
