"""Commands as the runtime reads them, in pages. `runtime/gapforge_runtime.c` has the structs."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from itertools import accumulate
from math import prod

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ..chip import GAP8
from ..dialects import npu, tf
from ..dialects.attributes import require


class Kind(IntFlag):
    LAUNCH = 1
    START = 2
    WAIT = 4
    BARRIER = 8
    JUMP = 16
    END = 32


COMMANDS, CONSTANTS, ACTIVATIONS, PORTS = range(4)
"""The bases of addresses in L2. Each port has its own."""

_PAGE_SLOT = GAP8.dma_in_flight - 1
_TO_L1, _TWO_D = 1 << 16, 1 << 18
_SYNC, _START = "BBH", "BBH4I"


@dataclass(frozen=True)
class Command:
    kind: Kind
    words: Sequence[str]
    """As expressions of C."""
    text: str
    layer: str | None = None
    observed: list[npu.ObserveOp] = field(default_factory=list[npu.ObserveOp])
    """What the command leaves to be seen at the next barrier."""


def offset_of(buffer: SSAValue) -> int:
    if not isinstance(buffer.owner, npu.AllocOp | npu.ConstantOp) or buffer.owner.offset is None:
        raise VerifyException("a buffer has no offset; npu-plan-memory gives it one")
    return buffer.owner.offset.value.data


def _words(layout: str, *fields: int) -> list[str]:
    return [
        f"{word:#x}" for (word,) in struct.iter_unpack("<I", struct.pack(f"<{layout}", *fields))
    ]


def _sync(kind: Kind, slot: int = 0, target: int = 0) -> Command:
    return Command(
        kind, _words(_SYNC, kind, slot, target), str(kind.name).lower().replace("|", ", ")
    )


def _start(slot: int, command: int, l1: int, base: int, l2: int, rows: int, text: str) -> Command:
    return Command(Kind.START, _words(_START, Kind.START, slot, base, command, l1, l2, rows), text)


def _transfer(op: npu.TransferOp, slot: int, ports: Mapping[SSAValue, int]) -> Command:
    sizes, strides = list(op.sizes.get_values()), op.strides.get_values()
    require(
        len(sizes) <= 2 and max(prod(sizes), *strides) <= GAP8.dma_max_bytes,
        "a transfer exceeds the DMA; npu-split-transfers splits it",
    )
    if op.l2 in ports:
        base, l2 = PORTS + ports[op.l2], 0
    else:
        base = CONSTANTS if isinstance(op.l2.owner, npu.ConstantOp) else ACTIVATIONS
        l2 = offset_of(op.l2)
    command = prod(sizes) | _TO_L1 * op.TO_L1 | _TWO_D * (len(sizes) == 2)
    l1, rows = offset_of(op.l1) + op.l1_offset.value.data, strides[0] << 16 | sizes[-1]
    text = f"{'load' if op.TO_L1 else 'store'} {prod(sizes)} bytes"
    return _start(slot, command, l1, base, l2 + op.l2_offset.value.data, rows, text)


def _launch(op: npu.LaunchOp, extras: int) -> Command:
    """Items that don't share evenly go round the cores, from where the last `extras` ended."""
    outer, inner = op.counts.get_values()
    share, extra = divmod(outer * inner, GAP8.cores)
    # Core 0 is the last to get one, as it also drives the DMA.
    rotation = (GAP8.cores - 1 - extras) % GAP8.cores
    fields = [n for buffer, at, *steps in op.addressing for n in (offset_of(buffer) + at, *steps)]
    fields += [0] * (3 * op.MAX_OPERANDS - len(fields))
    kernel = op.kernel.string_value()
    words = [
        *_words("4B2H", Kind.LAUNCH, extra, rotation, 0, share, inner),
        f"(uint32_t){kernel}",
        *_words(f"{len(fields)}H", *fields),
    ]
    return Command(Kind.LAUNCH, words, f"{outer} x {inner} items", op.layer.string_value())


def encode(function: FuncOp, ports: Mapping[SSAValue, int]) -> list[Command]:
    commands: list[Command] = []
    slots: dict[SSAValue, int] = {}
    extras = 0
    for op in function.body.ops:
        if isinstance(op, npu.TransferOp):
            free = set(range(_PAGE_SLOT)) - set(slots.values())
            require(free, "too many transfers run at once; npu-split-transfers limits them")
            slots[op.transfer] = min(free)
            commands.append(_transfer(op, min(free), ports))
        elif isinstance(op, npu.WaitOp):
            require(op.transfer in slots, "a transfer is waited for twice")
            commands.append(_sync(Kind.WAIT, slots.pop(op.transfer)))
        elif isinstance(op, npu.BarrierOp):
            commands.append(_sync(Kind.BARRIER))
            extras = 0
        elif isinstance(op, npu.LaunchOp):
            commands.append(_launch(op, extras))
            extras += prod(op.counts.get_values())
        elif isinstance(op, npu.ObserveOp) and commands:
            commands[-1].observed.append(op)
        else:
            passive = npu.AllocOp, npu.FreeOp, npu.ConstantOp, npu.PortOp, npu.ResultOp, ReturnOp
            require(
                isinstance(op, (*passive, tf.QuantizeOp, tf.DequantizeOp)),
                f"{op.name} is not lowered to commands",
            )
    require(not slots, "a transfer is never waited for")
    if commands and commands[-1].kind is Kind.BARRIER:
        commands.pop()
    return commands


def size_of(commands: Sequence[Command]) -> int:
    return 4 * sum(len(command.words) for command in commands)


def _cut(commands: Sequence[Command]) -> Iterator[list[Command]]:
    """Each page ends in a barrier. Where it can, that is one that the commands had anyway."""
    room = npu.PAGE_BYTES - struct.calcsize(_START + _SYNC)
    page: list[Command] = []
    for command in commands:
        if size_of([*page, command]) > room:
            late = [
                i
                for i, c in enumerate(page)
                if c.kind is Kind.BARRIER and size_of(page[i:]) < room / 2
            ]
            yield page[: late[-1]] if late else page
            page = page[late[-1] + 1 :] if late else []
        page.append(command)
    yield page


def paginate(commands: Sequence[Command]) -> list[list[Command]]:
    """Every page but the last starts to fetch the next, and ends by jumping there."""
    pages = list(_cut(commands))
    pages[-1].append(_sync(Kind.BARRIER | Kind.END))
    places = [npu.PAGE_BYTES * (index % 2) for index in range(1, len(pages))]
    for page, place in zip(pages, places, strict=False):
        page.append(_sync(Kind.WAIT | Kind.BARRIER | Kind.JUMP, _PAGE_SLOT, place))
    fetch = struct.calcsize(_START)
    sizes = [size_of(page) + fetch * (page is not pages[-1]) for page in pages]
    for page, place, source, size in zip(pages, places, accumulate(sizes), sizes[1:], strict=False):
        page.insert(0, _start(_PAGE_SLOT, size | _TO_L1, place, COMMANDS, source, 0, "next page"))
    return pages
