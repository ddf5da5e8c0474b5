"""Random damage to model files: to their bytes, or to their fields, which gets further."""

import io
import json
import re
import struct
from contextlib import suppress
from functools import partial
from zipfile import ZipFile

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

import gapforge
from gapforge import GapforgeError
from gapforge.dialects.network import input_ports, main_function
from gapforge.frontends.tensorflow.library import proto
from gapforge.tools.api import prepare, quantized
from gapforge.tools.models import is_tf
from gapforge.tools.page import render_page
from gapforge.tools.samples import noise

INTEGERS = 0, 1, -1, 2, 3, 4, 5, 7, -2, 127, 128, 255, 1000, 65_536, 2**20, 2**31 - 1, -(2**31)
REALS = 0.0, -0.0, -1.0, 0.5, 1e-9, 1e-30, 1e-45, 300.0, 1e9, 3e38, np.inf, -np.inf, np.nan


def other(random, value, peers=()):
    """A value of the same type. Text is mostly another of the file's."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | np.integer):
        return random.choice([random.choice(INTEGERS), int(value) + random.choice([-1, 1, 2])])
    if isinstance(value, float | np.floating):
        return random.choice([random.choice(REALS), float(value) * 2 ** random.uniform(-20, 20)])
    if isinstance(value, str):
        return random.choice([*random.sample(peers, min(len(peers), 6)), "", '*/"\n<é\0'])
    return damage_bytes(random, value) if isinstance(value, bytes) else None


def damage_bytes(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 5])):
        at, word = random.randrange(len(data) or 1), struct.pack("<i", random.choice(INTEGERS))
        match random.randrange(8):
            case 0:
                del data[at : random.choice([at + 1, at + 4, None])]
            case 1 | 2:
                data[at & ~3 : (at & ~3) + 4] = word
            case 3:
                data[at & ~3 : (at & ~3) + 4] = struct.pack("<f", random.choice(REALS))
            case _:
                data[at : at + 1] = random.choice([random.randbytes(1), word[:1]])
    return bytes(data)


def _change_list(random, items, peers):
    at = random.randrange(len(items))
    match random.randrange(7):
        case 0:
            del items[at]
        case 1:
            items.append(items[at])
        case 2:
            del items[at:]
        case _ if (value := other(random, items[at], peers)) is not None:
            items[at] = value


def _slots(tree):
    """Every entry of nested dicts, lists and plain objects."""
    tree = getattr(tree, "__dict__", tree)
    for key, value in list(tree.items() if isinstance(tree, dict) else enumerate(tree)):
        if isinstance(value, np.ndarray):
            value = tree[key] = value.tobytes() if value.dtype == np.uint8 else value.tolist()
        if value is not None:
            yield tree, key
        is_numbers = isinstance(value, list) and all(isinstance(x, int | float) for x in value)
        if not is_numbers and (isinstance(value, dict | list) or hasattr(value, "__dict__")):
            yield from _slots(value)


def _change_tree(random, tree):
    slots = list(_slots(tree))
    peers = [parent[key] for parent, key in slots if isinstance(parent[key], str)]
    parent, key = random.choice(slots)
    if isinstance(parent[key], list) and parent[key]:
        _change_list(random, parent[key], peers)
    else:
        parent[key] = other(random, parent[key], peers)


def _tflite(random, data):
    _change_tree(random, model := schema.ModelT.InitFromPackedBuf(data))
    for buffer in model.buffers:
        buffer.data = buffer.data and np.frombuffer(buffer.data, np.uint8)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _fields(message):
    for field, value in message.ListFields():
        yield message, field.name, value
        if field.message_type:
            children = [value] if hasattr(value, "ListFields") else value
            for child in children.values() if hasattr(children, "values") else children:
                yield from _fields(child) if hasattr(child, "ListFields") else ()


def _protobuf(kind, random, data):
    fields = list(_fields(root := kind().FromString(data)))
    peers = [value for *_, value in fields if isinstance(value, str)]
    message, name, value = random.choice(fields)
    if hasattr(value, "append"):
        _change_list(random, value, peers + [x for x in value if isinstance(x, str)])
    elif (value := other(random, value, peers)) is None:
        message.ClearField(name)
    else:
        setattr(message, name, value)
    return root.SerializeToString()


def _keras(random, data):
    with ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    _change_tree(random, config := json.loads(files["config.json"]))
    with ZipFile(result := io.BytesIO(), "w") as archive:
        for name, content in (files | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, content)
    return result.getvalue()


def _text(random, data):
    tokens = re.findall(rb'"0x\w+"|\d+\.\d+(?:e[+-]\d+)?|\d+|[a-zA-Z_.]+|\s+|.', data)
    at = random.choice([i for i, token in enumerate(tokens) if token[:1].isalnum()])
    alike = [token for token in tokens if token[:1].isalpha()]
    with suppress(ValueError):
        alike = [str(other(random, (int if tokens[at].isdigit() else float)(tokens[at]))).encode()]
    tokens[at] = random.choice(alike)
    return b"".join(tokens)


_FIELDS = {
    ".tflite": _tflite,
    ".onnx": partial(_protobuf, lambda: onnx.ModelProto),
    ".pb": partial(_protobuf, lambda: proto("framework.graph").GraphDef),
    "saved_model.pb": partial(_protobuf, lambda: proto("protobuf.saved_model").SavedModel),
    ".keras": _keras,
    ".mlir": _text,
    ".pbtxt": _text,
}


def mutant(random, path):
    change, data = _FIELDS.get(path.name, _FIELDS.get(path.suffix)), path.read_bytes()
    for _ in range(20 if change and random.random() < 0.75 else 0):
        # The format's own writer refuses some values.
        with suppress(
            AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error
        ):
            for _ in range(random.choice([1, 1, 2, 4])):
                data = change(random, data)
            return data
    return damage_bytes(random, data)


def attempt(path, whole=True):
    """How far a file gets. What compiles must give the reference's bits."""
    stage = "refused at import"
    try:
        module, stage = prepare(path), "refused by the compiler"
        sample = noise(input_ports(main_function(module)))
        if not whole:
            prepare(quantized(module, sample), "convert-tf-to-npu")
            return "lowered"
        program = gapforge.compile(module, calibrate=sample)
    except GapforgeError:
        return stage
    if is_tf(module):
        result = program.run(sample)
        np.testing.assert_equal(result.outputs, program.run(sample, on="reference").outputs)
        json.dumps(result.summary())
        render_page(program, result, imported=module).encode()
    return "compiled"
