"""What a function's placed buffers take of L2 and HyperRAM."""

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ...dialects import npu
from .placement import whole_words


@dataclass(frozen=True)
class Usage:
    ports: int
    constants: int
    arena: int
    """In L2."""
    ram: int
    """Its arena and its ports."""
    fullest: str | None
    """The symbol of the layer that runs while the most bytes live outside L1."""

    @staticmethod
    def of(function: FuncOp) -> "Usage":
        ports, constants, tops = (Counter[npu.Memory]() for _ in range(3))
        live: dict[SSAValue, int] = {}
        most, fullest = -1, None
        for op in function.body.ops:
            if isinstance(op, npu.AllocOp | npu.PortOp | npu.ConstantOp):
                size, memory = npu.describe_buffer(op.output)
                if isinstance(op, npu.AllocOp) and (span := op.span(memory)):
                    tops[memory] = max(tops[memory], span.stop)
                    live[op.output] = size * (memory is not npu.Memory.L1)
                else:
                    (constants if isinstance(op, npu.ConstantOp) else ports)[memory] += whole_words(
                        size
                    )
            elif isinstance(op, npu.FreeOp):
                live.pop(op.buffer, None)
            elif isinstance(op, npu.LaunchOp) and (total := sum(live.values())) > most:
                most, fullest = total, op.layer.string_value()
        l2, ram = npu.Memory.L2, npu.Memory.RAM
        return Usage(ports[l2], constants[l2], tops[l2], ports[ram] + tops[ram], fullest)
