"""Commands as the runtime reads them. `runtime/walk.h` takes them apart."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag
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
    REQUEST = 64
    AWAIT = 128


class Base(IntEnum):
    """What an offset starts from. Each port has its own, from `PORTS` on."""

    COMMANDS, CONSTANTS, ARENA, FLASH, RAM, PORTS = range(6)


PAGE_SLOT = GAP8.dma_in_flight - 1
TO_L1, _INCREMENT, _TWO_D, _EVENT = (1 << bit for bit in range(16, 20))
_WRITE, _FROM_FLASH = 1, 2


@dataclass(frozen=True)
class Command:
    kind: Kind
    words: Sequence[int]
    text: str
    layer: str | None = None
    observed: list[npu.ObserveOp] = field(default_factory=list[npu.ObserveOp])
    """What the command leaves to be seen at the next barrier."""
    ticket: object = None
    """What a request and the wait for it have in common."""


def offset_of(buffer: SSAValue) -> int:
    if not isinstance(buffer.owner, npu.AllocOp | npu.ConstantOp) or buffer.owner.offset is None:
        raise VerifyException("a buffer has no offset; npu-plan-memory gives it one")
    return buffer.owner.offset.value.data


def size_of(commands: Sequence[Command]) -> int:
    return 4 * sum(len(command.words) for command in commands)


def _words(layout: str, *fields: int) -> Sequence[int]:
    data = struct.pack(f"<{layout}", *fields)
    return struct.unpack(f"<{len(data) // 4}I", data)


def sync(kind: Kind, slot: int = 0, target: int = 0, ticket: object = None) -> Command:
    text = str(kind.name).lower().replace("|", ", ")
    return Command(kind, _words("BBH", kind, slot, target), text, ticket=ticket)


def start(slot: int, command: int, l1: int, base: int, l2: int, rows: int, text: str) -> Command:
    """`rows` is 0 unless the transfer is strided."""
    command |= _INCREMENT | _EVENT | _TWO_D * bool(rows)
    words = _words("BBH4I", Kind.START, slot, base, command, l1, l2, rows)
    return Command(Kind.START, words, text)


def request(ticket: object, to_l2: bool, base: int, l3: int, l2: int, size: int) -> Command:
    """`l2` is in the arena."""
    require(size <= GAP8.external_max_bytes, "a request for external memory is too large")
    flags = _WRITE * (not to_l2) | _FROM_FLASH * (base == Base.FLASH)
    words = _words("BxH3I", Kind.REQUEST, base, l3 | flags, l2, size)
    text = f"{'fetch' if to_l2 else 'spill'} {size} bytes"
    return Command(Kind.REQUEST, words, text, ticket=ticket)


def fused(commands: Iterable[Command]) -> list[Command]:
    """A launch or a wait takes in the barrier after it, which then needs no fetch of its own."""
    result: list[Command] = []
    for command in commands:
        if command.kind is Kind.BARRIER and result and result[-1].kind in (Kind.LAUNCH, Kind.WAIT):
            last = result.pop()
            command = replace(
                last,
                kind=last.kind | Kind.BARRIER,
                words=(last.words[0] | Kind.BARRIER.value, *last.words[1:]),
                text=f"{last.text}, barrier",
                observed=last.observed + command.observed,
            )
        result.append(command)
    return result


def _address(buffer: SSAValue, ports: Mapping[SSAValue, int]) -> tuple[int, int]:
    """A base, and an offset from it."""
    if buffer in ports:
        return Base.PORTS + ports[buffer], 0
    in_l2 = Base.CONSTANTS if isinstance(buffer.owner, npu.ConstantOp) else Base.ARENA
    external = {npu.Memory.FLASH: Base.FLASH, npu.Memory.RAM: Base.RAM}
    return external.get(npu.describe_buffer(buffer)[1], in_l2), offset_of(buffer)


def _transfer(op: npu.TransferOp, slot: int, ports: Mapping[SSAValue, int]) -> Command:
    sizes, strides = list(op.sizes.get_values()), op.strides.get_values()
    require(
        len(sizes) <= 2 and max(prod(sizes), *strides) <= GAP8.dma_max_bytes,
        "a transfer exceeds the DMA; npu-split-transfers splits it",
    )
    require(
        not npu.describe_buffer(op.l2)[1].is_external,
        "the DMA can't reach external memory; npu-stage leads it through L2",
    )
    base, l2 = _address(op.l2, ports)
    command = prod(sizes) | TO_L1 * op.TO_L1
    l1 = offset_of(op.l1) + op.l1_offset.value.data
    rows = strides[0] << 16 | sizes[1] if len(sizes) == 2 else 0
    text = f"{'load' if op.TO_L1 else 'store'} {prod(sizes)} bytes"
    return start(slot, command, l1, base, l2 + op.l2_offset.value.data, rows, text)


def _external(op: npu.ExternalOp, ports: Mapping[SSAValue, int]) -> Command:
    (base, l3), (near, l2) = _address(op.l3, ports), _address(op.l2, ports)
    require(near == Base.ARENA, "external memory is copied to and from the arena only")
    offsets = l3 + op.l3_offset.value.data, l2 + op.l2_offset.value.data
    return request(op.transfer, op.TO_L2, base, *offsets, op.size.value.data)


def _launch(op: npu.LaunchOp, extras: int, kernels: Mapping[str, int]) -> Command:
    """Items that don't share evenly go round the cores, from where the last `extras` ended."""
    outer, inner = op.counts.get_values()
    require(outer * inner < 2**16, "a launch has too many items")
    # Core 0 is the last to get one, as it also drives the DMA.
    rotation = (GAP8.cores - 1 - extras) % GAP8.cores
    require((name := op.kernel.string_value()) in kernels, f"kernel {op.kernel} is not generated")
    operands = [(offset_of(buffer) + at, *steps) for buffer, at, *steps in op.addressing]
    operands += [(0, 0, 0)] * (op.MAX_OPERANDS - len(operands))
    words = _words(
        f"I2HI{3 * op.MAX_OPERANDS}H",
        Kind.LAUNCH | rotation << 8 | kernels[name] << 11,
        *(outer * inner, inner, (2**32 - 1) // inner),
        # The offsets, the outer steps and the inner steps. The runtime works on two at a time.
        *(number for column in zip(*operands, strict=True) for number in column),
    )
    return Command(Kind.LAUNCH, words, f"{name}, {outer} x {inner} items", op.layer.string_value())


def encode(
    function: FuncOp, ports: Mapping[SSAValue, int], kernels: Mapping[str, int]
) -> list[Command]:
    """`kernels` has the offset of each one's code."""
    commands: list[Command] = []
    slots: dict[SSAValue, int] = {}
    extras = 0
    for op in function.body.ops:
        if isinstance(op, npu.TransferOp):
            free = set(range(PAGE_SLOT)) - set(slots.values())
            require(free, "too many transfers run at once; npu-split-transfers limits them")
            slots[op.transfer] = min(free)
            commands.append(_transfer(op, min(free), ports))
        elif isinstance(op, npu.ExternalOp):
            commands.append(_external(op, ports))
        elif isinstance(op, npu.WaitOp) and isinstance(op.transfer.owner, npu.ExternalOp):
            commands.append(sync(Kind.AWAIT, ticket=op.transfer))
        elif isinstance(op, npu.WaitOp):
            require(op.transfer in slots, "a transfer is waited for twice")
            commands.append(sync(Kind.WAIT, slots.pop(op.transfer)))
        elif isinstance(op, npu.BarrierOp):
            commands.append(sync(Kind.BARRIER))
            extras = 0
        elif isinstance(op, npu.LaunchOp):
            commands.append(_launch(op, extras, kernels))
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
