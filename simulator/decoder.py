"""Decodes RV32IM and the part of XpulpV2 that kernels use. Any other word is illegal."""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray


class Op(IntEnum):
    ILLEGAL = 0
    SDOT = auto()
    LOAD = auto()
    STORE = auto()
    BRANCH = auto()
    JAL = auto()
    JALR = auto()
    LOOP = auto()
    SLEEP = auto()
    HART = auto()
    LUI = auto()
    AUIPC = auto()
    ADD = auto()
    SUB = auto()
    SLL = auto()
    SLT = auto()
    SLTU = auto()
    XOR = auto()
    SRL = auto()
    SRA = auto()
    OR = auto()
    AND = auto()
    MUL = auto()
    MULH = auto()
    MULHSU = auto()
    MULHU = auto()
    DIV = auto()
    DIVU = auto()
    REM = auto()
    REMU = auto()
    ABS = auto()
    FL1 = auto()
    MIN = auto()
    MINU = auto()
    MAX = auto()
    CLIP = auto()
    CLIPU = auto()
    MAC = auto()
    ADDN = auto()
    ADDNR = auto()
    ADDUNR = auto()
    SDOT_UNSIGNED = auto()
    ADD_BYTES = auto()
    MIN_BYTES = auto()
    MAX_BYTES = auto()
    DOT = auto()
    SHUFFLE = auto()
    PACK = auto()


OP, RD, RS1, RS2, IMMEDIATE, FORM, POST, READS = range(8)
"""
The columns of a decoded instruction. The second operand, or the offset of an access, is the
register RS2 plus IMMEDIATE. A store's data is in RD. FORM is the funct3 of an access or a branch.
POST says that an access adds its offset afterwards. READS has a bit for each register read.
"""

_ALU = [Op.ADD, Op.SLL, Op.SLT, Op.SLTU, Op.XOR, Op.SRL, Op.OR, Op.AND]
_MULTIPLY = [Op.MUL, Op.MULH, Op.MULHSU, Op.MULHU, Op.DIV, Op.DIVU, Op.REM, Op.REMU]
_LOAD_FORMS = (0, 1, 2, 4, 5)

_REGISTER_OPS: dict[tuple[int, int, int], Op] = {
    **{(0x33, 0x00, form): op for form, op in enumerate(_ALU)},
    **{(0x33, 0x01, form): op for form, op in enumerate(_MULTIPLY)},
    (0x33, 0x20, 0): Op.SUB,
    (0x33, 0x20, 5): Op.SRA,
    (0x33, 0x02, 0): Op.ABS,
    (0x33, 0x02, 4): Op.MIN,
    (0x33, 0x02, 5): Op.MINU,
    (0x33, 0x02, 6): Op.MAX,
    (0x33, 0x08, 1): Op.FL1,
    (0x33, 0x0A, 5): Op.CLIP,
    (0x33, 0x0A, 6): Op.CLIPU,
    (0x33, 0x21, 0): Op.MAC,
    (0x5B, 0x20, 2): Op.ADDNR,
    (0x5B, 0x60, 2): Op.ADDUNR,
    (0x57, 0x00, 1): Op.ADD_BYTES,
    (0x57, 0x10, 1): Op.MIN_BYTES,
    (0x57, 0x18, 1): Op.MAX_BYTES,
    (0x57, 0x4C, 1): Op.DOT,
    (0x57, 0x54, 1): Op.SDOT_UNSIGNED,
    (0x57, 0x5C, 1): Op.SDOT,
    (0x57, 0x64, 1): Op.SHUFFLE,
    (0x57, 0x68, 0): Op.PACK,
}
"""By major opcode, funct7 and funct3."""

_READ_THEIR_DESTINATION = {
    Op.STORE,
    Op.MAC,
    Op.ADDNR,
    Op.ADDUNR,
    Op.SDOT,
    Op.SDOT_UNSIGNED,
    Op.SHUFFLE,
}


def _decode(word: int) -> tuple[Op, int, int, int, int, int]:
    """The columns up to FORM, of a word taken as signed."""

    def bits(high: int, low: int) -> int:
        return word >> low & (1 << high - low + 1) - 1

    major, rd, form = bits(6, 0), bits(11, 7), bits(14, 12)
    rs1, rs2, top, immediate = bits(19, 15), bits(24, 20), bits(31, 25), word >> 20
    match major:
        case _ if (major, top, form) in _REGISTER_OPS:
            return _REGISTER_OPS[major, top, form], rd, rs1, rs2, 0, 0
        case 0x13 if form not in (1, 5):
            return _ALU[form], rd, rs1, 0, immediate, 0
        case 0x13 if top == 0 or (top, form) == (0x20, 5):
            return _REGISTER_OPS[0x33, top, form], rd, rs1, 0, rs2, 0
        case 0x03 | 0x0B if form in _LOAD_FORMS:
            return Op.LOAD, rd, rs1, 0, immediate, form
        case 0x03 | 0x0B if form == 7 and top % 8 == 0 and top // 8 in _LOAD_FORMS:
            return Op.LOAD, rd, rs1, rs2, 0, top // 8
        case 0x03 if form == 6:
            return Op.SLEEP, rd, rs1, 0, immediate, 2
        case 0x23 | 0x2B if form < 3:
            return Op.STORE, rs2, rs1, 0, word >> 25 << 5 | rd, form
        case 0x23 | 0x2B if form in (4, 5, 6) and top == 0:
            return Op.STORE, rs2, rs1, rd, 0, form - 4
        case 0x63 if form not in (2, 3):
            offset = word >> 31 << 12 | bits(7, 7) << 11 | bits(30, 25) << 5 | bits(11, 8) << 1
            return Op.BRANCH, 0, rs1, rs2, offset, form
        case 0x6F:
            offset = word >> 31 << 20 | bits(19, 12) << 12 | bits(20, 20) << 11 | bits(30, 21) << 1
            return Op.JAL, rd, 0, 0, offset, 0
        case 0x67 if form == 0:
            return Op.JALR, rd, rs1, 0, immediate, 0
        case 0x37 | 0x17:
            return Op.LUI if major == 0x37 else Op.AUIPC, rd, 0, 0, word >> 12 << 12, 0
        case 0x73 if (bits(31, 20), rs1, form) == (0xF14, 0, 2):
            return Op.HART, rd, 0, 0, 0, 0
        case 0x5B if form == 2 and top < 32:
            return Op.ADDN, rd, rs1, rs2, 0, top
        case 0x7B if form == 4 and rd < 2:
            return Op.LOOP, 0, rs1, 0, 2 * bits(31, 20), rd
        case _:
            return Op.ILLEGAL, 0, 0, 0, 0, 0


def decode(code: bytes) -> NDArray[np.int64]:
    """One row for each word."""
    rows: list[tuple[int, ...]] = []
    for word in np.frombuffer(code, "<i4").tolist():
        op, rd, rs1, rs2, immediate, form = _decode(word)
        reads = (1 << rs1 | 1 << rs2 | (op in _READ_THEIR_DESTINATION) << rd) & ~1
        rows.append((op, rd, rs1, rs2, immediate, form, word & 0x7F in (0x0B, 0x2B), reads))
    return np.array(rows, np.int64)
