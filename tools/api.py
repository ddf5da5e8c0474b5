"""What the package exports."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from rich.console import Console
from rich.progress import track
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..backends.names import prefix_for
from ..chip import GAP8
from ..dialects.attributes import Array
from ..dialects.network import input_ports, main_function
from ..errors import GapforgeError
from ..frontends.graph import ImportOptions
from ..passes.camera import Camera, take_bytes, take_frames
from ..passes.quantization import quantize
from ..passes.quantization.preprocessing import take_pixels
from .fitting import Budget
from .models import (
    apply_passes,
    canonicalize,
    diagnosed,
    is_tf,
    make_context,
    parse_passes,
    read_model,
)
from .program import Program
from .samples import Inputs, iterate_samples, stream_samples

Data: TypeAlias = Inputs | str | PathLike[str]
"""Arrays, a file or a folder of images."""


def load(
    path: str | PathLike[str],
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_nodes: Sequence[str] = (),
    output_nodes: Sequence[str] = (),
    input_mean: Sequence[float] = (),
    input_std: Sequence[float] = (),
) -> ModuleOp:
    """
    The module of a model's file, as imported. The nodes cut the graph, by their names. With a mean
    or a deviation, the input is uint8 pixels, of which the model gets `(x - mean) / std`.
    """
    shapes = {name: tuple(shape) for name, shape in (input_shapes or {}).items()}
    module = read_model(path, ImportOptions(shapes, input_nodes, output_nodes))
    if len(input_mean) or len(input_std):
        take_pixels(module, [*input_mean] or [0], [*input_std] or [1])
    return module


def prepare(
    model: str | PathLike[str] | ModuleOp, passes: str | Sequence[ModulePass] = ()
) -> ModuleOp:
    """A new module: the model after `canonicalize` and then the user's passes."""
    module = _own(model)
    canonicalize(module)
    apply_passes(module, parse_passes(passes) if isinstance(passes, str) else passes)
    return module


def quantized(module: ModuleOp, data: Data | None) -> ModuleOp:
    """Quantises what is float, in place, with the model's own scales or from calibration data."""

    def samples() -> Iterable[Sequence[Array]]:
        assert data is not None
        found, console = _samples(module, data), Console(stderr=True)
        return track(
            found, "Calibrating", console=console, transient=True, disable=not console.is_terminal
        )

    if is_tf(module):
        with diagnosed():
            quantize(make_context(), module, None if data is None else samples)
    return module


def with_camera(model: str | PathLike[str] | ModuleOp, camera: Camera) -> ModuleOp:
    """A new module, which takes the camera's frames."""
    take_bytes(module := _own(model))
    take_frames(module, camera)
    return module


def for_chip(
    model: str | PathLike[str] | ModuleOp,
    calibrate: Data | None,
    camera: Camera | None,
    passes: str | Sequence[ModulePass],
) -> ModuleOp:
    """A new module, ready to be lowered. Samples are frames, or have the model's own size."""
    if camera and calibrate is not None:
        take_bytes(model := _own(model))
        if _fits(model, calibrate):
            return prepare(with_camera(quantized(prepare(model, passes), calibrate), camera))
    return quantized(prepare(with_camera(model, camera) if camera else model, passes), calibrate)


def _own(model: str | PathLike[str] | ModuleOp) -> ModuleOp:
    return model.clone() if isinstance(model, ModuleOp) else load(model)


def _samples(module: ModuleOp, data: Data) -> Iterator[list[Array]]:
    ports = input_ports(main_function(module))
    if isinstance(data, str | PathLike):
        return stream_samples(ports, [Path(data)])
    return iterate_samples(ports, data)


def _fits(module: ModuleOp, data: Data) -> bool:
    try:
        next(_samples(module, data))
    except GapforgeError:
        return False
    return True


def compile(
    model: str | PathLike[str] | ModuleOp,
    *,
    calibrate: Data | None = None,
    camera: Camera | None = None,
    l1: int = GAP8.default_l1,
    l2: int = GAP8.default_l2,
    spill: bool = True,
    passes: str | Sequence[ModulePass] = (),
    prefix: str | None = None,
) -> Program:
    """
    Compiles a file or a module of any stage, within budgets in bytes. A float model needs samples
    to `calibrate` on: arrays, a file or a folder of images. With a `camera`, the program takes its
    frames. `passes` run after `canonicalize`; as text they are spelled as for `xdsl-opt -p`.
    Without `spill`, nothing goes to HyperRAM. The default `prefix` of the names in C comes from the
    file's name. A given module stays as it is.
    """
    if prefix is None:
        prefix = "model" if isinstance(model, ModuleOp) else prefix_for(Path(model))
    imported, budget = _own(model), Budget(l1, l2, spill)
    return Program(for_chip(imported, calibrate, camera, passes), budget, prefix, imported)
