"""Images as a network's input. Pillow loads only when one is read."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..dialects.attributes import Array
from ..dialects.network import Port
from ..errors import GapforgeError

_FORMATS = "AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def images_in(folder: Path) -> list[Path]:
    """At any depth, without hidden files and folders."""
    from PIL import Image

    suffixes = {
        suffix for suffix, kind in Image.registered_extensions().items() if kind in _FORMATS
    }
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise GapforgeError(f"{folder}: the folder has no images")
    return files


def read_image(ports: Sequence[Port], path: Path) -> Array:
    """Pixels 0..255 span the whole range of a quantised input, and 0..1 of a float one."""
    shape = list(ports[0].shape if len(ports) == 1 else ())
    is_planar = len(shape) == 4 and shape[3] not in _MODES
    if len(shape) == 3 or is_planar:
        shape = [*shape, 1] if len(shape) == 3 else [shape[0], *shape[2:], shape[1]]
    if len(shape) != 4 or shape[0] != 1 or shape[3] not in _MODES:
        raise GapforgeError("an image needs a model with one input of 1, 3 or 4 channels")
    pixels, dtype = _pixels(path, _MODES[shape[3]], *shape[1:3]).reshape(shape), ports[0].dtype
    pixels = (np.moveaxis(pixels, -1, 1) if is_planar else pixels).reshape(ports[0].shape)
    scaled = pixels / 255 if dtype.kind == "f" else pixels.astype(int) + np.iinfo(dtype).min
    return scaled.astype(dtype)


def _pixels(path: Path, mode: str, height: int, width: int) -> Array:
    """Upright. A mode without alpha drops it, as the frameworks' own loaders do."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as opened:
            # One that no turn can make fit is not decoded.
            fits = sorted(opened.size) == sorted((width, height))
            image = ImageOps.exif_transpose(opened) if fits else opened
    except Image.DecompressionBombError as error:
        raise GapforgeError(str(error)) from None
    if image.size != (width, height):
        raise GapforgeError(
            f"the image is {image.width}x{image.height}, but the model takes {width}x{height}"
        )
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise GapforgeError("the image must have 8 bits a channel, or 16 as PNG or TIFF")
    image = image.convert("RGBA")
    varies = np.ptp(np.asarray(image), axis=(0, 1)) > 0
    if mode != "RGBA" and varies[3] and not varies[:3].any():
        raise GapforgeError("the picture lies in its transparency alone; save it on a background")
    return np.asarray(image.convert(mode))
