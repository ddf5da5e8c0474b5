"""A network's inputs: from arrays, files or noise, checked against its ports."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import TypeAlias
from zipfile import ZipFile

import numpy as np
from numpy.typing import ArrayLike

from ..dialects.attributes import Array, format_shape
from ..dialects.network import Port
from ..errors import GapforgeError
from ..frontends.files import ZIP_ERRORS, require_format
from .arrays import StoredArray, open_arrays
from .images import images_in, read_image

Inputs: TypeAlias = Mapping[str, ArrayLike] | Sequence[Array] | Array
"""Arrays by name or in order, or the only input's array."""

_LABELS = "labels", "label", "y"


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


def iterate_samples(
    ports: Sequence[Port], inputs: Inputs | Mapping[str, StoredArray] | Sequence[StoredArray] | None
) -> Iterator[list[Array]]:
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
        given = [inputs[name] for name in (names if keys == set(names) else unnamed)]
    else:
        given = [inputs] if isinstance(inputs, np.ndarray) else inputs
    if len(given) != len(ports):
        raise GapforgeError(f"the model's inputs are {names}, but the data has {len(given)} arrays")
    arrays = [x if isinstance(x, StoredArray) else np.asarray(x) for x in given]
    count, *others = counts = sorted(set(map(_count, ports, arrays)))
    if others:
        raise GapforgeError(f"the inputs have different numbers of samples: {counts}")
    stacks = [
        x.parts(count, port.shape) if isinstance(x, StoredArray) else x.reshape(count, *port.shape)
        for port, x in zip(ports, arrays, strict=True)
    ]
    return (
        [np.asarray(x, port.dtype) for x, port in zip(sample, ports, strict=True)]
        for sample in zip(*stacks, strict=True)
    )


def _count(port: Port, array: Array | StoredArray) -> int:
    """Of its samples."""
    if (
        array.dtype.newbyteorder("<") != port.dtype
        and not array.dtype.kind == port.dtype.kind == "f"
    ):
        raise GapforgeError(f"input {port.name!r} must be {port.dtype}, not {array.dtype}")
    (batch, *rest), given = port.shape or (1,), list(array.shape or (1,))
    if given == [batch, *rest] or (given == rest and batch == 1):
        return 1
    if given[0] < 1:
        raise GapforgeError(f"input {port.name!r} has no samples")
    if given[1:] != rest or not batch or given[0] % batch:
        raise GapforgeError(
            f"input {port.name!r} must be {format_shape(port.shape)}, or several of those along "
            f"the first axis, not {format_shape(array.shape)}"
        )
    return given[0] // batch


def join_samples(samples: Sequence[Array]) -> Array:
    return samples[0] if len(samples) == 1 else np.concatenate([np.atleast_1d(s) for s in samples])


def stream_samples(ports: Sequence[Port], paths: Sequence[Path]) -> Iterator[list[Array]]:
    """One sample is in memory at a time. A folder stands for the images in it."""
    for path in chain.from_iterable(images_in(p) if p.is_dir() else [p] for p in paths):
        with _reading(path):
            if path.suffix.lower() in (".npy", ".npz"):
                with open_arrays(path) as arrays:
                    yield from iterate_samples(ports, arrays)
            else:
                yield from iterate_samples(ports, read_image(ports, path))


@contextmanager
def _reading(path: Path) -> Generator[None, None, None]:
    """Pillow and NumPy raise SyntaxError for some damaged headers."""
    try:
        if not path.is_fifo():
            require_format(path)
        yield
    except (GapforgeError, OSError, ValueError, SyntaxError, TokenError, *ZIP_ERRORS) as error:
        message = str(getattr(error, "strerror", None) or error).removeprefix(f"{path}: ")
        raise GapforgeError(f"{path}: {message}") from None


def read_inputs(ports: Sequence[Port], paths: Sequence[Path]) -> list[Array]:
    """The samples of all files, one after the other."""
    return [join_samples(arrays) for arrays in zip(*stream_samples(ports, paths), strict=True)]


def read_labels(ports: Sequence[Port], paths: Sequence[Path]) -> list[int] | None:
    """The class of each sample, if every file is an `.npz` with labels, as numbers or one-hot."""
    labels: list[int] = []
    for path in paths:
        if path.suffix.lower() != ".npz":
            return None
        with _reading(path), np.load(path) as arrays:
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
