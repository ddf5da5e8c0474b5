"""The `gapforge` command. It imports the compiler only once a command runs."""

import json
import re
from collections.abc import Generator
from contextlib import contextmanager
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ..chip import GAP8
from ..errors import GapforgeError, printable

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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


class Runner(StrEnum):
    SIM = auto()
    GVSOC = auto()
    REFERENCE = auto()


class _WithFileLists(TyperCommand):
    """Lets `--input` take several files, as a shell's wildcard gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            continues = len(spread) > 1 and spread[-2] == "--input" and not arg.startswith("-")
            spread += ["--input", arg] if continues and not _is_model(arg) else [arg]
        return super().parse_args(ctx, spread)


def _is_model(name: str) -> bool:
    from .models import is_model

    return is_model(Path(name))


@contextmanager
def _reported() -> Generator[None, None, None]:
    from .models import diagnosed

    try:
        with diagnosed():
            yield
    except GapforgeError as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        raise typer.Exit(1) from None


def _load(
    model: Path, shapes: list[str] | None, inputs: list[str] | None, outputs: list[str] | None
) -> "ModuleOp":
    from .api import load

    sizes: dict[str, list[int]] = {}
    for text in shapes or ():
        if not (found := re.fullmatch(r"(.+)=(\d{1,9}(?:[,x]\d{1,9})*)", text)):
            raise typer.BadParameter(f"{text!r} is not NAME=1,96,96,3", param_hint="--input-shape")
        sizes[found[1]] = list(map(int, re.split("[,x]", found[2])))
    return load(model, input_shapes=sizes, input_nodes=inputs or (), output_nodes=outputs or ())


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"gapforge {version('gapforge')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            is_eager=True,
            callback=_show_version,
            description="Show the version and exit.",
        ),
    ] = False,
) -> None:
    """A neural-network compiler for GAP8."""


@app.command()
def compile(
    model: Model,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", description="Where the files go.")
    ],
    input_shape: InputShapes = None,
    input_node: InputNodes = None,
    output_node: OutputNodes = None,
    passes: Passes = "",
    l1: L1 = GAP8.default_l1,
    l2: L2 = GAP8.default_l2,
) -> None:
    """Write a model's C sources and a stand-alone program."""
    from . import api

    with _reported():
        program = api.compile(
            _load(model, input_shape, input_node, output_node), l1=l1, l2=l2, passes=passes
        )
        program.write(output)
    memory = program.memory
    typer.echo(f"Wrote {output}. It uses {memory.l1:,} bytes of L1 and {memory.l2:,} of L2.")


@app.command(cls=_WithFileLists)
def run(
    model: Model,
    input: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...",
            description="An .npz, an .npy or images. The default is seeded noise.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="Y.npz", description="Save the outputs.")
    ] = None,
    on: Annotated[
        Runner, typer.Option(description="The built-in simulator, the vendor's, or NumPy.")
    ] = Runner.SIM,
    as_json: Annotated[
        bool, typer.Option("--json", description="Print the figures as one JSON object.")
    ] = False,
    keep: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", description="Leave model.elf here, with the first sample in it."
        ),
    ] = None,
    input_shape: InputShapes = None,
    input_node: InputNodes = None,
    output_node: OutputNodes = None,
    passes: Passes = "",
    l1: L1 = GAP8.default_l1,
    l2: L2 = GAP8.default_l2,
) -> None:
    """Compile and run a model, and show each layer's cycles and memory."""
    from ..dialects.network import input_ports, main_function
    from . import api
    from .program import Program
    from .reference import run_reference
    from .report import print_result
    from .samples import read_inputs, write_arrays

    if keep and on is Runner.REFERENCE:
        raise typer.BadParameter("the reference builds no program", param_hint="--keep")
    if (
        output
        and output.exists()
        and any(p.exists() and output.samefile(p) for p in (model, *(input or ())))
    ):
        raise typer.BadParameter("it would overwrite the model or an input", param_hint="--output")
    with _reported():
        module = api.prepare(_load(model, input_shape, input_node, output_node), passes)
        inputs = read_inputs(input_ports(main_function(module)), input) if input else None
        if on is Runner.REFERENCE:
            result = run_reference(module, inputs)
        else:
            program = Program(module, l1, l2)
            if keep:
                program.write(keep, inputs)
            result = program.run(inputs, "sim" if on is Runner.SIM else "gvsoc")
        if output:
            write_arrays(output, result.outputs)
    if as_json:
        typer.echo(json.dumps(result.summary()))
    else:
        print_result(result, from_noise=inputs is None)


@app.command()
def ops() -> None:
    """List the ops that import, and those that run on the chip."""
    from .ops import describe_ops

    typer.echo(describe_ops(), nl=False)
