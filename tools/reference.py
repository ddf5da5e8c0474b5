"""Runs a `tf` module in NumPy, and reports it as a run on the chip is."""

from xdsl.dialects.builtin import ModuleOp

from .. import interpreter
from ..dialects import tf
from ..dialects.attributes import node_name, shape_of
from ..dialects.network import input_ports, main_function, output_ports, returned
from ..errors import GapforgeError
from .models import is_tf
from .results import Layer, Result
from .samples import Inputs, join_samples, split_samples


def run_reference(module: ModuleOp, inputs: Inputs | None) -> Result:
    if not is_tf(module):
        raise GapforgeError("the reference runs tf ops, and this module is lowered already")
    function = main_function(module)
    samples = split_samples(input_ports(function), inputs)
    traces = [dict(interpreter.trace(function, sample)) for sample in samples]
    values = {value: join_samples([trace[value] for trace in traces]) for value in traces[0]}
    outputs = zip(output_ports(function), returned(function), strict=True)
    layers = [
        Layer(node_name(op), op.kind, shape_of(op.output), op.macs, values=values[op.output])
        for op in function.body.ops
        if isinstance(op, tf.TFOp) and not isinstance(op, tf.ConstOp)
    ]
    return Result({port.name: values[value] for port, value in outputs}, layers)
