"""A network's inputs: from arrays, files or noise, checked against its ports."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, cast
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import ArrayLike

from ..dialects.attributes import Array, format_shape
from ..dialects.network import Port
from ..errors import GapforgeError

Inputs: TypeAlias = Mapping[str, ArrayLike] | Sequence[Array] | Array
"""Arrays by name or in order, or the only input's array."""


def noise(ports: Sequence[Port], spread: int = 1) -> list[Array]:
    """Floats lie within `spread` of zero, and other types span their range."""
    random = np.random.default_rng(spread - 1)
    return [
        np.asarray(random.uniform(-spread, spread, port.shape), port.dtype)
        if port.dtype.kind == "f"
        else np.asarray(random.random(port.shape) < 0.5)
        if port.dtype.kind == "b"
        else np.frombuffer(random.bytes(port.size), port.dtype).reshape(port.shape)
        for port in ports
    ]


def split_samples(ports: Sequence[Port], inputs: Inputs | None) -> list[list[Array]]:
    """For each sample, an array for each port. Without inputs, one sample of seeded noise."""
    names = [port.name for port in ports]
    if inputs is None or not (ports or len(inputs)):
        return [noise(ports)]
    if isinstance(inputs, Mapping):
        if set(inputs) != set(names):
            raise GapforgeError(f"the model's inputs are {names}, but the data has {list(inputs)}")
        arrays = [inputs[name] for name in names]
    else:
        arrays = [inputs] if isinstance(inputs, np.ndarray) else inputs
    if len(arrays) != len(ports):
        raise GapforgeError(
            f"the model's inputs are {names}, but the data has {len(arrays)} arrays"
        )
    stacks = [_stacked(port, np.asarray(array)) for port, array in zip(ports, arrays, strict=True)]
    if len(counts := {len(stack) for stack in stacks}) > 1:
        raise GapforgeError(f"the inputs have different numbers of samples: {sorted(counts)}")
    return [[np.asarray(array) for array in sample] for sample in zip(*stacks, strict=True)]


def _stacked(port: Port, array: Array) -> Array:
    """With a new first axis for the samples."""
    if array.dtype.newbyteorder("<") != port.dtype:
        raise GapforgeError(f"input {port.name!r} must be {port.dtype}, not {array.dtype}")
    batch, *rest = port.shape or (1,)
    given = array.shape or (1,)
    if not (list(given) == rest and batch == 1) and (
        list(given[1:]) != rest or given[0] % batch or not given[0]
    ):
        raise GapforgeError(
            f"input {port.name!r} must be {format_shape(port.shape)}, or several of those along "
            f"the first axis, not {format_shape(array.shape)}"
        )
    return array.astype(port.dtype).reshape(-1, *port.shape)


def join_samples(samples: Sequence[Array]) -> Array:
    return samples[0] if len(samples) == 1 else np.concatenate([np.atleast_1d(s) for s in samples])


def read_inputs(ports: Sequence[Port], paths: Sequence[Path]) -> list[Array]:
    """The samples of all files, one after the other."""
    samples: list[list[Array]] = []
    for path in paths:
        try:
            samples += split_samples(ports, _read(ports, path))
        except (GapforgeError, OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
            raise GapforgeError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return [join_samples(arrays) for arrays in zip(*samples, strict=True)]


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """As `.npz`. `np.savez` would take some names for its own arguments."""
    with ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, values)


def _read(ports: Sequence[Port], path: Path) -> Inputs:
    if path.suffix.lower() not in (".npy", ".npz"):
        return _read_image(ports, path)
    with path.open("rb") as file:
        loaded = np.load(file)
        if isinstance(loaded, np.ndarray):
            return cast(Array, loaded)
        arrays: dict[str, Array] = dict(loaded)
    return arrays


def _read_image(ports: Sequence[Port], path: Path) -> Array:
    """Pixels 0..255 span the whole range of a quantised input, and 0..1 of a float one."""
    from PIL import Image, ImageOps

    modes = {1: "L", 3: "RGB", 4: "RGBA"}
    shape = ports[0].shape if len(ports) == 1 else ()
    if len(shape) != 4 or shape[0] != 1 or shape[3] not in modes:
        raise GapforgeError(
            "an image needs a model with one input of 1 x height x width x 1, 3 or 4"
        )
    try:
        with Image.open(path) as opened:
            if opened.mode in ("I", "F") or opened.mode.startswith("I;"):
                raise GapforgeError("the image must have 8 bits a channel")
            image = ImageOps.exif_transpose(opened).convert(modes[shape[3]])
    except Image.DecompressionBombError as error:
        raise GapforgeError(str(error)) from None
    if image.size != (shape[2], shape[1]):
        raise GapforgeError(
            f"the image is {image.width}x{image.height}, but the model takes {shape[2]}x{shape[1]}"
        )
    pixels, dtype = np.asarray(image).reshape(shape), ports[0].dtype
    return (pixels / 255 if dtype.kind == "f" else pixels.astype(int) + np.iinfo(dtype).min).astype(
        dtype
    )
