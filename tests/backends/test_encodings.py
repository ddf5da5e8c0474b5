import random
import shutil
import subprocess

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from xdsl.dialects import riscv_func
from xdsl.dialects.riscv import IntRegisterType
from xdsl.ir import Block
from xdsl.rewriter import Rewriter

import gapforge
from gapforge.backends.assembly import Line, assemble
from gapforge.dialects import xpulp
from gapforge.dialects.attributes import integer
from support.chip import DIGITS

ASSEMBLER = shutil.which("riscv32-unknown-elf-as")
pytestmark = pytest.mark.skipif(not ASSEMBLER, reason="needs the vendor's assembler")


def assert_same_words(lines, folder):
    text = "\n".join([".option norelax", ".option norvc", *(line.text for line in lines), ""])
    command = [ASSEMBLER, "-march=rv32imcxgap8", "-o", folder / "a.o"]
    subprocess.run(command, input=text, text=True, check=True)
    linker = ASSEMBLER.removesuffix("as") + "ld"
    subprocess.run([linker, "-e0", "-o", folder / "a.elf", folder / "a.o"], check=True)
    with (folder / "a.elf").open("rb") as file:
        words = np.frombuffer(ELFFile(file).get_section_by_name(".text").data(), "<u4")
    instructions = [line for line in lines if not line.is_label]
    for line, word in zip(instructions, words, strict=True):
        assert line.word in (None, word), line.text


def test_every_instruction(tmp_path):
    chance = random.Random(0)
    registers = Block(arg_types=[IntRegisterType.from_index(n) for n in range(1, 32)]).args
    lines = []
    for kind in [k for k in xpulp.XPulp.operations if issubclass(k, xpulp.Instruction)] * 20:
        operands = chance.sample(registers, len(kind.get_irdl_definition().operands))
        if issubclass(kind, xpulp.AccessOp):
            op = kind(*operands[:-1])
            if chance.random() < 0.5:
                op.operands = operands
            else:
                op.increment = integer(chance.choice(xpulp.IMMEDIATES))
        else:
            op = kind(*operands, *[chance.randrange(32)] * (kind is xpulp.AddShiftOp))
        for result in op.results:
            Rewriter.replace_value_with_new_type(result, chance.choice(registers).type)
        lines.append(Line(op.assembly_line(), op.word))
    assert_same_words(lines, tmp_path)


def test_whole_kernels(tmp_path):
    kernels = [
        op for op in gapforge.compile(DIGITS).module.ops if isinstance(op, riscv_func.FuncOp)
    ]
    assert_same_words([line for kernel in kernels for line in assemble(kernel)], tmp_path)
