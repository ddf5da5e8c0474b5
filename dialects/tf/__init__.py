"""The `tf` dialect: TensorFlow's ops on static, channels-last tensors, float or quantised."""

from xdsl.ir import Dialect

from .arithmetic import ActivationOp, AddV2Op, Relu6Op, ReluOp, SoftmaxOp
from .base import ActivatedOp, Activation, ActivationAttr, TFOp
from .layers import (
    AvgPoolOp,
    Conv2DOp,
    ConvolutionOp,
    DepthwiseConv2dNativeOp,
    FullyConnectedOp,
    MaxPoolOp,
    PoolOp,
    WeightedOp,
)
from .shapes import ConstOp, PadOp, ReshapeOp, constant_value

__all__ = [
    "TF",
    "ActivatedOp",
    "Activation",
    "ActivationAttr",
    "ActivationOp",
    "AddV2Op",
    "AvgPoolOp",
    "ConstOp",
    "Conv2DOp",
    "ConvolutionOp",
    "DepthwiseConv2dNativeOp",
    "FullyConnectedOp",
    "MaxPoolOp",
    "PadOp",
    "PoolOp",
    "Relu6Op",
    "ReluOp",
    "ReshapeOp",
    "SoftmaxOp",
    "TFOp",
    "WeightedOp",
    "constant_value",
]

TF = Dialect(
    "tf",
    [
        AddV2Op,
        AvgPoolOp,
        ConstOp,
        Conv2DOp,
        DepthwiseConv2dNativeOp,
        FullyConnectedOp,
        MaxPoolOp,
        PadOp,
        Relu6Op,
        ReluOp,
        ReshapeOp,
        SoftmaxOp,
    ],
    [ActivationAttr],
)
