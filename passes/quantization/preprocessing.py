"""Lets a float model take uint8 pixels."""

from collections.abc import Sequence

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.rewriter import InsertPoint

from ...dialects import tf
from ...dialects.attributes import Array, Shape, element_of, node_location, require, shape_of, u8
from ...dialects.network import blame, input_ports, main_function
from ...dialects.quant import UniformType
from ...interpreter.builder import TFBuilder


def take_pixels(module: ModuleOp, mean: Sequence[float], std: Sequence[float]) -> None:
    """
    The model's one input becomes uint8 pixels, of which the model gets `(x - mean) / std`. As far
    as that is a scale and a zero point, it costs nothing. The rest is left for `canonicalize` to
    fold.
    """
    function = main_function(module)
    with blame("--input-mean and --input-std"):
        require(len(function.args) == 1, "they need a model with one input")
        (old,), (port,) = function.args, input_ports(function)
        require(tf.kind_of(old) == "f", "they need a float input")
        means, deviations = (_by_channel(values, port.shape) for values in (mean, std))
        require(
            np.all(np.isfinite(means + deviations) & (deviations > 0)),
            "a deviation must be positive",
        )
        zero_point, first = np.clip(np.rint(means.mean()), 0, 255), deviations.flat[0]
        type = TensorType(UniformType.of(u8, 1 / first, zero_point), shape_of(old))

        block = function.body.block
        b = TFBuilder(Builder(InsertPoint.at_start(block)), node_location(port.name))
        x = b.add(tf.DequantizeOp, block.insert_arg(type, 0), element=element_of(old))
        x = b.add(tf.AddV2Op, x, b.like(old, (zero_point - means) / first))
        old.replace_all_uses_with(b.add(tf.MulOp, x, b.like(old, first / deviations)))
    block.erase_arg(old)
    function.update_function_type()


def _by_channel(values: Sequence[float], shape: Shape) -> Array:
    """The channels are the last axis, or else the second."""
    numbers = np.array(values, np.float64)
    if len(numbers) == 1 or shape[-1:] == numbers.shape:
        return numbers.squeeze()
    require(shape[1:2] == numbers.shape, f"the input has no axis of {len(numbers)} channels")
    return numbers.reshape(-1, *[1] * (len(shape) - 2))
