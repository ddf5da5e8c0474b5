"""The kernel generators."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ...dialects import npu
from .declarations import declared


@dataclass(frozen=True)
class GenerateKernelsPass(ModulePass):
    """Replaces each `npu.kernel` by a function of `riscv` and `xpulp` ops on virtual registers."""

    name = "npu-generate-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in [child for child in op.ops if isinstance(child, npu.KernelOp)]:
            Rewriter.replace_op(kernel, declared(kernel).generate(kernel.sym_name.data))
