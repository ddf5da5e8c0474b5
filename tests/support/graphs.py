"""Random `tf` graphs, rich in what the rules match and in near misses of it."""

import random
from contextlib import suppress
from math import pi, sqrt

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects.builtin import ModuleOp, TensorType, UnknownLoc, f32, i8
from xdsl.ir import Block
from xdsl.rewriter import InsertPoint
from xdsl.utils.exceptions import VerifyException

from gapforge.dialects import tf
from gapforge.dialects.attributes import element_of, shape_of
from gapforge.dialects.network import make_function
from gapforge.dialects.quant import UniformType
from gapforge.interpreter.builder import TFBuilder


class Graph(TFBuilder):
    """Each motif takes an NHWC value. Sizes are mostly equal, so that a wrong axis still fits."""

    def __init__(self, seed, quantized=False):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.block, self.quantized = Block(), quantized
        super().__init__(Builder(InsertPoint.at_end(self.block)), UnknownLoc())
        shape = [self.pick(1, 1, 2, 4), *(self.pick(4, 4, 4, 1, 6) for _ in range(3))]
        self.last = self.block.insert_arg(TensorType(self.type() if quantized else f32, shape), 0)

    def pick(self, *choices):
        return self.random.choice(choices)

    def mostly(self, usual, *others):
        return usual if self.random.random() < 0.8 else self.pick(*others)

    def type(self):
        return UniformType.of(i8, self.pick(0.05, 0.11), self.pick(-128, 0, 9))

    def op(self, name, *operands, **properties):
        """Numbers become constants, and the operands of a sum or a product come in any order."""
        operands = [
            self.constant(np.asarray(x, np.float32)) if isinstance(x, float | np.ndarray) else x
            for x in operands
        ]
        if name in ("AddV2", "Mul", "Maximum", "SquaredDifference"):
            self.random.shuffle(operands)
        return self.add(getattr(tf, name + "Op"), *operands, **properties)

    def vector(self, x):
        *_, height, width, depth = (1, 1, 1, *shape_of(x))
        shape = self.mostly((depth,), (), (1, 1, 1, depth), (width, 1), (height, 1, 1), (1,) * 5)
        return np.asarray(
            self.numbers.uniform(0.5, 1.5, shape) * self.numbers.choice([-1, 1], shape)
        )

    def weights(self, *shape):
        if not self.quantized:
            return self.numbers.normal(0, 1 / sqrt(np.prod(shape[:-1])), shape)
        return self.constant(
            self.numbers.integers(-99, 99, shape, np.int8), UniformType.of(i8, 0.003, 0)
        )

    def convolution(self, x):
        depth, size = shape_of(x)[3], (self.pick(1, 2, 3), self.pick(1, 3))
        padding = self.pick((0, 0, 0, 0), (size[0] - 1, 0, size[1] // 2, size[1] // 2))
        weights = self.weights(*size, self.mostly(depth, 1), self.mostly(depth, 2 * depth))
        element = self.type() if self.quantized else f32
        y = self.op("Conv2D", x, weights, None, padding=padding, element=element)
        return self.mostly(lambda y: y, self.pooling)(y)

    def dense(self, x):
        batch, *_, depth = shape = shape_of(x)
        rows = self.reshape(x, self.pick(shape, (batch, 1, 1, -1), (1, 1, -1, depth)))
        return self.op("MatMul", rows, self.weights(shape_of(rows)[3], 4))

    def pooling(self, x):
        size, padding = self.pick((2, 2), (3, 3)), self.pick((0, 0, 0, 0), (0, 1, 1, 0))
        pooled = self.op(self.pick("MaxPool", "AvgPool"), x, ksize=size, padding=padding)
        return self.pick(self.activation, lambda y: y)(pooled)

    def padding(self, x):
        widths = [
            (0, 0),
            *((self.pick(0, 1, 2), self.pick(0, 1)) for _ in "hw"),
            self.mostly((0, 0), (1, 0)),
        ]
        padded = self.mostly(self.pad, lambda x, w, _: self.op("MirrorPad", x, self.indices(w)))(
            x, widths, self.mostly(0, 1.5, -1.0)
        )
        return self.pick(self.convolution, self.pooling)(padded)

    def activation(self, x):
        if self.quantized:
            return self.op(
                self.pick("Relu", "Relu6", "Sigmoid"),
                x,
                element=self.mostly(element_of(x), self.type()),
            )
        return self.pick(
            lambda: self.op(self.pick("Relu", "Relu6", "Tanh", "Swish", "Neg", "Identity"), x),
            lambda: self.op(
                self.pick("Maximum", "Minimum", "PRelu"),
                x,
                self.pick(0.0, 6.0, -0.5, self.vector(x)),
            ),
            lambda: self.op("ClipByValue", x, low=self.pick(0.0, -1.0), high=self.pick(6.0, 0.5)),
            lambda: self.op("LeakyRelu", x, alpha=self.pick(0.1, -0.5)),
            lambda: self.op("Maximum", x, self.op("Mul", x, self.pick(0.2, 1.5, -1.0))),
            lambda: self.op("Mul", x, self.op("Sigmoid", self.mostly(x, self.op("Neg", x)))),
        )()

    def arithmetic(self, x):
        constant = self.mostly(self.vector(x), 1.0)
        if self.random.random() < 0.2:
            statistics = self.numbers.uniform(0.5, 1.5, (4, shape_of(x)[3])) * [[-1], [1], [1], [1]]
            return self.op("FusedBatchNorm", x, *statistics, epsilon=0.01)
        return self.mostly(
            lambda: self.op(self.pick("AddV2", "Sub", "Mul", "Div"), x, constant),
            lambda: self.op("Sub", constant, x),
        )()

    def residual(self, x):
        others = [op.output for op in self.block.ops if shape_of(op.output) == shape_of(x)]
        return self.op("AddV2", x, self.pick(x, *others))

    def ramp(self, x):
        gate = self.op(
            "Relu6", self.mostly(self.op("AddV2", x, self.mostly(3.0, 2.0, self.vector(x))), x)
        )
        steps = [
            lambda y: self.op("Mul", y, self.mostly(1 / 6, 0.2, 0.1667)),
            lambda y: self.op("Mul", y, self.mostly(x, gate)),
        ]
        for step in self.random.sample(steps, self.pick(1, 2, 2)):
            gate = step(gate)
        return gate

    def gelu(self, x):
        if self.pick(False, True):
            curve = self.op("Erf", self.op("Div", x, self.mostly(sqrt(2), 1.5, -sqrt(2))))
        else:
            cube = self.op(
                "Mul", self.op("Pow", x, self.mostly(3.0, 2.0)), self.mostly(0.044715, 0.05)
            )
            curve = self.op("Tanh", self.op("Mul", self.op("AddV2", x, cube), sqrt(2 / pi)))
        return self.op(
            "Mul",
            self.op("Mul", x, self.mostly(0.5, 0.6)),
            self.op("AddV2", curve, self.mostly(1.0, 0.9)),
        )

    def along(self, kind, x, axes):
        return self.reduce(kind, x, self.mostly(axes, [2], [1, 3]), self.mostly(True, False))

    def softmax(self, x):
        powers = self.op(
            "Exp", self.op("Sub", x, self.along(tf.MaxOp, self.mostly(x, self.op("Abs", x)), [-1]))
        )
        return self.op(
            "Tanh",
            self.op(
                "Div",
                powers,
                self.op("AddV2", self.along(tf.SumOp, powers, [3]), self.mostly(0.0, 0.1)),
            ),
        )

    def norm(self, x):
        axes = self.pick([-1], [2, 3])
        mean = self.along(tf.MeanOp, x, axes)
        centred = self.mostly(self.op("Sub", x, mean), x, self.op("Sub", mean, x))
        squares = self.pick(self.op("Square", centred), self.op("SquaredDifference", x, mean))
        variance = self.op("AddV2", self.along(tf.MeanOp, squares, axes), 0.5)
        if self.pick(False, True):
            return self.arithmetic(self.op("Div", centred, self.op("Sqrt", variance)))
        scale = self.op("Mul", self.op("Rsqrt", variance), self.vector(x))
        shift = self.op(self.mostly("Sub", "AddV2"), self.vector(x), self.op("Mul", mean, scale))
        return self.op("AddV2", self.op("Mul", x, scale), shift)

    def layout(self, x):
        order = self.pick((0, 3, 1, 2), (0, 2, 3, 1), (0, 2, 1, 3), (3, 1, 2, 0))
        motif = self.pick(
            self.activation,
            self.pieces,
            self.reduction,
            self.residual,
            *[self.arithmetic, self.dense] * (not self.quantized),
        )
        return self.transpose(
            motif(self.transpose(x, order)), self.mostly(np.argsort(order), order)
        )

    def pieces(self, x):
        axis = self.pick(1, 2, 3)
        whole = range(shape_of(x)[axis])
        spans = self.mostly((whole[:1], whole[1:]), (whole[1:], whole[:1]), (whole, whole[::-2]))
        joined = self.concat([self.slice_axis(x, axis, span) for span in spans], axis)
        return self.slice_axis(
            joined,
            axis,
            range(shape_of(joined)[axis])[self.pick(0, 0, 1) :: self.pick(1, 1, -1, 2)],
        )

    def reduction(self, x):
        kind = self.pick(tf.MeanOp, tf.MaxOp, tf.SumOp)
        y = self.reduce(kind, x, self.pick([1, 2], [1], [], [-1]), self.pick(False, True))
        y = self.reduce(self.mostly(kind, tf.MinOp), y, self.pick([], [1]), self.pick(False, True))
        return self.reshape(y, self.pick((*shape_of(y), 1, 1, 1)[:4], (1, 1, 1, *shape_of(y))[-4:]))

    def reshaping(self, x):
        batch, height, width, depth = shape = shape_of(x)
        y = self.reshape(
            x, self.pick((batch, -1, depth), (batch, width, depth, height), (-1, 1, 1, depth))
        )
        return self.reshape(self.activation(y) if self.quantized else self.arithmetic(y), shape)

    def dilation(self, x):
        spread = self.op("SpaceToBatchND", x, block=(2, 2), border=(2, 2, 2, 2))
        block, crops = self.mostly((2, 2), (4, 1)), self.mostly((0, 0, 0, 0), (1, 0, 0, 3))
        return self.op("BatchToSpaceND", self.convolution(spread), block=block, border=crops)

    def requantization(self, x):
        y = self.pick(x, self.op("Dequantize", x, element=f32))
        return self.op("Quantize", y, element=self.mostly(element_of(x), self.type()))

    def grow(self):
        names = (
            "convolution convolution pooling padding activation activation residual layout pieces "
        )
        names += "reduction reshaping dilation "
        names += (
            "requantization"
            if self.quantized
            else "arithmetic arithmetic dense ramp gelu softmax norm"
        )
        with suppress(VerifyException, IndexError):
            y = getattr(self, self.pick(*names.split()))(self.last)
            if len(shape := shape_of(y)) == 4 and 0 < np.prod(shape) < 4000:
                self.last = y

    def module(self):
        """A few values in between are results too, and must then survive."""
        values = [op.output for op in self.block.ops if not isinstance(op, tf.ConstOp)]
        extras = self.random.sample(values, min(len(values), self.pick(0, 0, 1, 2)))
        outputs = [(f"y{index}", y) for index, y in enumerate([self.last, *extras])]
        return ModuleOp([make_function(self.block, ["x"], outputs)])


def random_module(seed):
    graph = Graph(seed, quantized=seed % 4 == 0)
    for _ in range(graph.pick(2, 3, 5, 8)):
        graph.grow()
    return graph.module()
