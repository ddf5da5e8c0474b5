"""An estimate of the fewest cycles that a quantised network could take, with no stall at all."""

from math import prod

from xdsl.dialects.builtin import ModuleOp

from ..chip import GAP8
from ..dialects import tf
from ..dialects.attributes import shape_of
from ..dialects.network import main_function

_DENSE_MACS, _DEPTHWISE_MACS, _ELEMENTS = 22, 9, 2
"""What the cluster can do in a cycle."""


def _computing(op: tf.TFOp) -> float:
    """Moving data is free, as is what runs off the chip."""
    values = *op.operands, op.output
    if isinstance(op, tf.MovementOp | tf.BitcastOp) or "f" in map(tf.kind_of, values):
        return 0
    if not op.macs:
        return max(prod(shape_of(value)) for value in values) / _ELEMENTS
    outputs, pool = prod(shape_of(op.output)), 0
    if isinstance(op, tf.ConvolutionOp) and op.pool:
        outputs = op.macs // prod(shape_of(op.weights)[:-1])
        pool = outputs / _ELEMENTS
    if isinstance(op, tf.DepthwiseConv2dNativeOp):
        return op.macs / _DEPTHWISE_MACS + pool
    return op.macs / _DENSE_MACS + outputs / _ELEMENTS + pool


def _streaming(op: tf.TFOp) -> float:
    """The weights are the constants of a product that have a byte an element."""
    weights = (x for x in op.operands if isinstance(x.owner, tf.ConstOp) and tf.kind_of(x) == "q")
    return sum(prod(shape_of(x)) for x in weights) / GAP8.dma_bytes_per_cycle if op.macs else 0


def layer_floors(module: ModuleOp) -> dict[tf.TFOp, int]:
    """
    Each op's share of the network's floor. Weights arrive while other layers compute, so the slower
    of the two, over the whole network, is the measure for all ops.
    """
    body = main_function(module).body
    ops = [op for op in body.ops if isinstance(op, tf.TFOp) and not isinstance(op, tf.ConstOp)]
    slower = max(_computing, _streaming, key=lambda cycles: sum(map(cycles, ops)))
    return {op: round(slower(op)) for op in ops}


def network_floor(module: ModuleOp) -> int:
    """In cycles, of a module of `tf` ops such as `Program.source`."""
    return sum(layer_floors(module).values())
