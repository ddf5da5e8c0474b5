"""The model options, which every command shares."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..chip import GAP8

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from ..passes.camera import Camera
    from .program import Program


class Resize(StrEnum):
    BILINEAR = auto()
    NEAREST = auto()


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
Frame = Annotated[
    str,
    typer.Option(
        metavar="WxH[x3]",
        description="Take a camera's frames, 324x244 on the AI-deck, and crop and resize them.",
    ),
]
Crop = Annotated[
    str,
    typer.Option(
        metavar="X,Y,W,H",
        description="The part of the frame to use. The default is the largest centred one.",
    ),
]
Resizing = Annotated[Resize | None, typer.Option(description="The default is bilinear.")]
Prefix = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", description="Starts the names in C. The default is the model's name."
    ),
]


@dataclass(frozen=True)
class ModelOptions:
    model: Model
    calibrate: Calibrate = None
    input_shape: InputShapes = None
    input_node: InputNodes = None
    output_node: OutputNodes = None
    input_mean: InputMean = ""
    input_std: InputStd = ""
    camera: Frame = ""
    crop: Crop = ""
    resize: Resizing = None
    passes: Passes = ""
    l1: L1 = GAP8.default_l1
    l2: L2 = GAP8.default_l2
    spill: Spill = True
    prefix: Prefix = None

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

    @property
    def frames(self) -> "Camera | None":
        from ..passes.camera import Camera

        if not self.camera:
            if self.crop or self.resize:
                raise typer.BadParameter("--crop and --resize need it", param_hint="--camera")
            return None
        if not (size := re.fullmatch(r"(\d{1,4})x(\d{1,4})(?:x([13]))?", self.camera)):
            raise typer.BadParameter(f"{self.camera!r} is not 324x244", param_hint="--camera")
        crop = re.fullmatch(",".join([r"(\d{1,4})"] * 4), self.crop)
        if self.crop and not crop:
            raise typer.BadParameter(f"{self.crop!r} is not X,Y,W,H", param_hint="--crop")
        return Camera(
            *map(int, size.groups("1")),
            crop=(int(crop[1]), int(crop[2]), int(crop[3]), int(crop[4])) if crop else None,
            resize="nearest" if self.resize is Resize.NEAREST else "bilinear",
        )

    def compile(self, module: "ModuleOp") -> "Program":
        from ..backends.names import prefix_for
        from .api import compile

        return compile(
            module,
            calibrate=self.calibrate,
            camera=self.frames,
            l1=self.l1,
            l2=self.l2,
            spill=self.spill,
            passes=self.passes,
            prefix=prefix_for(self.model) if self.prefix is None else self.prefix,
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
