"""Runs a `tf` module in NumPy, and reports it as a run on the chip is."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from .. import interpreter
from ..dialects import tf
from ..dialects.attributes import Array, node_name, shape_of
from ..dialects.network import input_ports, main_function, output_ports, returned
from ..errors import GapforgeError
from .models import is_tf
from .results import Layer, Result, join_results
from .samples import Inputs, iterate_samples


def run_reference(module: ModuleOp, inputs: Inputs | None, keep_values: bool = True) -> Result:
    if not is_tf(module):
        raise GapforgeError("the reference runs tf ops, and this module is lowered already")
    function = main_function(module)
    samples = iterate_samples(input_ports(function), inputs)
    return join_results((_run(function, sample) for sample in samples), keep_values)


def _run(function: FuncOp, sample: list[Array]) -> Result:
    values = dict(interpreter.trace(function, sample))
    outputs = zip(output_ports(function), returned(function), strict=True)
    layers = [
        Layer(node_name(op), op.kind, shape_of(op.output), op.macs, values=values[op.output])
        for op in function.body.ops
        if isinstance(op, tf.TFOp) and not isinstance(op, tf.ConstOp)
    ]
    return Result({port.name: values[value] for port, value in outputs}, layers)
