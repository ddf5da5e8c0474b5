"""Lowers a module until the linked program is within its budgets."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.dialects import riscv_func
from xdsl.dialects.builtin import ModuleOp

from ..backends.assembly import assemble, code_bytes
from ..backends.layout import Layout
from ..backends.pages import LEAST_BYTES
from ..backends.sources import Sources
from ..backends.toolchain import link
from ..chip import GAP8
from ..dialects import npu
from ..dialects.edges import chip_ports
from ..dialects.network import main_function
from ..errors import BudgetError, GapforgeError
from ..passes.lowering import ConvertTFToNPUPass
from ..passes.pipeline import to_commands, to_kernels
from ..passes.scheduling.placement import whole_words
from ..passes.scheduling.pool import LEAST_POOL
from ..passes.scheduling.schedule import SchedulePass
from ..passes.scheduling.usage import Usage
from ..simulator.elf import Executable
from .models import apply_passes, diagnosed, make_context

_RUNTIME = 4096
_CODE_PER_OP = 600
"""First guesses, in bytes."""
_COMMAND_BYTES: dict[type, int] = {
    npu.LaunchOp: 42,
    npu.LoadOp: 36,
    npu.StoreOp: 28,
    npu.BarrierOp: 4,
}
"""With their waits, their requests and their share of a page's own commands."""
_COMMANDS_SHARE = 1 / 6
"""Of the spare bytes. Longer commands come from flash, through half of that."""
_ATTEMPTS = 4


@dataclass(frozen=True)
class Budget:
    l1: int
    l2: int
    spill: bool

    def __post_init__(self):
        if not 0 < self.l1 <= GAP8.max_l1 or not 0 < self.l2 <= GAP8.l2_size:
            raise GapforgeError(f"the chip has {GAP8.max_l1} bytes of L1 and {GAP8.l2_size} of L2")


class Build(NamedTuple):
    module: ModuleOp
    layout: Layout
    executable: Executable

    @property
    def size(self) -> int:
        """In L2."""
        return self.executable.end - GAP8.l2_base


def fit(source: ModuleOp, budget: Budget) -> Build:
    """A refusal states budgets that work."""
    apply_passes(module := source.clone(), [ConvertTFToNPUPass()])
    _require_external_memory(module)
    try:
        return _fit(module, budget)
    except _L2Error:
        raise
    except BudgetError as error:
        if error.needed > GAP8.max_l1:
            raise GapforgeError(f"{error}, and the chip has {GAP8.max_l1}") from None
        # Where all can spill, the default L2 holds whatever is left.
        if budget.l2 < GAP8.default_l2 or not budget.spill:
            try:
                _fit(module, replace(budget, l1=error.needed))
            except _L2Error as second:
                raise BudgetError(f"{error}; with that, {second}", error.needed) from None
        raise


class _L2Error(BudgetError):
    pass


def _fit(module: ModuleOp, budget: Budget) -> Build:
    """
    The size of the code is known only after scheduling. Each attempt allows for how far off the
    last one was, and the very last is the smallest program that there is.
    """
    ops = sum(isinstance(op, npu.ComputeOp) for op in main_function(module).body.ops)
    runtime, data = _RUNTIME, budget.l2 - _RUNTIME - min(ops * _CODE_PER_OP, budget.l2 // 4)
    for _ in range(_ATTEMPTS if ops else 1):
        if ops and data <= LEAST_POOL:
            break
        draft = _Draft(module, budget, data)
        # HyperRAM is the last resort, so no guess may be the reason for it.
        actual = budget.l2 - runtime - draft.code - LEAST_BYTES
        if ops and draft.usage.ram and actual > data and not _spills(module, budget, actual):
            second = _Draft(module, budget, actual)
            draft = second if second.least + second.code + runtime <= budget.l2 else draft
        short = draft.least + draft.code + runtime - budget.l2
        if short <= 0 or not ops:
            build = draft.finish(budget.l2 - runtime)
            if (short := build.size - budget.l2) <= 0:
                return build
            runtime = max(build.size - build.layout.l2 + 64, runtime)
        if draft.usage.ports + draft.usage.arena > data:
            break
        data = min(data, draft.least) - short

    if (build := (draft := _Draft(module, budget, 0)).finish(0)).size <= budget.l2:
        return build
    usage, layers = draft.usage, (op for op in module.ops if isinstance(op, npu.LayerOp))
    nodes = [f"at node {op.node.data!r} " for op in layers if op.sym_name.data == usage.fullest]
    parts = [f"code and buffers for external memory take {build.size - usage.ports - usage.arena}"]
    parts += [f"inputs and outputs {usage.ports}"] * bool(usage.ports)
    parts += [f"tensors {usage.arena}"] * bool(usage.arena)
    raise _L2Error(
        f"{''.join(nodes)}the model needs {build.size} bytes of L2, but the budget is {budget.l2}: "
        + ", ".join(parts),
        build.size,
    )


class _Draft:
    """A module with its kernels, scheduled for `data` bytes of L2 beside the code."""

    def __init__(self, module: ModuleOp, budget: Budget, data: int):
        self.module, self.budget, context = module.clone(), budget, make_context()
        with diagnosed():
            # The IR is verified once it is finished.
            for step in to_kernels(budget.l1, data, budget.spill):
                step.apply(context, self.module)
        self.usage = usage = Usage.of(main_function(self.module))
        if usage.ram and not budget.spill:
            raise GapforgeError("the module is scheduled already, with tensors in HyperRAM")
        if usage.ram > GAP8.ram_size:
            raise GapforgeError(
                f"the model needs {usage.ram} bytes of HyperRAM, of {GAP8.ram_size}"
            )
        kernels = (op for op in self.module.ops if isinstance(op, riscv_func.FuncOp))
        self.code = sum(code_bytes(assemble(op)) for op in kernels)
        pool = LEAST_POOL if usage.ram else min(usage.constants, LEAST_POOL)
        self.least = usage.ports + usage.arena + pool + LEAST_BYTES
        """Of L2 beside the code."""

    def finish(self, l2: int) -> Build:
        """Within so many bytes beside the runtime, or else in as few as it can."""
        usage, ops = self.usage, main_function(self.module).body.ops
        spare = l2 - self.code - usage.ports - usage.arena
        commands = sum(_COMMAND_BYTES.get(type(op), 0) for op in ops)
        if commands > max(spare - usage.constants, spare * _COMMANDS_SHARE):
            commands = max(int(spare * _COMMANDS_SHARE / 2), LEAST_BYTES)
        apply_passes(self.module, to_commands(self.budget.l1, usage.arena + spare - commands))
        layout = Layout(self.module, l2)
        executable = replace(Executable.read(link(Sources(layout).network())), flash=layout.flash)
        return Build(self.module, layout, executable)


def _spills(module: ModuleOp, budget: Budget, data: int) -> bool:
    SchedulePass(budget.l1, data).apply(make_context(), trial := module.clone())
    return any(
        "in_ram" in op.properties or (isinstance(op, npu.GroupOp) and op.home.data.is_external)
        for op in main_function(trial).body.ops
    )


def _require_external_memory(module: ModuleOp) -> None:
    """Known before any search, so that a model far too large is refused at once."""
    ops = (function := main_function(module)).body.ops
    constants = sum(whole_words(len(op.value)) for op in ops if isinstance(op, npu.ConstantOp))
    if constants > GAP8.flash_size:
        raise GapforgeError(
            f"the weights take {constants} bytes, but the flash has {GAP8.flash_size}"
        )
    ports = sum(port.size for own in chip_ports(function) for port in own)
    if ports > GAP8.ram_size:
        raise GapforgeError(
            f"inputs and outputs take {ports} bytes, but HyperRAM has {GAP8.ram_size}"
        )
