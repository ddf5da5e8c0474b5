"""A run's figures for the terminal."""

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..dialects.attributes import format_shape
from ..dialects.quant import UniformType
from ..dialects.reals import format_real
from ..errors import GapforgeError, printable
from .check import Comparison
from .program import Program
from .results import Memory, Result

_NAME_WIDTH = 28
_SHOWN = 16
"""Outputs of up to this many elements are printed."""


def _console() -> Console:
    """A narrow terminal wraps whole lines, where a narrow table would cut figures short."""
    return Console(width=200, highlight=False, markup=False, emoji=False)


def _figures(macs: int, cycles: int | None, memory: Memory | None) -> list[str]:
    rate = f"{macs / cycles:.1f}" if macs and cycles else ""
    numbers = macs, cycles, memory and memory.l1, memory and memory.l2
    macs_text, cycles_text, *sizes = (f"{n:,}" if n else "" for n in numbers)
    return [macs_text, cycles_text, rate, *sizes]


def _short(name: str) -> Text:
    """Converters put what tells nodes apart at the end of long names."""
    name = printable(name).replace("\n", " ")
    return Text(name if len(name) <= _NAME_WIDTH else "..." + name[3 - _NAME_WIDTH :])


def print_result(result: Result, from_noise: bool) -> None:
    headers = "MACs", "cycles", "MAC/cycle", "L1 bytes", "L2 bytes"
    rows = [_figures(layer.macs, layer.cycles, layer.memory) for layer in result.layers]
    totals = _figures(result.macs, result.cycles, result.memory)
    shown = [index for index, total in enumerate(totals) if total]

    table = Table(
        box=box.SIMPLE, show_edge=False, pad_edge=False, show_footer=True, collapse_padding=True
    )
    table.add_column("layer", "total")
    table.add_column("op")
    table.add_column("shape")
    for index in shown:
        table.add_column(headers[index], totals[index], justify="right")
    for layer, row in zip(result.layers, rows, strict=True):
        table.add_row(
            _short(layer.name),
            Text(printable(layer.op)),
            format_shape(layer.shape),
            *(row[i] for i in shown),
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


def print_ports(program: Program) -> None:
    for role, ports in ("input", program.chip_inputs), ("output", program.chip_outputs):
        for port in ports:
            text = f"On the chip, {role} {printable(port.name)} is {port.dtype}"
            if isinstance(type := port.type.element_type, UniformType):
                text += f" with scale {format_real(type.scale)} and zero point {type.zero_point}"
            _console().print(f"{text}.")


def print_comparison(
    comparison: Comparison, source: str, labels: list[int] | None, from_noise: bool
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
