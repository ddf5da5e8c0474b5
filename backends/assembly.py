"""Allocated kernels as lines of assembly. Every instruction is one word."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from xdsl.dialects import riscv, riscv_func, rv32
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from ..dialects import xpulp
from ..dialects.attributes import require

_SAVED = {1: "ra", 3: "gp", 4: "tp"}
"""The runtime takes a kernel to overwrite all other registers, except sp."""
_MAX_FRAME = 192
"""What the runtime leaves of a core's stack."""


class Line(NamedTuple):
    text: str
    word: int | None = None
    """For an assembler that doesn't know the instruction."""

    @property
    def is_label(self) -> bool:
        return self.text.endswith(":")


def assemble(kernel: riscv_func.FuncOp) -> list[Line]:
    ops = list(kernel.walk())
    used = {xpulp.register(value) for op in ops for value in op.results}
    require(None not in used, "its registers are not allocated")
    slots = max((op.slot.value.data + 1 for op in ops if isinstance(op, xpulp.SpillOp)), default=0)
    saved = list(enumerate((name for number, name in _SAVED.items() if number in used), slots))
    frame = (4 * (slots + len(saved)) + 15) // 16 * 16
    require(frame <= _MAX_FRAME, f"it needs {frame} bytes of stack")

    labels = (f".L{kernel.sym_name.data}_{index}" for index in count())
    lines = _lines(kernel.body.block, labels)
    if frame:
        lines = [
            Line(f"addi sp, sp, -{frame}"),
            *(Line(f"sw {name}, {4 * slot}(sp)") for slot, name in saved),
            *lines,
            *(Line(f"lw {name}, {4 * slot}(sp)") for slot, name in saved),
            Line(f"addi sp, sp, {frame}"),
        ]
    elif lines and lines[-1].text.startswith(("l", "p.l")):
        lines.append(Line("nop"))  # Silicon may mishandle a load directly before a return.
    return [*lines, Line("ret")]


def code_bytes(lines: list[Line]) -> int:
    return 4 * sum(not line.is_label for line in lines)


def _lines(block: Block, labels: Iterator[str]) -> list[Line]:
    lines: list[Line] = []
    for op in block.ops:
        if isinstance(op, xpulp.HardwareLoopOp):
            lines += _hardware_loop(op, labels)
        elif isinstance(op, xpulp.RepeatOp):
            label, condition = next(labels), xpulp.register_name(op.finals[0])
            lines += Line(f"{label}:"), *_lines(op.body.block, labels)
            lines.append(Line(f"bnez {condition}, {label}"))
        elif isinstance(op, rv32.LiOp):
            lines += _load_constant(xpulp.register_name(op.rd), xpulp.constant_of(op))
        elif not isinstance(op, xpulp.YieldOp | riscv_func.ReturnOp):
            if not isinstance(op, riscv.RISCVInstruction):
                raise VerifyException(f"{op.name} is no instruction")
            text = (op.assembly_line() or "").partition("#")[0].strip()
            lines.append(Line(text, op.word if isinstance(op, xpulp.Instruction) else None))
    return lines


def _hardware_loop(op: xpulp.HardwareLoopOp, labels: Iterator[str]) -> list[Line]:
    body = _lines(op.body.block, labels)
    # Silicon wants two instructions or more, and a last one that ends no other loop.
    while len(body) < 2 or body[-2].is_label:
        body.append(Line("nop"))
    end, word = next(labels), op.word(code_bytes(body) // 4)
    setup = Line(f"lp.setup x{op.level}, {xpulp.register_name(op.count)}, {end}", word)
    return [setup, *body[:-1], Line(f"{end}:"), body[-1]]


def _load_constant(register: str, value: int) -> list[Line]:
    """Assemblers expand `li` in different ways, and a loop's length must be known."""
    low = (value + 2048) % 4096 - 2048
    if not (high := (value - low) >> 12 & 0xFFFFF):
        return [Line(f"addi {register}, zero, {low}")]
    return [
        Line(f"lui {register}, {high}"),
        *[Line(f"addi {register}, {register}, {low}")] * bool(low),
    ]
