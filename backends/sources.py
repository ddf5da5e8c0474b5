"""The files that an application builds, from `templates/` and `runtime/`."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from math import prod
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ..chip import GAP8
from ..dialects.network import Port
from ..dialects.quant import UniformType
from .layout import Layout
from .names import comment
from .pages import opening

_RAM_RESERVE = 1 << 16
"""For what the SDK's allocator and the self-test round up."""
_CHUNK = 512
"""The self-test reads its inputs in whole ones."""


def _literal(data: bytes) -> str:
    """As a string, which a compiler reads far faster than a list of numbers."""
    lines = (data[start : start + 24].hex(" ") for start in range(0, len(data), 24))
    return '""' + "".join('\n  "\\x' + line.replace(" ", "\\x") + '"' for line in lines)


def _words(words: Iterable[int]) -> str:
    return ", ".join(map(hex, words))


def _crc(data: bytes) -> str:
    return f"{zlib.crc32(data):#010x}u"


_TEMPLATES = Environment(
    loader=PackageLoader("gapforge.backends"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(comment=comment, literal=_literal, words=_words, crc=_crc)


@dataclass(frozen=True)
class _Port(Port):
    """As the templates see it."""

    direction: str
    number: int
    in_ram: bool
    offset: int
    is_widened: bool
    """The vendor gives a softmax as 16-bit fractions."""

    @property
    def symbol(self) -> str:
        return f"{self.direction}{self.number}"

    @property
    def vendor_symbol(self) -> str:
        return f"{self.direction.title()}_{self.number + 1}"

    @property
    def vendor_parameter(self) -> str:
        """Applications pass signed and unsigned pointers alike."""
        return ("uint32_t " if self.in_ram else "void *") + self.vendor_symbol

    @property
    def elements(self) -> int:
        return prod(self.shape)

    @property
    def c_type(self) -> str:
        return "uint8_t" if self.dtype.kind == "b" else f"{self.dtype.name}_t"

    @property
    def quantization(self) -> UniformType | None:
        element = self.type.element_type
        return element if isinstance(element, UniformType) and element.axis is None else None

    @property
    def parameter(self) -> str:
        pointer = f"{'const ' * (self.direction == 'input')}{self.c_type} *"
        return ("uint32_t " if self.in_ram else pointer) + self.symbol


class Sources:
    """`softmaxes` are the indices of the outputs that are one."""

    def __init__(self, layout: Layout, prefix: str = "model", softmaxes: Iterable[int] = ()):
        self._layout, self._prefix = layout, prefix
        first = len(layout.inputs)
        wide = {first + index for index in softmaxes if not layout.in_ram[first + index]}
        self._ports = [
            _Port(
                port.name,
                port.type,
                *(("input", index) if index < first else ("output", index - first)),
                layout.in_ram[index],
                layout.port_offsets[index],
                index in wide,
            )
            for index, port in enumerate((*layout.inputs, *layout.outputs))
        ]
        external = len(layout.flash) + layout.ram
        self._values = {
            "chip": GAP8,
            "prefix": prefix,
            "PREFIX": prefix.upper(),
            "layout": layout,
            "inputs": self._ports[:first],
            "outputs": self._ports[first:],
            "ports": self._ports,
            "is_external": external > 0,
            "fits_ram": external <= GAP8.ram_size - _RAM_RESERVE,
            "opening": [word for command in opening(layout.pages[0]) for word in command.words],
        }

    def network(self) -> dict[str, bytes]:
        """By their paths in the output folder."""
        found = self._render(name for name in _TEMPLATES.list_templates() if "selftest" not in name)
        for file in files("gapforge.backends").joinpath("runtime").iterdir():
            found[f"runtime/{file.name}"] = file.read_bytes()
        if flash := self._layout.flash:
            found[f"{self._prefix}_weights.bin"] = flash + zlib.crc32(flash).to_bytes(4, "little")
        return found

    def self_test(self, sample: Sequence[bytes]) -> dict[str, bytes]:
        """`sample` has the bytes of each input, and then those expected of each output."""
        names = (name for name in _TEMPLATES.list_templates() if "selftest" in name)
        found = self._render(names, sample=list(zip(self._ports, sample, strict=True)))
        if stored := self._layout.ram_inputs(sample[: len(self._layout.inputs)]):
            found["selftest/inputs.bin"] = stored + bytes(_CHUNK)
        return found

    def _render(self, templates: Iterable[str], **more: object) -> dict[str, bytes]:
        return {
            name.removesuffix(".j2").replace("PREFIX", self._prefix): _TEMPLATES.get_template(name)
            .render(self._values, **more)
            .encode()
            for name in templates
        }


@dataclass(frozen=True)
class CTarget(Target):
    """Lets `xdsl-opt` print `model_network.c`."""

    name = "gap8-c"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(Sources(Layout(module)).network()["model_network.c"].decode())
