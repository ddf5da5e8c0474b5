"""The passes over generated kernels: instruction order and register allocation."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import riscv_func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import xpulp
from .allocator import allocate
from .checker import check
from .stalls import fill_stalls


def _unallocated_kernels(module: ModuleOp) -> list[riscv_func.FuncOp]:
    return [
        kernel
        for kernel in module.ops
        if isinstance(kernel, riscv_func.FuncOp)
        and any(xpulp.register(value) is None for op in kernel.walk() for value in op.results)
    ]


@dataclass(frozen=True)
class FillStallsPass(ModulePass):
    """Puts other work between a load or a `mul` and the first use of its result."""

    name = "xpulp-fill-stalls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in _unallocated_kernels(op):
            for block in list(kernel.walk_blocks()):
                fill_stalls(block)


@dataclass(frozen=True)
class AllocateRegistersPass(ModulePass):
    """Gives every value a register, with copies and spills as needed."""

    name = "xpulp-allocate-registers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in _unallocated_kernels(op):
            allocate(kernel)


@dataclass(frozen=True)
class CheckRegistersPass(ModulePass):
    """Fails unless every register still holds its value wherever that is used."""

    name = "xpulp-check-registers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in op.ops:
            if isinstance(kernel, riscv_func.FuncOp):
                check(kernel)
