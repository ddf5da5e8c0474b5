"""NumPy's files, read a piece at a time."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format

from ..dialects.attributes import Array, Shape
from ..errors import GapforgeError


class StoredArray:
    """An array of which only the header has been read."""

    def __init__(self, file: IO[bytes]):
        is_old = format.read_magic(file) == (1, 0)
        header = format.read_array_header_1_0 if is_old else format.read_array_header_2_0
        self._file, (self.shape, self._is_transposed, self.dtype) = file, header(file)

    def parts(self, count: int, shape: Shape) -> Iterator[Array]:
        """In Fortran's order no part lies together, so such an array is read whole."""
        if self._is_transposed:
            return iter(self._read(self.shape[::-1]).T.reshape(count, *shape))
        return (self._read(shape) for _ in range(count))

    def _read(self, shape: Shape) -> Array:
        if len(data := self._file.read(size := prod(shape) * self.dtype.itemsize)) < size:
            raise GapforgeError("the file is cut short")
        return np.frombuffer(data, self.dtype).reshape(shape)


@contextmanager
def open_arrays(path: Path) -> Generator[list[StoredArray] | dict[str, StoredArray], None, None]:
    """The one of an `.npy`, or those of an `.npz` by name."""
    with ExitStack() as stack:
        if path.suffix.lower() == ".npy":
            yield [StoredArray(stack.enter_context(path.open("rb")))]
            return
        archive = stack.enter_context(ZipFile(path))
        yield {
            name.removesuffix(".npy"): StoredArray(stack.enter_context(archive.open(name)))
            for name in archive.namelist()
        }
