"""Branches, loops, lists of tensors and variables, all resolved at compile time."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects.attributes import require
from .. import idioms
from ..importer import Marker, Results, TensorList, Value, Values, lookup
from .graph import LOOP, Loop
from .node import TensorFlowNode


def _all_values(node: TensorFlowNode) -> list[Value]:
    return list(map(node.value, range(len(node.inputs))))


def _switch(node: TensorFlowNode) -> list[Value]:
    outputs = [node.value(0), Marker.DEAD]
    return outputs[::-1] if idioms.is_true(node.value(1), "condition") else outputs


def _merge(node: TensorFlowNode) -> Value:
    live = [value for value in _all_values(node) if value is not Marker.DEAD]
    require(len(live) == 1, "several of its branches are taken")
    return live[0]


def _if(node: TensorFlowNode) -> list[Value]:
    branch = "then" if idioms.is_true(node.value(0), "condition") else "else"
    return node.call(f"{branch}_branch", _all_values(node)[1:])


def _while(node: TensorFlowNode) -> Sequence[Value]:
    return idioms.unroll(_all_values(node), partial(node.call, "cond"), partial(node.call, "body"))


def _frame(node: TensorFlowNode) -> Sequence[Value]:
    """In each iteration, either the exits are dead or all else is."""
    loop: Loop = node.source.details
    values: Values = {e.outputs[0]: v for e, v in zip(loop.enters, _all_values(node), strict=True)}
    for iteration in range(idioms.MAX_ITERATIONS):
        values |= {m.outputs[0]: lookup(values, m.inputs[iteration > 0]) for m in loop.merges}
        node.importer.run(loop.body, values)
        exits = [values[output] for output in node.source.outputs]
        if any(value is not Marker.DEAD for value in exits):
            return exits
    raise VerifyException(f"it runs more than the limit of {idioms.MAX_ITERATIONS} iterations")


def _variable(node: TensorFlowNode) -> SSAValue:
    variables = node.importer.context[0].variables
    require(node.source.name in variables, "its value is not in the file; freeze the graph first")
    return node.constant(np.asarray(variables[node.source.name]()))


def _empty_list(node: TensorFlowNode, index: int) -> TensorList:
    count = node.scalar(index, "length")
    require(count <= idioms.MAX_ITERATIONS, f"a list has {idioms.MAX_ITERATIONS} tensors at most")
    return TensorList((None,) * count)


def _written(tensors: TensorList, indices: Sequence[int], values: Sequence[SSAValue]) -> TensorList:
    require(
        all(0 <= index < idioms.MAX_ITERATIONS for index in indices), "an index is out of range"
    )
    items = [*tensors.items, *[None] * (max(indices) + 1 - len(tensors.items))]
    for index, value in zip(indices, values, strict=True):
        items[index] = value
    return TensorList(tuple(items))


def _read(tensors: TensorList, indices: Sequence[int] | None = None) -> list[SSAValue]:
    items = tensors.items if indices is None else [tensors.items[index] for index in indices]
    present = [item for item in items if item is not None]
    require(len(present) == len(items), "it reads a tensor of a list that nothing has written")
    return present


def _unpacked(node: TensorFlowNode, index: int) -> list[SSAValue]:
    return idioms.unpack(node, node.input(index), 0)


CONTROL: dict[str, Callable[[TensorFlowNode], Results]] = {
    **dict.fromkeys(
        ("Exit", "LoopCond", "NextIteration", "ReadVariableOp", "Snapshot"), lambda n: n.value(0)
    ),
    **dict.fromkeys(("If", "StatelessIf"), _if),
    **dict.fromkeys(("StatelessWhile", "While"), _while),
    **dict.fromkeys(("VarHandleOp", "Variable", "VariableV2", "Placeholder"), _variable),
    LOOP: _frame,
    "IdentityN": _all_values,
    "Merge": _merge,
    "NoOp": lambda n: TensorList(()),
    "Switch": _switch,
    # A TensorArray's contents travel in its last input, the flow.
    "TensorArrayV3": lambda n: [_empty_list(n, 0)] * 2,
    "TensorArrayGatherV3": lambda n: idioms.pack(n, _read(n.tensors(2), n.ints(1, "indices")), 0),
    "TensorArrayReadV3": lambda n: _read(n.tensors(2), n.ints(1, "index")),
    "TensorArrayScatterV3": lambda n: _written(n.tensors(3), n.ints(1, "indices"), _unpacked(n, 2)),
    "TensorArraySizeV3": lambda n: n.constant(np.array(len(n.tensors(1).items), np.int32)),
    "TensorArrayWriteV3": lambda n: _written(n.tensors(3), n.ints(1, "index"), [n.input(2)]),
    "EmptyTensorList": lambda n: TensorList(()),
    "TensorListFromTensor": lambda n: TensorList(tuple(_unpacked(n, 0))),
    "TensorListGetItem": lambda n: _read(n.tensors(0), n.ints(1, "index")),
    "TensorListLength": lambda n: n.constant(np.array(len(n.tensors(0).items), np.int32)),
    "TensorListPushBack": lambda n: TensorList((*n.tensors(0).items, n.input(1))),
    "TensorListReserve": lambda n: _empty_list(n, 1),
    "TensorListSetItem": lambda n: _written(n.tensors(0), n.ints(1, "index"), [n.input(2)]),
    "TensorListStack": lambda n: idioms.pack(n, _read(n.tensors(0)), 0),
}
