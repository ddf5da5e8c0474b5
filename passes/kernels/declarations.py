"""Kernels as `npu.kernel` ops, and back."""

from dataclasses import fields
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...dialects import npu
from ...dialects.attributes import Ints, integer, ints
from ...errors import GapforgeError
from .channelwise import Channelwise
from .depthwise import Depthwise
from .elementwise import Add, Extreme, LookUp, Mul, TableAdd
from .kernel import Axis, Body, Kernel
from .matmul import MatMul
from .movement import Copy, Fill, Gather, Patch, Pick
from .pools import AvgPool, MaxPool
from .recurrent import Cell, Gate
from .resize import Bilinear
from .short import ShortMatMul
from .softmax import Softmax, SoftmaxPart
from .sums import ArgMax, Dot, Sum
from .vectors import MatVec, PartialSums, Total

BODIES: dict[str, type[Body]] = {
    body.NAME: body
    for body in (
        Add,
        ArgMax,
        AvgPool,
        Bilinear,
        Cell,
        Channelwise,
        Copy,
        Depthwise,
        Dot,
        Extreme,
        Fill,
        Gate,
        Gather,
        LookUp,
        MatMul,
        MatVec,
        PartialSums,
        Total,
        MaxPool,
        Mul,
        Patch,
        Pick,
        ShortMatMul,
        Softmax,
        SoftmaxPart,
        Sum,
        TableAdd,
    )
}


def _to_attribute(value: Any) -> Attribute:
    if isinstance(value, npu.Form):
        return npu.FormAttr(value)
    return integer(int(value)) if isinstance(value, int) else ints(value)


def _from_attribute(attribute: Attribute) -> Any:
    if isa(attribute, ArrayAttr):
        return tuple(map(_from_attribute, attribute))
    if isa(attribute, Ints):
        return attribute.get_values()
    if isa(attribute, IntegerAttr):
        return attribute.value.data
    if isinstance(attribute, npu.FormAttr):
        return attribute.data
    raise TypeError(f"{attribute} is no parameter")


def declare(symbol: str, kernel: Kernel) -> npu.KernelOp:
    """
    Beside the body's fields it has `steps`, `stagger`, and `axes` with a count and steps for each.
    """
    parameters = {
        field.name: _to_attribute(value)
        for field in fields(kernel.body)
        if (value := getattr(kernel.body, field.name)) != field.default
    }
    parameters["steps"] = ints(kernel.steps)
    if kernel.stagger:
        parameters["stagger"] = integer(kernel.stagger)
    if kernel.axes:
        parameters["axes"] = ArrayAttr(ints((axis.times, *axis.steps)) for axis in kernel.axes)
    return npu.KernelOp.build(
        properties={
            "sym_name": StringAttr(symbol),
            "generator": StringAttr(kernel.body.NAME),
            "parameters": DictionaryAttr(parameters),
        }
    )


def declared(op: npu.KernelOp) -> Kernel:
    try:
        values = {name: _from_attribute(value) for name, value in op.parameters.data.items()}
        steps, axes = values.pop("steps"), values.pop("axes", ())
        stagger = values.pop("stagger", 0)
        body = BODIES[op.generator.data](**values)
        return Kernel(body, steps, tuple(Axis(axis[0], axis[1:]) for axis in axes), stagger)
    except (KeyError, TypeError) as error:
        raise GapforgeError(f"kernel @{op.sym_name.data} is malformed: {error}") from None
