"""Builds int8 TFLite files with seeded random weights."""

from math import prod, sqrt

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

ACTIVATIONS = {None: 0, "relu": 1, "relu6": 3}


def slide(size, extent, stride, padding):
    return -(-size // stride) if padding == "SAME" else (size - extent) // stride + 1


class Net:
    """Each method adds a layer and returns its output tensor."""

    def __init__(self, seed=0, unsigned=False):
        """Zero points and data are given as for int8. An `unsigned` net stores them 128 higher."""
        self.unsigned = unsigned
        self.random = np.random.default_rng(seed)
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.model.subgraphs = [self.graph]

    def shape(self, x):
        return tuple(self.graph.tensors[x].shape)

    def quantization(self, x):
        parameters = self.graph.tensors[x].quantization
        return parameters.scale[0], parameters.zeroPoint[0] - 128 * self.unsigned

    def tensor(self, shape, scale=None, zero_point=0, data=None, axis=0, type="INT8", name=None):
        if self.unsigned and type == "INT8":
            type, zero_point = "UINT8", int(zero_point) + 128
            data = None if data is None else data.view(np.uint8) ^ 128
        tensor = schema.TensorT()
        tensor.name = name or f"t{len(self.graph.tensors)}"
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, type)
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(np.float32(scale)).tolist()
            tensor.quantization.zeroPoint = [int(zero_point)] * np.size(scale)
            tensor.quantization.quantizedDimension = axis
        if data is not None:
            buffer = schema.BufferT()
            buffer.data = np.frombuffer(data.tobytes(), np.uint8)
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(buffer)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, shape, scale=0.05, zero_point=-3, **options):
        self.graph.inputs.append(self.tensor(shape, scale, zero_point, **options))
        return self.graph.inputs[-1]

    def constant(self, shape, scale=0.05, zero_point=0):
        data = self.random.integers(-128, 128, shape, np.int8)
        return self.tensor(shape, scale, zero_point, data)

    def indices(self, values):
        return self.tensor(np.shape(values), data=np.array(values, np.int32), type="INT32")

    def op(self, kind, inputs, output, table=None, **options):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator = schema.OperatorT()
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs, operator.outputs = inputs, np.atleast_1d(output).tolist()
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, table + "T")()
            vars(operator.builtinOptions).update(options)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return output

    def weighted(
        self, x, shape, axis, output, per_channel=True, gain=1.0, bias=1.0, zero_point=None,
        weights_zero=None, outliers=None,
    ):  # fmt: skip
        """
        Scales are chosen so that with a `gain` of 1 the results spread over the int8 range.
        Unsigned weights fill their range around any `weights_zero`, or only so many `outliers` need
        nine bits.
        """
        channels = shape[axis]
        spread = 74 * 50 * sqrt(prod(shape) / channels)
        scales = 0.01 * self.random.uniform(
            0.5, 1.5, channels if per_channel and not self.unsigned else 1
        )
        data = self.random.integers(-127, 128, shape, np.int8)
        offset = self.random.integers(-60, 60) if self.unsigned else 0
        if self.unsigned and weights_zero is not None:
            offset, data = weights_zero, self.random.integers(-128, 128, shape, np.int8)
        if self.unsigned and outliers is not None:
            data = np.clip(data, offset - 128, offset + 127, dtype=np.int16).astype(np.int8)
            data.flat[self.random.integers(data.size, size=outliers)] = 127 if offset < 0 else -128
        operands = [x, self.tensor(shape, scales, offset, data, axis)]
        scale = self.quantization(x)[0]
        # LiteRT takes no uint8 convolution without a bias.
        if (bias := bias or self.unsigned or None) is not None:
            values = np.clip(self.random.normal(0, spread * bias / 2, channels), -(2**30), 2**30)
            values = values.astype(np.int32)
            operands.append(self.tensor([channels], scales * scale, data=values, type="INT32"))
        if zero_point is None:
            zero_point = self.random.integers(-128, 64)
        return operands, self.tensor(output, scale * 0.01 * spread / 50 / gain, zero_point)

    def window(self, x, size, strides, dilations, padding):
        batch, *sizes, _ = self.shape(x)
        extents = [(n - 1) * d + 1 for n, d in zip(size, dilations, strict=True)]
        sizes = [slide(*axis, padding) for axis in zip(sizes, extents, strides, strict=True)]
        options = {"strideH": strides[0], "strideW": strides[1]}
        return (batch, *sizes), options | {"padding": getattr(schema.Padding, padding)}

    def conv(
        self, x, channels, size=(1, 1), strides=(1, 1), dilations=(1, 1), padding="SAME",
        activation=None, groups=1, depthwise=False, **weights,
    ):  # fmt: skip
        shape, options = self.window(x, size, strides, dilations, padding)
        options |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        options["fusedActivationFunction"] = ACTIVATIONS[activation]
        depth = self.shape(x)[3]
        if depthwise:
            operands = self.weighted(x, (1, *size, channels), 3, (*shape, channels), **weights)
            options["depthMultiplier"] = channels // depth
            return self.op("DEPTHWISE_CONV_2D", *operands, "DepthwiseConv2DOptions", **options)
        filters = (channels, *size, depth // groups)
        operands = self.weighted(x, filters, 0, (*shape, channels), **weights)
        return self.op("CONV_2D", *operands, "Conv2DOptions", **options)

    def depthwise(self, x, size=(3, 3), multiplier=1, **options):
        return self.conv(x, self.shape(x)[3] * multiplier, size, depthwise=True, **options)

    def dense(self, x, channels, activation=None, keep_dims=False, **weights):
        shape = self.shape(x)
        rows = shape[:-1] if keep_dims else shape[:1]
        filters = channels, prod(shape) // prod(rows)
        operands = self.weighted(x, filters, 0, (*rows, channels), **weights)
        options = {"fusedActivationFunction": ACTIVATIONS[activation], "keepNumDims": keep_dims}
        return self.op("FULLY_CONNECTED", *operands, "FullyConnectedOptions", **options)

    def pool(self, x, kind, size, strides=None, padding="VALID", activation=None):
        shape, options = self.window(x, size, strides or size, (1, 1), padding)
        options |= {"filterHeight": size[0], "filterWidth": size[1]}
        options["fusedActivationFunction"] = ACTIVATIONS[activation]
        output = self.tensor((*shape, self.shape(x)[3]), *self.quantization(x))
        return self.op(f"{kind}_POOL_2D", [x], output, "Pool2DOptions", **options)

    def add(self, x, y, activation=None, gain=1.0, zero_point=-7, kind="ADD"):
        a, b = self.quantization(x)[0], self.quantization(y)[0]
        scale = (
            {"MUL": a * b * 80, "SQUARED_DIFFERENCE": (a + b) ** 2 * 80}.get(kind, a + b)
            * 0.8
            / gain
        )
        output = self.tensor(np.broadcast_shapes(self.shape(x), self.shape(y)), scale, zero_point)
        fused = ACTIVATIONS[activation]
        table = f"{kind.title()}Options" if kind in ("ADD", "SUB", "MUL") else None
        return self.op(kind, [x, y], output, table, fusedActivationFunction=fused)

    def same(self, kind, inputs, shape, table=None, **options):
        """An op whose result is quantised as its first input is."""
        output = self.tensor(shape, *self.quantization(inputs[0]))
        return self.op(kind, inputs, output, table, **options)

    def relu(self, x, kind="RELU", quantization=None):
        output = self.tensor(self.shape(x), *(quantization or self.quantization(x)))
        return self.op(kind, [x], output)

    def reshape(self, x, shape):
        output = self.tensor(shape, *self.quantization(x))
        return self.op("RESHAPE", [x, self.indices(shape)], output)

    def pad(self, x, widths):
        shape = [size + sum(pair) for size, pair in zip(self.shape(x), widths, strict=True)]
        return self.op("PAD", [x, self.indices(widths)], self.tensor(shape, *self.quantization(x)))

    def softmax(self, x, beta=1.0):
        output = self.tensor(self.shape(x), 1 / 256, -128)
        return self.op("SOFTMAX", [x], output, "SoftmaxOptions", beta=beta)

    def function(self, x, kind, quantization=None, table=None, **options):
        fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}
        output = self.tensor(self.shape(x), *fixed.get(kind, quantization or self.quantization(x)))
        return self.op(kind, [x], output, table, **options)

    def reduce(self, x, kind, axes, keep=False, quantization=None):
        shape = self.shape(x)
        result = (
            np.zeros(shape).sum(tuple({axis % len(shape) for axis in axes}), keepdims=keep).shape
        )
        output = self.tensor(result, *(quantization or self.quantization(x)))
        return self.op(kind, [x, self.indices(axes)], output, "ReducerOptions", keepDims=keep)

    def resize(self, x, kind, size, **flags):
        batch, _, _, depth = self.shape(x)
        table = kind.title().replace("_", "") + "Options"
        return self.same(kind, [x, self.indices(size)], (batch, *size, depth), table, **flags)

    def concat(self, inputs, axis):
        shape = list(self.shape(inputs[0]))
        shape[axis] = sum(self.shape(x)[axis] for x in inputs)
        return self.same("CONCATENATION", inputs, shape, "ConcatenationOptions", axis=axis)

    def transpose(self, x, order):
        return self.same("TRANSPOSE", [x, self.indices(order)], np.take(self.shape(x), order))

    def transposed_conv(self, x, channels, size, strides, padding="SAME"):
        batch, *sizes, depth = self.shape(x)
        extra = [max(k - s, 0) * (padding == "VALID") for k, s in zip(size, strides, strict=True)]
        sizes = (int(n) * s + e for n, s, e in zip(sizes, strides, extra, strict=True))
        shape = batch, *sizes, channels
        (_, weights, bias), output = self.weighted(x, (channels, *size, depth), 0, shape)
        options = {"strideH": strides[0], "strideW": strides[1], "padding": int(padding == "VALID")}
        inputs = [self.indices(shape), weights, x, bias]
        return self.op("TRANSPOSE_CONV", inputs, output, "TransposeConvOptions", **options)

    def matmul(self, x, y, flip=False, zero_point=0):
        *rows, inner = self.shape(x)
        scale = self.quantization(x)[0] * self.quantization(y)[0] * 150 * inner**0.5
        output = self.tensor((*rows, self.shape(y)[-2 if flip else -1]), scale, zero_point)
        return self.op("BATCH_MATMUL", [x, y], output, "BatchMatMulOptions", adjY=flip)

    def lstm(self, x, units, zero_point=0, cell_exponent=-11, gains=(1,) * 8, clip=10.0):
        (batch, steps, features), scale = self.shape(x), self.quantization(x)[0]
        hidden = self.tensor((batch, units), 1 / 127.5, zero_point)
        cell = self.tensor((batch, units), 2.0**cell_exponent, type="INT16")
        for state in hidden, cell:
            self.graph.tensors[state].isVariable = True
        weights = [self.constant((units, features), gain * 1e-4 / scale) for gain in gains[:4]]
        recurrent = [self.constant((units, units), gain * 4e-3) for gain in gains[4:]]
        values = self.random.integers(-9000, 9000, (4, units), np.int32)
        biases = [self.tensor((units,), 1e-4, data=row, type="INT32") for row in values]
        inputs = [x, *weights, *recurrent, -1, -1, -1, *biases, -1, -1, hidden, cell, *[-1] * 4]
        output = self.tensor((batch, steps, units), *self.quantization(hidden))
        kind, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTMOptions"
        return self.op(kind, inputs, output, table, fusedActivationFunction=4, cellClip=clip)

    def build(self, *outputs):
        """The file's bytes. Without `outputs`, the last tensor made is the output."""
        self.graph.outputs = list(outputs or self.graph.operators[-1].outputs)
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
