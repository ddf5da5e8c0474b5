"""Runs a model in the framework that it came from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ..dialects import tf
from ..dialects.attributes import Array, Shape, element_of
from ..dialects.network import input_ports, main_function, output_ports
from ..dialects.quant import storage_dtype
from ..errors import GapforgeError
from .reference import run_reference
from .samples import noise

Trace: TypeAlias = tuple[list[Array], dict[str, Array]]
"""The outputs, and the nodes' results by name."""


class Framework:
    """
    The interpreter on the model as imported, for the files that have no runtime of their own here.
    """

    name = "the NumPy reference"

    def __init__(self, module: ModuleOp):
        self.module = module
        function = main_function(module)
        self.inputs = [port.name for port in input_ports(function)]
        self.outputs = [port.name for port in output_ports(function)]
        self.results: dict[str, list[str]] = {}
        """The tensors of each node, where it may have more than the one of its own name."""

    def run(self, sample: Sequence[Array]) -> Trace:
        result = run_reference(self.module, sample)
        tensors = {layer.name: layer.values for layer in result.layers if layer.values is not None}
        return list(result.outputs.values()), tensors

    def layouts(self, tensor: Array, shape: Shape) -> list[Array]:
        """The ways in which a tensor may lie in this shape, now that transposes have moved."""
        orders = [tensor, np.moveaxis(tensor, 1, -1)] if tensor.ndim > 2 else [tensor]
        sizes = [size for size in shape if size != 1]
        return [x.reshape(shape) for x in orders if list(x.squeeze().shape) == sizes]


class _Runtime(Framework, ABC):
    """Another project's."""

    @abstractmethod
    def tensors(self, sample: Sequence[Array]) -> dict[str, Array]:
        """By name, the outputs among them."""

    def run(self, sample: Sequence[Array]) -> Trace:
        try:
            tensors = dict(zip(self.inputs, sample, strict=True)) | self.tensors(sample)
            # A tensor that is listed twice has a second name.
            names = (n if n in tensors else n.rpartition("_")[0] for n in self.outputs)
            ports = zip(names, output_ports(main_function(self.module)), strict=True)
            return [tensors[name].reshape(port.shape) for name, port in ports], tensors
        except Exception as error:  # The runtimes' errors share no other base.
            raise GapforgeError(f"{self.name} can't run the model on a sample: {error}") from None


class _TFLite(_Runtime, ABC):
    def __init__(self, module: ModuleOp, data: bytes):
        from ..frontends.tflite.model import read_model

        super().__init__(module)
        self.graph = read_model(data)[0]
        self.results = {node.name: list(map(str, node.outputs)) for node in self.graph.nodes}


class _TFLiteMicro(_TFLite):
    name = "tflite-micro"

    def __init__(self, module: ModuleOp, data: bytes):
        super().__init__(module, data)
        runtime: Any = import_module("tflite_micro.python.tflite_micro.runtime")
        keep = runtime.InterpreterConfig.kPreserveAllTensors
        self.interpreter = runtime.Interpreter.from_bytes(
            data, arena_size=2**27, intrepreter_config=keep
        )
        made = {tensor for node in self.graph.nodes for tensor in node.outputs}
        self.indices = {t.name: index for index, t in enumerate(self.graph.tensors) if t in made}

    def tensors(self, sample: Sequence[Array]) -> dict[str, Array]:
        self.interpreter.reset()
        for index, values in enumerate(sample):
            self.interpreter.set_input(values, index)
        self.interpreter.invoke()
        return {
            name: self.interpreter.GetTensor(i, 0)["tensor_data"].copy()
            for name, i in self.indices.items()
        }


class _LiteRT(_TFLite):
    name = "LiteRT's reference kernels"

    def __init__(self, module: ModuleOp, data: bytes):
        super().__init__(module, data)
        runtime: Any = import_module("ai_edge_litert.interpreter")
        self.interpreter = runtime.Interpreter(
            model_content=data,
            experimental_op_resolver_type=runtime.OpResolverType.BUILTIN_REF,
            experimental_preserve_all_tensors=True,
        )
        self.interpreter.allocate_tensors()

    def tensors(self, sample: Sequence[Array]) -> dict[str, Array]:
        self.interpreter.reset_all_variables()
        for details, values in zip(self.interpreter.get_input_details(), sample, strict=True):
            self.interpreter.set_tensor(details["index"], values)
        self.interpreter.invoke()
        tensors: dict[str, Array] = {}
        for details in self.interpreter.get_tensor_details():
            with suppress(ValueError):  # A tensor without data.
                tensors[details["name"]] = self.interpreter.get_tensor(details["index"])
        return tensors


class _OnnxRuntime(_Runtime):
    name = "onnxruntime"

    def __init__(self, module: ModuleOp, path: Path):
        from ..frontends.onnx import read_onnx
        from ..frontends.onnx.node import source_nodes

        super().__init__(module)
        runtime: Any = import_module("onnxruntime")
        model = read_onnx(path)
        self.results = {
            node.name: [str(name) for name in node.outputs if name]
            for node in source_nodes(model.graph)
        }
        made = {name for names in self.results.values() for name in names}
        # A cut may name a node, for its first output.
        self.outputs = [
            name if name in made else self.results.get(name, [name])[0] for name in self.outputs
        ]
        # What a node gives the next is its result after Q and DQ, which may stand for a ReLU too.
        for kind in "QuantizeLinear", "DequantizeLinear":
            after = {
                node.input[0]: node.output[0] for node in model.graph.node if node.op_type == kind
            }
            for names in self.results.values():
                names[:] = [after.get(name, name) for name in names]
        wanted = {*chain(*self.results.values()), *made.intersection(self.outputs)}
        for name in wanted - {info.name for info in model.graph.output}:
            model.graph.output.add().name = name
        options = runtime.SessionOptions()
        options.graph_optimization_level, options.log_severity_level = (
            runtime.GraphOptimizationLevel.ORT_DISABLE_ALL,
            4,
        )
        self.session = runtime.InferenceSession(model.SerializeToString(), options)

    def tensors(self, sample: Sequence[Array]) -> dict[str, Array]:
        names = [info.name for info in self.session.get_outputs()]
        results = self.session.run(names, dict(zip(self.inputs, sample, strict=True)))
        return dict(zip(names, results, strict=True))


def framework_for(path: Path, module: ModuleOp, has_own_inputs: bool) -> Framework:
    """`module` is the model as imported. A runtime can't start at a cut, or take other inputs."""
    if runtime := _runtime_for(path, module) if has_own_inputs else None:
        # Some take a file, and refuse it only when they run.
        with suppress(GapforgeError):
            runtime.run(noise(input_ports(main_function(module))))
            return runtime
    return Framework(module)


def _runtime_for(path: Path, module: ModuleOp) -> _Runtime | None:
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        with suppress(Exception):  # Its errors share no other base.
            return _OnnxRuntime(module, path)
    if suffix == ".tflite":
        for kind in _TFLiteMicro, _LiteRT:
            # Each rejects some files, and tflite-micro isn't built for every platform.
            with suppress(ImportError, RuntimeError, ValueError):
                if kind is _LiteRT or _is_int8(module):
                    return kind(module, path.read_bytes())
    return None


def _is_int8(module: ModuleOp) -> bool:
    weights = [op.weights for op in module.walk() if isinstance(op, tf.WeightedOp)]
    # uint8 at the edges of an int8 body is only requantised.
    computes_in_uint8 = any(
        storage_dtype(element_of(op.output)) == np.uint8
        for op in module.walk()
        if isinstance(op, tf.TFOp) and not isinstance(op, tf.QuantizeOp)
    )
    return not computes_in_uint8 and all(
        storage_dtype(element_of(value)) == np.int8 for value in weights
    )
