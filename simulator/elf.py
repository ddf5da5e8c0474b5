"""An executable as it lies in L2."""

from dataclasses import dataclass, replace
from io import BytesIO

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


@dataclass(frozen=True)
class Executable:
    """The file, with what a loader and a debugger need to know of it."""

    file: bytes
    entry: int
    code: range
    end: int
    """The address after the last byte in use."""
    segments: tuple[tuple[int, slice], ...]
    """Each address to load, with its part of the file."""
    symbols: dict[str, int]
    flash: bytes = b""
    """What it expects at the start of the flash."""

    @staticmethod
    def read(file: bytes) -> "Executable":
        elf = ELFFile(BytesIO(file))
        loaded = [s for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        (text,) = (s for s in loaded if s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
        (table,) = (s for s in elf.iter_sections() if isinstance(s, SymbolTableSection))
        return Executable(
            file,
            elf["e_entry"],
            range(text["sh_addr"], text["sh_addr"] + text["sh_size"]),
            max(s["sh_addr"] + s["sh_size"] for s in loaded),
            tuple(
                (s["sh_addr"], slice(s["sh_offset"], s["sh_offset"] + s["sh_size"]))
                for s in loaded
                if s["sh_type"] != "SHT_NOBITS"
            ),
            {s.name: s["st_value"] for s in table.iter_symbols() if s.name[:1] not in "$."},
        )

    def image(self, base: int) -> bytearray:
        """The memory from `base` to `end`."""
        image = bytearray(self.end - base)
        for address, part in self.segments:
            image[address - base : address - base + part.stop - part.start] = self.file[part]
        return image

    def patched(self, address: int, data: bytes) -> "Executable":
        """With other initial data at an address."""
        start, part = max((s for s in self.segments if s[0] <= address), key=lambda s: s[0])
        offset = part.start + address - start
        assert offset + len(data) <= part.stop, "only initialised data is in the file"
        file = self.file[:offset] + data + self.file[offset + len(data) :]
        return replace(self, file=file)

    def locate(self, address: int) -> str:
        """An address of code, with the symbol before it."""
        before = [
            (at, name) for name, at in self.symbols.items() if self.code.start <= at <= address
        ]
        if address not in self.code or not before:
            return f"{address:#010x}"
        at, name = max(before)
        return f"{address:#010x} ({name}+{address - at:#x})"
