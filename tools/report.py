"""A run's figures for the terminal."""

import sys
from dataclasses import astuple
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..dialects.attributes import format_shape
from ..dialects.quant import UniformType
from ..dialects.reals import format_real
from ..errors import GapforgeError, printable, shortened
from .results import Layer, Result

if TYPE_CHECKING:
    from .check import Comparison
    from .program import Program

_PARTS = "compute", "stalls", "misses", "DMA", "external", "barrier"
_NAME_WIDTH = 28
_SHOWN = 16
"""Outputs of up to this many elements are printed."""


def _console() -> Console:
    """A narrow terminal wraps whole lines, where a narrow table would cut figures short."""
    # The terminal's encoding may lack a name's letters.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    return Console(width=300, highlight=False, markup=False, emoji=False)


def _figures(row: Layer | Result) -> dict[str, str]:
    def count(n: int | None) -> str:
        return f"{n:,}" if n else ""

    cycles, parts = row.cycles, astuple(row.breakdown) if row.breakdown else repeat(0)
    return {
        "MACs": count(row.macs),
        "cycles": count(cycles),
        "floor": count(row.floor),
        "MAC/cycle": f"{row.macs / cycles:.1f}" if row.macs and cycles else "",
        **dict(zip(_PARTS, map(count, parts), strict=False)),
        "L1 bytes": count(row.memory and row.memory.l1),
        "L2 bytes": count(row.memory and row.memory.l2),
    }


def _short(name: str) -> Text:
    return Text(shortened(name, _NAME_WIDTH))


def print_result(result: Result, from_noise: bool) -> None:
    totals = {header: total for header, total in _figures(result).items() if total}

    table = Table(
        box=box.SIMPLE, show_edge=False, pad_edge=False, show_footer=True, collapse_padding=True
    )
    table.add_column("layer", "total")
    table.add_column("op")
    table.add_column("shape")
    for header, total in totals.items():
        table.add_column(header, total, justify="right")
    for layer in result.layers:
        table.add_row(
            _short(layer.name),
            Text(printable(layer.op)),
            format_shape(layer.shape),
            *map(_figures(layer).get, totals),
        )

    console = _console()
    console.print(table)
    console.print()
    if from_noise:
        console.print("The input is seeded noise.")
    for name, values in result.outputs.items():
        listed = f" {np.ravel(values).tolist()}" if values.size <= _SHOWN else ""
        console.print(
            f"Output {printable(name)}: {format_shape(values.shape)} {values.dtype}{listed}"
        )


def print_needs(program: "Program") -> None:
    """Its memory, and the types of its ports."""
    sizes = program.memory.l2, program.flash_bytes, program.ram_bytes
    others = zip(sizes, ("L2", "HyperFlash", "HyperRAM"), strict=True)
    used = "".join(f", {size:,} of {name}" for size, name in others if size)
    _console().print(f"It uses {program.memory.l1:,} bytes of L1{used}.")
    for role, ports in ("input", program.chip_inputs), ("output", program.chip_outputs):
        for port in ports:
            text = f"On the chip, {role} {printable(port.name)} is {port.dtype}"
            if isinstance(type := port.type.element_type, UniformType):
                text += f" with scale {format_real(type.scale)} and zero point {type.zero_point}"
            _console().print(f"{text}{', in HyperRAM' * (port.name in program.ports_in_ram)}.")


def print_comparison(
    comparison: "Comparison", source: str, labels: list[int] | None, from_noise: bool
) -> None:
    noisy = sorted((layer for layer in comparison.layers if layer.noise), key=lambda a: a.decibels)
    table = Table(
        "layer", "op", f"against {source}", "", box=box.SIMPLE, show_edge=False, pad_edge=False
    )
    for row in *comparison.layers, *comparison.outputs:
        verdict = f"{row.decibels:.1f} dB" if row.noise else "identical"
        table.add_row(
            _short(row.name),
            row.op,
            verdict,
            "<- among the worst" * any(row is a for a in noisy[:3]),
        )
    (console := _console()).print(table)
    if from_noise:
        console.print("\nThe input is seeded noise.")
    if labels is not None:
        if len(labels) != len(comparison.classes[0]):
            raise GapforgeError(
                f"the data has {len(labels)} labels for {len(comparison.classes[0])} samples"
            )
        before, after = (np.mean(np.equal(found, labels)) for found in comparison.classes)
        console.print(
            f"\nAccuracy on {len(labels):,} samples: "
            f"{before:.1%} in the source, {after:.1%} on the chip."
        )
