"""A network's inputs: from arrays, files or noise, checked against its ports."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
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

_LABELS = "labels", "label", "y"
_IMAGE_FORMATS = "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"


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
    return list(iterate_samples(ports, inputs))


def iterate_samples(ports: Sequence[Port], inputs: Inputs | None) -> Iterator[list[Array]]:
    """For each sample, an array for each port. Without inputs, one sample of seeded noise."""
    names = [port.name for port in ports]
    if inputs is None or not (ports or len(inputs)):
        return iter([noise(ports)])
    if isinstance(inputs, Mapping):
        keys = set(inputs) - (set(_LABELS) - set(names))
        # np.savez names arrays so where the user doesn't.
        unnamed = [f"arr_{index}" for index in range(len(names))]
        if keys not in (set(names), set(unnamed)):
            raise GapforgeError(f"the model's inputs are {names}, but the data has {list(inputs)}")
        arrays = [inputs[name] for name in (names if keys == set(names) else unnamed)]
    else:
        arrays = [inputs] if isinstance(inputs, np.ndarray) else inputs
    if len(arrays) != len(ports):
        raise GapforgeError(
            f"the model's inputs are {names}, but the data has {len(arrays)} arrays"
        )
    stacks = [_stacked(port, np.asarray(array)) for port, array in zip(ports, arrays, strict=True)]
    if len(counts := {len(stack) for stack in stacks}) > 1:
        raise GapforgeError(f"the inputs have different numbers of samples: {sorted(counts)}")
    return (
        [np.asarray(x, port.dtype) for x, port in zip(sample, ports, strict=True)]
        for sample in zip(*stacks, strict=True)
    )


def _stacked(port: Port, array: Array) -> Array:
    """With a new first axis for the samples."""
    if (
        array.dtype.newbyteorder("<") != port.dtype
        and not array.dtype.kind == port.dtype.kind == "f"
    ):
        raise GapforgeError(f"input {port.name!r} must be {port.dtype}, not {array.dtype}")
    if not len(np.atleast_1d(array)):
        raise GapforgeError(f"input {port.name!r} has no samples")
    batch, *rest = port.shape or (1,)
    given = array.shape or (1,)
    if not (list(given) == rest and batch == 1) and (list(given[1:]) != rest or given[0] % batch):
        raise GapforgeError(
            f"input {port.name!r} must be {format_shape(port.shape)}, or several of those along "
            f"the first axis, not {format_shape(array.shape)}"
        )
    return array.reshape(-1, *port.shape)


def join_samples(samples: Sequence[Array]) -> Array:
    return samples[0] if len(samples) == 1 else np.concatenate([np.atleast_1d(s) for s in samples])


def stream_samples(ports: Sequence[Port], paths: Sequence[Path]) -> Iterator[list[Array]]:
    """One file is open at a time, and an `.npy` is mapped. A folder stands for the images in it."""
    for path in chain.from_iterable(map(_files, paths)):
        try:
            yield from iterate_samples(ports, _read(ports, path))
        except (GapforgeError, OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
            raise GapforgeError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    from PIL import Image

    suffixes = {
        suffix
        for suffix, format in Image.registered_extensions().items()
        if format in _IMAGE_FORMATS
    }
    files = sorted(p for p in path.rglob("[!.]*") if p.suffix.lower() in suffixes)
    if not files:
        raise GapforgeError(f"{path}: the folder has no images")
    return files


def read_inputs(ports: Sequence[Port], paths: Sequence[Path]) -> list[Array]:
    """The samples of all files, one after the other."""
    return [join_samples(arrays) for arrays in zip(*stream_samples(ports, paths), strict=True)]


def read_labels(ports: Sequence[Port], paths: Sequence[Path]) -> list[int] | None:
    """The class of each sample, if every file is an `.npz` with labels, as numbers or one-hot."""
    labels: list[int] = []
    for path in paths:
        if path.suffix.lower() != ".npz":
            return None
        with np.load(path) as arrays:
            keys = [
                key for key in _LABELS if key in arrays and all(key != port.name for port in ports)
            ]
            if not keys:
                return None
            found: Array = np.atleast_1d(arrays[keys[0]])
        found = found.reshape(len(found), -1)
        labels += (found.argmax(axis=1) if found.shape[1] > 1 else found[:, 0]).tolist()
    return labels or None


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """As `.npz`. `np.savez` would take some names for its own arguments."""
    with ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, values)


def _read(ports: Sequence[Port], path: Path) -> Inputs:
    if path.suffix.lower() not in (".npy", ".npz"):
        return _read_image(ports, path)
    if path.suffix.lower() == ".npy":
        return np.lib.format.open_memmap(path, "r")
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return dict(cast(Mapping[str, Array], archive))


def _read_image(ports: Sequence[Port], path: Path) -> Array:
    """Pixels 0..255 span the whole range of a quantised input, and 0..1 of a float one."""
    from PIL import Image, ImageOps

    modes = {1: "L", 3: "RGB", 4: "RGBA"}
    shape = list(ports[0].shape if len(ports) == 1 else ())
    is_planar = len(shape) == 4 and shape[3] not in modes
    if len(shape) == 3 or is_planar:
        shape = [*shape, 1] if len(shape) == 3 else [shape[0], *shape[2:], shape[1]]
    if len(shape) != 4 or shape[0] != 1 or shape[3] not in modes:
        raise GapforgeError("an image needs a model with one input of 1, 3 or 4 channels")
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
    pixels = (np.moveaxis(pixels, -1, 1) if is_planar else pixels).reshape(ports[0].shape)
    return (pixels / 255 if dtype.kind == "f" else pixels.astype(int) + np.iinfo(dtype).min).astype(
        dtype
    )
