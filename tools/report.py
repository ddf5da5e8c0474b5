"""A run's figures for the terminal."""

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..dialects.attributes import format_shape
from ..errors import printable
from .results import Memory, Result

_NAME_WIDTH = 28
_SHOWN = 16
"""Outputs of up to this many elements are printed."""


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

    # A narrow terminal wraps whole lines, where a narrow table would cut figures short.
    console = Console(width=200, highlight=False, markup=False, emoji=False)
    console.print(table)
    console.print()
    if from_noise:
        console.print("The input is seeded noise.")
    for name, values in result.outputs.items():
        listed = f" {np.ravel(values).tolist()}" if values.size <= _SHOWN else ""
        console.print(
            f"Output {printable(name)}: {format_shape(values.shape)} {values.dtype}{listed}"
        )
