"""What the package exports."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from rich.console import Console
from rich.progress import track
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..chip import GAP8
from ..dialects.attributes import Array
from ..dialects.network import input_ports, main_function
from ..frontends.graph import ImportOptions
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
    module = model.clone() if isinstance(model, ModuleOp) else load(model)
    canonicalize(module)
    apply_passes(module, parse_passes(passes) if isinstance(passes, str) else passes)
    return module


def quantized(module: ModuleOp, data: Inputs | str | PathLike[str] | None) -> ModuleOp:
    """Quantises what is float, in place, with the model's own scales or from calibration data."""

    def samples() -> Iterable[Sequence[Array]]:
        ports = input_ports(main_function(module))
        if isinstance(data, str | PathLike):
            found = stream_samples(ports, [Path(data)])
        else:
            found = iterate_samples(ports, data)
        console = Console(stderr=True)
        return track(
            found, "Calibrating", console=console, transient=True, disable=not console.is_terminal
        )

    if is_tf(module):
        with diagnosed():
            quantize(make_context(), module, None if data is None else samples)
    return module


def compile(
    model: str | PathLike[str] | ModuleOp,
    *,
    calibrate: Inputs | str | PathLike[str] | None = None,
    l1: int = GAP8.default_l1,
    l2: int = GAP8.default_l2,
    spill: bool = True,
    passes: str | Sequence[ModulePass] = (),
) -> Program:
    """
    Compiles a file or a module of any stage, within budgets in bytes. A float model needs samples
    to `calibrate` on: arrays, a file or a folder of images. `passes` run after `canonicalize`; as
    text they are spelled as for `xdsl-opt -p`. Without `spill`, nothing goes to HyperRAM. A given
    module stays as it is.
    """
    return Program(quantized(prepare(model, passes), calibrate), Budget(l1, l2, spill))
