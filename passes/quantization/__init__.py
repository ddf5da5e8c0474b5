"""From float `tf` ops to quantised ones."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.transforms.canonicalize import CanonicalizePass

from ...dialects import tf
from ...dialects.edges import chip_input
from ...dialects.network import functions
from .calibration import Samples, calibrate
from .conversion import Conversion
from .expansion import expand


@dataclass(frozen=True)
class QuantizePass(ModulePass):
    """
    Turns the float ops between a model's own Q/DQ pairs into integer ops, which can move a result
    by a step. The function keeps its signature.
    """

    name = "tf-quantize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        quantize(ctx, op, None)


def is_quantized(module: ModuleOp) -> bool:
    """Whether floats occur only at the ports."""
    for function in functions(module):
        inputs = list(map(chip_input, function.args))
        inner = [
            value
            for op in function.body.ops
            if isinstance(op, tf.TFOp)
            and op.output not in inputs
            and not isinstance(op, tf.DequantizeOp)
            for value in (*op.operands, op.output)
        ]
        if "f" in map(tf.kind_of, (*inputs, *inner)):
            return False
    return True


def quantize(ctx: Context, module: ModuleOp, samples: Samples | None) -> None:
    """The samples give the scales that the model doesn't state."""
    if is_quantized(module):
        return
    expand(module, is_calibrated=samples is not None)
    for function in functions(module):
        Conversion(function, calibrate(function, samples) if samples else {}).run()
    CanonicalizePass().apply(ctx, module)
