"""What the arithmetic instructions compute, on signed 32-bit values held in 64 bits."""

from .decoder import Op
from .jit import inline

MASK = 0xFFFF_FFFF


@inline
def signed(value: int, bits: int) -> int:
    return value << 64 - bits >> 64 - bits


@inline
def bit_length(value: int) -> int:
    length = 0
    while value >> length:
        length += 1
    return length


@inline
def dot(a: int, b: int) -> int:
    total = 0
    for shift in (0, 8, 16, 24):
        total += signed(a >> shift, 8) * signed(b >> shift, 8)
    return total


@inline
def _bytewise(op: int, a: int, b: int, old: int) -> int:
    result = 0
    for shift in (0, 8, 16, 24):
        x, y = signed(a >> shift, 8), signed(b >> shift, 8)
        if op == Op.ADD_BYTES:
            byte = x + y
        elif op == Op.MIN_BYTES:
            byte = min(x, y)
        elif op == Op.MAX_BYTES:
            byte = max(x, y)
        else:
            byte = (a if y & 4 else old) >> 8 * (y & 3)
        result |= (byte & 0xFF) << shift
    return result


@inline
def _divide(op: int, a: int, b: int) -> int:
    if op == Op.DIVU or op == Op.REMU:
        a, b = a & MASK, b & MASK
    quotient = -1 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient if op == Op.DIV or op == Op.DIVU else a - quotient * b


@inline
def compute(op: int, a: int, b: int, old: int, form: int) -> int:
    """The low 32 bits are the result. `old` is what the destination held."""
    if op == Op.ADD or op == Op.LUI:
        return a + b
    if op == Op.MUL:
        return a * b
    if op == Op.MAC:
        return old + a * b
    if op == Op.CLIP:
        return -b - 1 if a < -b - 1 else min(a, b)
    if op == Op.ADDNR:
        return signed(old + a, 32) >> (b & 31)
    if op == Op.CLIPU:
        return b if a > b else max(a, 0)
    if op == Op.ADDUNR:
        return (old + a & MASK) >> (b & 31)
    if op == Op.DOT:
        return dot(a, b)
    if op == Op.PACK:
        return a << 16 | b & 0xFFFF
    if op >= Op.ADD_BYTES:
        return _bytewise(op, a, b, old)
    if op == Op.SUB:
        return a - b
    if op == Op.SLL:
        return a << (b & 31)
    if op == Op.SRL:
        return (a & MASK) >> (b & 31)
    if op == Op.SRA:
        return a >> (b & 31)
    if op == Op.SLT:
        return int(a < b)
    if op == Op.SLTU:
        return int(a & MASK < b & MASK)
    if op == Op.XOR:
        return a ^ b
    if op == Op.OR:
        return a | b
    if op == Op.AND:
        return a & b
    if op == Op.MULH:
        return a * b >> 32
    if op == Op.MULHSU:
        return a * (b & MASK) >> 32
    if op == Op.MULHU:
        return (a & MASK) * (b & MASK) >> 32
    if op == Op.ABS:
        return abs(a)
    if op == Op.FL1:
        return bit_length(a & MASK) - 1 if a else 32
    if op == Op.MIN:
        return min(a, b)
    if op == Op.MINU:
        return min(a & MASK, b & MASK)
    if op == Op.MAX:
        return max(a, b)
    if op == Op.SDOT_UNSIGNED:
        return old + dot(a ^ 0x8080_8080, b) - dot(0x8080_8080, b)
    if op == Op.ADDN:
        return signed(a + b, 32) >> form
    return _divide(op, a, b)


@inline
def is_taken(form: int, a: int, b: int) -> bool:
    """Of a branch with this funct3."""
    if form < 2:
        holds = a == b
    elif form < 6:
        holds = a < b
    else:
        holds = a & MASK < b & MASK
    return holds != bool(form & 1)
