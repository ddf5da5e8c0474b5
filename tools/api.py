"""What the package exports."""

from collections.abc import Mapping, Sequence
from os import PathLike

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..chip import GAP8
from ..frontends.graph import ImportOptions
from .models import apply_passes, canonicalize, parse_passes, read_model
from .program import Program


def load(
    path: str | PathLike[str],
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_nodes: Sequence[str] = (),
    output_nodes: Sequence[str] = (),
) -> ModuleOp:
    """The module of a model's file, as imported. The nodes cut the graph, by their names."""
    shapes = {name: tuple(shape) for name, shape in (input_shapes or {}).items()}
    return read_model(path, ImportOptions(shapes, input_nodes, output_nodes))


def prepare(
    model: str | PathLike[str] | ModuleOp, passes: str | Sequence[ModulePass] = ()
) -> ModuleOp:
    """A new module: the model after `canonicalize` and then the user's passes."""
    module = model.clone() if isinstance(model, ModuleOp) else load(model)
    canonicalize(module)
    apply_passes(module, parse_passes(passes) if isinstance(passes, str) else passes)
    return module


def compile(
    model: str | PathLike[str] | ModuleOp,
    *,
    l1: int = GAP8.default_l1,
    l2: int = GAP8.default_l2,
    passes: str | Sequence[ModulePass] = (),
) -> Program:
    """
    Compiles a file or a module of any stage, within budgets in bytes. `passes` run after
    `canonicalize`; as text they are spelled as for `xdsl-opt -p`. A given module stays as it is.
    """
    return Program(prepare(model, passes), l1, l2)
