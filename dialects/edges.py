"""The chip has no FPU, so a float input or output is converted off it."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from . import tf
from .attributes import tensor_type
from .network import Port, input_ports, output_ports, returned


def chip_input(argument: SSAValue) -> SSAValue:
    """The argument, or what the one `tf.Quantize` that reads a float one makes of it."""
    user = argument.get_user_of_unique_use()
    return (
        user.output if isinstance(user, tf.QuantizeOp) and tf.kind_of(argument) == "f" else argument
    )


def chip_output(result: SSAValue) -> SSAValue:
    return result.owner.input if isinstance(result.owner, tf.DequantizeOp) else result


def chip_ports(function: FuncOp) -> tuple[list[Port], list[Port]]:
    """The inputs and the outputs as they lie in L2."""
    inputs = zip(input_ports(function), map(chip_input, function.args), strict=True)
    outputs = zip(output_ports(function), map(chip_output, returned(function)), strict=True)
    return (
        [Port(port.name, tensor_type(value)) for port, value in inputs],
        [Port(port.name, tensor_type(value)) for port, value in outputs],
    )
