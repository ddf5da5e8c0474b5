"""The judges: tflite-micro for int8, and LiteRT's reference kernels for what that rejects."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro.python.tflite_micro import runtime


def noise(ports, seed=0):
    random = np.random.default_rng(seed)
    return [random.integers(-128, 128, port.shape, np.int8).astype(port.dtype) for port in ports]


def run_tflite_micro(model, inputs):
    """The model's outputs in order, and every operator's output by name."""
    interpreter = runtime.Interpreter.from_bytes(
        model,
        arena_size=2**25,
        intrepreter_config=runtime.InterpreterConfig.kPreserveAllTensors,
    )
    for index, values in enumerate(inputs):
        interpreter.set_input(values, index)
    interpreter.invoke()
    graph = schema.ModelT.InitFromPackedBuf(model).subgraphs[0]
    tensors = {
        graph.tensors[index].name.decode(): interpreter.GetTensor(int(index), 0)["tensor_data"]
        for operator in graph.operators
        for index in operator.outputs
    }
    outputs = [interpreter.get_output(index) for index in range(len(graph.outputs))]
    return outputs, {name: values.copy() for name, values in tensors.items()}


def run_litert(model, inputs):
    interpreter = Interpreter(
        model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], values)
    interpreter.invoke()
    return [
        interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()
    ]
