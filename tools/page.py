"""The report: one HTML page that needs no other file."""

from dataclasses import astuple
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from xdsl.dialects.builtin import ModuleOp

from ..chip import GAP8
from ..dialects import npu
from ..dialects.attributes import format_shape
from ..dialects.network import main_function
from ..errors import GapforgeError, printable, shortened
from .graphs import lanes_of, nodes_of
from .models import is_tf
from .plans import plan_of
from .profile import declared_layers
from .results import Result

if TYPE_CHECKING:
    from .check import Comparison
    from .program import Program


def _estimate(layer: npu.LayerOp) -> int:
    return 0 if layer.cycles is None else layer.cycles.value.data


def render_page(
    program: "Program",
    result: Result | None = None,
    comparison: "Comparison | None" = None,
    megahertz: float = GAP8.megahertz,
    *,
    imported: ModuleOp | None = None,
    title: str = "Model",
) -> str:
    """The cycles that a `result` has replace the estimates. `imported` is before any fusion."""
    if not 0 < megahertz < 1e6:
        raise GapforgeError(f"a clock of {megahertz} MHz is not possible")
    if result is None or result.cycles is None:
        result = Result({}, program.layers)
    declared = {op.sym_name.data: op for op in declared_layers(program.module)}
    layers = dict(zip(declared, result.layers, strict=True))
    cycles = {
        symbol: _estimate(declared[symbol]) if layer.cycles is None else layer.cycles
        for symbol, layer in layers.items()
    }
    plan = plan_of(program.module, cycles)
    fused = [group.layers for group in plan.groups if len(group.layers) > 1]
    modules = {"As imported": imported, "After fusion": program.source}
    graphs = {
        name: nodes_of(main_function(module))
        for name, module in modules.items()
        if module and is_tf(module)
    }

    environment = Environment(
        loader=PackageLoader("gapforge.tools"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.j2").render(
        title=title,
        program=program,
        result=result,
        comparison=comparison,
        megahertz=megahertz,
        layers=layers,
        cycles=cycles,
        total=result.cycles or sum(cycles.values()),
        plan=plan,
        grouped={symbol: index for index, group in enumerate(fused) for symbol in group},
        names={s: f"{printable(a.op)} {shortened(a.name, 40)}" for s, a in layers.items()},
        errors={row.name: row for row in comparison.layers} if comparison else {},
        graphs=graphs,
        astuple=astuple,
        format_shape=format_shape,
        lanes_of=lanes_of,
        printable=printable,
        shortened=shortened,
    )
