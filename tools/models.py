"""Reads a model's file, and runs passes on its module."""

from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.transforms.canonicalize import CanonicalizePass
from xdsl.universe import Universe
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException, ParseError

from ..dialects.network import blame
from ..errors import GapforgeError
from ..frontends import READERS
from ..frontends.files import require_model
from ..frontends.graph import ImportOptions
from ..frontends.mlir import parse_mlir

_universe = cache(Universe.get_multiverse)


def make_context() -> Context:
    context = Context()
    for name, factory in _universe().all_dialects.items():
        context.register_dialect(name, factory)
    return context


@contextmanager
def diagnosed() -> Generator[None, None, None]:
    """Turns what xDSL and the file system raise into short errors."""
    try:
        yield
    except (ParseError, ArgSpecParseError, DiagnosticException) as error:
        raise GapforgeError(_shortened(str(error))) from None
    except MemoryError:
        raise GapforgeError("the model or the data needs more memory than there is") from None
    except UnicodeDecodeError:
        raise GapforgeError("the file is not UTF-8 text") from None
    except OSError as error:
        raise GapforgeError(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        ) from None


def _shortened(message: str) -> str:
    """A line of IR can hold megabytes of weights."""
    lines = message.splitlines()
    for index, line in enumerate(lines):
        # xDSL marks a place with carets, and indents its explanation as far.
        if index and line.lstrip().startswith("^") and (extra := line.index("^") - 100) > 0:
            lines[index - 1 :] = ["..." + lines[index - 1][extra + 3 :]] + [
                rest.removeprefix(" " * extra) for rest in lines[index:]
            ]
    short = (x if len(x) <= 300 else f"{x[:200]} ... {x[-95:].lstrip()}" for x in lines)
    return "\n".join(short).strip()


def _read_mlir(path: Path, options: ImportOptions) -> ModuleOp:
    if options.input_shapes or options.input_nodes or options.output_nodes:
        raise GapforgeError("an .mlir file has its shapes, inputs and outputs fixed")
    with blame(str(path)):
        return parse_mlir(make_context(), require_model(path).read_bytes(), str(path))


_READERS: dict[str, Callable[[Path, ImportOptions], ModuleOp]] = {
    **READERS,
    ".mlir": _read_mlir,
}


def is_model(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _READERS


def read_model(name: str | PathLike[str], options: ImportOptions) -> ModuleOp:
    path = Path(name)
    with diagnosed():
        if (reader := _READERS.get(".pb" if path.is_dir() else path.suffix.lower())) is None:
            require_model(path)
            raise GapforgeError(f"{path}: a model's name must end in {', '.join(_READERS)}")
        module = reader(path, options)
        module.verify()
    return module


def parse_passes(pipeline: str) -> tuple[ModulePass, ...]:
    """Of any package in xDSL's universe, spelled as for `xdsl-opt -p`."""
    with diagnosed():
        try:
            return PassPipeline.parse_spec(_universe().all_passes, pipeline).passes
        except ValueError as error:
            raise GapforgeError(f"the pipeline {pipeline!r} is wrong: {error}") from None


def is_tf(module: ModuleOp) -> bool:
    """Whether it is still to be lowered."""
    return all(op.dialect_name() != "npu" for op in module.walk())


def apply_passes(module: ModuleOp, passes: Iterable[ModulePass]) -> None:
    context = make_context()
    with diagnosed():
        for step in passes:
            step.apply(context, module)
        module.verify()


def canonicalize(module: ModuleOp) -> None:
    """Leaves later stages alone, since a kernel's instructions must stay as they are."""
    if is_tf(module):
        apply_passes(module, [CanonicalizePass()])
