"""The `gapforge` command. It imports the compiler only once a command runs."""

import json
from collections.abc import Generator
from contextlib import contextmanager
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ..chip import GAP8
from ..errors import GapforgeError, printable
from .options import ModelOptions, with_model_options

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

InputFiles = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE...", description="An .npz, an .npy or images. The default is seeded noise."
    ),
]
Keep = Annotated[
    Path | None,
    typer.Option(metavar="DIR", description="Leave the files of compile, with what was measured."),
]
Clock = Annotated[
    float,
    typer.Option(
        metavar="MHZ", ge=0.001, le=10_000, description="For the report's frames per second."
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


@app.command(cls=_WithFileLists)
@with_model_options
def compile(
    options: ModelOptions,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", description="Where the files go.")
    ],
    input: InputFiles = None,
    clock: Clock = GAP8.megahertz,
) -> None:
    """Write a model's files for a GAP SDK application, with a self-test of the first input."""
    from .report import print_needs
    from .samples import stream_samples

    with _reported():
        program = options.compile(options.load())
        sample = next(stream_samples(program.inputs, input)) if input else None
        program.write(output, sample, megahertz=clock)
    typer.echo(f"Wrote {output}.")
    print_needs(program)


@app.command(cls=_WithFileLists)
@with_model_options
def run(
    options: ModelOptions,
    input: InputFiles = None,
    output: Annotated[
        Path | None, typer.Option(metavar="Y.npz", description="Save the outputs.")
    ] = None,
    on: Annotated[
        Runner, typer.Option(description="The built-in simulator, the vendor's, or NumPy.")
    ] = Runner.SIM,
    as_json: Annotated[
        bool, typer.Option("--json", description="Print the figures as one JSON object.")
    ] = False,
    keep: Keep = None,
    clock: Clock = GAP8.megahertz,
) -> None:
    """Compile and run a model, and show each layer's cycles and memory."""
    from ..dialects.network import input_ports, main_function
    from .api import for_chip, prepare, with_camera
    from .reference import run_reference
    from .report import print_needs, print_result
    from .samples import read_inputs, write_arrays

    if keep and on is Runner.REFERENCE:
        raise typer.BadParameter("the reference builds no program", param_hint="--keep")
    sources = [
        path
        for path in (options.model, options.calibrate, *(input or ()))
        if path and path.exists()
    ]
    if output and output.exists() and any(map(output.samefile, sources)):
        raise typer.BadParameter("it would overwrite the model or an input", param_hint="--output")
    with _reported():
        module, program = options.load(), None
        framed = with_camera(module, options.frames) if options.frames else module
        inputs = read_inputs(input_ports(main_function(framed)), input) if input else None
        if on is Runner.REFERENCE:
            result = run_reference(
                for_chip(module, options.calibrate, options.frames, options.passes)
                if options.calibrate
                else prepare(framed, options.passes),
                inputs,
                keep_values=False,
            )
        else:
            program = options.compile(module)
            result = program.run(inputs, "sim" if on is Runner.SIM else "gvsoc", keep_values=False)
            if keep:
                program.write(keep, inputs, result=result, megahertz=clock)
        if output:
            write_arrays(output, result.outputs)
    if as_json:
        return typer.echo(json.dumps(result.summary()))
    print_result(result, from_noise=inputs is None)
    return print_needs(program) if program else None


@app.command(cls=_WithFileLists)
@with_model_options
def check(
    options: ModelOptions,
    input: InputFiles = None,
    keep: Keep = None,
    clock: Clock = GAP8.megahertz,
) -> None:
    """Compare the simulated chip with the model's own framework, layer by layer."""
    from ..passes.quantization import is_quantized
    from .api import with_camera
    from .check import compare
    from .frameworks import framework_for
    from .report import print_comparison
    from .samples import noise, read_labels, stream_samples

    with _reported():
        program = options.compile(module := options.load())
        changes = options.input_node, options.input_shape, options.input_mean, options.input_std
        module = with_camera(module, options.frames) if options.frames else module
        is_own = not (any(changes) or options.frames)
        framework = framework_for(options.model, module, has_own_inputs=is_own)
        samples = stream_samples(program.inputs, input) if input else [noise(program.inputs)]
        comparison = compare(program, framework, samples)
        print_comparison(
            comparison,
            framework.name,
            read_labels(program.inputs, input or ()),
            from_noise=not input,
        )
        if is_quantized(module) and not comparison.is_identical:
            raise GapforgeError(
                "the model is quantised already, so the chip should have the same bits"
            )
        if keep:
            first = next(stream_samples(program.inputs, input)) if input else None
            result = program.run(first)
            program.write(keep, first, result=result, comparison=comparison, megahertz=clock)


@app.command()
def ops() -> None:
    """List the ops that import, and those that run on the chip."""
    from .ops import describe_ops

    typer.echo(describe_ops(), nl=False)
