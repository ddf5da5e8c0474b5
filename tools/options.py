"""The model options, which every command shares."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..chip import GAP8

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from .program import Program

Model = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        description="A .tflite, .onnx, .pb, .keras, .h5 or .mlir file, or a SavedModel.",
    ),
]
InputShapes = Annotated[
    list[str] | None,
    typer.Option("--input-shape", metavar="NAME=1,96,96,3", description="Fix an input's shape."),
]
InputNodes = Annotated[
    list[str] | None,
    typer.Option("--input-node", metavar="NAME", description="Start at this node."),
]
OutputNodes = Annotated[
    list[str] | None, typer.Option("--output-node", metavar="NAME", description="End at this node.")
]
Passes = Annotated[
    str,
    typer.Option(
        metavar="PIPELINE", description="Passes to run after canonicalize, as for xdsl-opt -p."
    ),
]
L1 = Annotated[
    int,
    typer.Option(
        metavar="BYTES", ge=1, le=GAP8.max_l1, description="Bounds the L1 arena, without stacks."
    ),
]
L2 = Annotated[
    int,
    typer.Option(
        metavar="BYTES",
        ge=1,
        le=GAP8.l2_size,
        description="Bounds code, weights and tensors in L2.",
    ),
]
Spill = Annotated[
    bool,
    typer.Option(
        "--spill/--no-spill", description="Whether tensors that don't fit L2 may go to HyperRAM."
    ),
]
Calibrate = Annotated[
    Path | None,
    typer.Option(
        metavar="DATA",
        description="Samples to quantise with: an .npy, an .npz or a folder of images.",
    ),
]
InputMean = Annotated[
    str,
    typer.Option(
        metavar="M[,M,M]", description="The chip gets uint8 pixels, and the model (x - M) / S."
    ),
]
InputStd = Annotated[str, typer.Option(metavar="S[,S,S]", description="See --input-mean.")]


@dataclass(frozen=True)
class ModelOptions:
    model: Model
    calibrate: Calibrate = None
    input_shape: InputShapes = None
    input_node: InputNodes = None
    output_node: OutputNodes = None
    input_mean: InputMean = ""
    input_std: InputStd = ""
    passes: Passes = ""
    l1: L1 = GAP8.default_l1
    l2: L2 = GAP8.default_l2
    spill: Spill = True

    def load(self) -> "ModuleOp":
        from .api import load

        return load(
            self.model,
            input_shapes=dict(map(_shape, self.input_shape or ())),
            input_nodes=self.input_node or (),
            output_nodes=self.output_node or (),
            input_mean=_numbers(self.input_mean, "--input-mean"),
            input_std=_numbers(self.input_std, "--input-std"),
        )

    def compile(self, module: "ModuleOp") -> "Program":
        from .api import compile

        return compile(
            module,
            calibrate=self.calibrate,
            l1=self.l1,
            l2=self.l2,
            spill=self.spill,
            passes=self.passes,
        )


def _shape(text: str) -> tuple[str, list[int]]:
    if not (found := re.fullmatch(r"(.+)=(\d{1,9}(?:[,x]\d{1,9})*)", text)):
        raise typer.BadParameter(f"{text!r} is not NAME=1,96,96,3", param_hint="--input-shape")
    return found[1], list(map(int, re.split("[,x]", found[2])))


def _numbers(text: str, option: str) -> list[float]:
    try:
        return list(map(float, text.split(","))) if text else []
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a list of numbers", param_hint=option) from None


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spreads a command's first parameter, a `ModelOptions`, into options of their own."""
    shared = signature(ModelOptions).parameters
    _, *own = signature(command).parameters.values()
    parameters = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @wraps(command)
    def spread(**values: Any) -> None:
        command(ModelOptions(**{name: values.pop(name) for name in shared}), **values)

    vars(spread)["__signature__"] = signature(command).replace(parameters=parameters)
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
