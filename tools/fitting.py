"""Lowers a module until the linked program is within its budgets."""

from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from xdsl.dialects import riscv_func
from xdsl.dialects.builtin import ModuleOp

from ..backends.assembly import assemble, code_bytes
from ..backends.pages import LEAST_BYTES
from ..backends.sources import Sources
from ..backends.toolchain import link
from ..chip import GAP8
from ..dialects import npu
from ..dialects.attributes import shape_of
from ..dialects.network import main_function
from ..errors import BudgetError, GapforgeError
from ..passes.lowering import ConvertTFToNPUPass
from ..passes.pipeline import to_commands, to_kernels
from ..passes.scheduling.placement import whole_words
from ..passes.scheduling.pool import LEAST_POOL
from ..passes.scheduling.usage import Usage
from ..simulator.elf import Executable
from .models import apply_passes, diagnosed, make_context

_RUNTIME = 4096
_CODE_PER_OP = 600
"""First guesses, in bytes."""
_COMMAND_BYTES = {npu.LaunchOp: 42, npu.LoadOp: 36, npu.StoreOp: 28, npu.BarrierOp: 4}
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
    sources: Sources
    executable: Executable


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
    The size of the code is known only after scheduling. Each attempt allows for how much the last
    one passed the budget, and the very last is the smallest program that there is.
    """
    ops = sum(isinstance(op, npu.ComputeOp) for op in main_function(module).body.ops)
    runtime, data = _RUNTIME, budget.l2 - _RUNTIME - min(ops * _CODE_PER_OP, budget.l2 // 4)
    for _ in range(_ATTEMPTS if ops else 1):
        lowered = _with_kernels(module, budget, data)
        usage, code = Usage.of(main_function(lowered)), _code_bytes(lowered)
        spare = budget.l2 - runtime - code - usage.ports - usage.arena
        needed = LEAST_BYTES + min(usage.constants + LEAST_POOL * bool(usage.ram), LEAST_POOL)
        if spare >= needed or not ops:
            room = _commands_room(lowered, spare, usage.constants)
            sources = _finished(lowered, budget, usage.arena + spare - room, budget.l2 - runtime)
            build = _linked(lowered, sources)
            if (size := build.executable.end - GAP8.l2_base) <= budget.l2:
                return build
            runtime, spare = max(size - sources.l2 + 64, runtime), needed + budget.l2 - size
        if (data := min(data, usage.ports + usage.arena + needed) + spare - needed) <= LEAST_POOL:
            break

    usage = Usage.of(main_function(lowered := _with_kernels(module, budget, 0)))
    sources = _finished(lowered, budget, 0, 0)
    size = sources.l2 + runtime
    if size <= 2 * GAP8.l2_size:
        build = _linked(lowered, sources)
        if (size := build.executable.end - GAP8.l2_base) <= budget.l2:
            return build
    parts = [f"code and commands take {size - usage.ports - usage.arena}"]
    parts += [f"inputs and outputs {usage.ports}"] * bool(usage.ports)
    parts += [f"tensors {usage.arena}"] * bool(usage.arena)
    node = next(
        (
            op.node.data
            for op in lowered.ops
            if isinstance(op, npu.LayerOp) and op.sym_name.data == usage.fullest
        ),
        "",
    )
    raise _L2Error(
        f"at node {node!r} the model needs {size} bytes of L2, but the budget is {budget.l2}: "
        + ", ".join(parts),
        size,
    )


def _with_kernels(module: ModuleOp, budget: Budget, l2: int) -> ModuleOp:
    lowered, context = module.clone(), make_context()
    with diagnosed():
        # The IR is verified once it is finished.
        for step in to_kernels(budget.l1, l2, budget.spill):
            step.apply(context, lowered)
    if (ram := Usage.of(main_function(lowered)).ram) > GAP8.ram_size:
        raise GapforgeError(f"the model needs {ram} bytes of HyperRAM, which has {GAP8.ram_size}")
    return lowered


def _finished(lowered: ModuleOp, budget: Budget, data: int, total: int) -> Sources:
    apply_passes(lowered, to_commands(budget.l1, data))
    return Sources(lowered, total)


def _linked(lowered: ModuleOp, sources: Sources) -> Build:
    return Build(
        lowered, sources, replace(Executable.read(link(sources.files)), flash=sources.flash)
    )


def _code_bytes(module: ModuleOp) -> int:
    return sum(code_bytes(assemble(op)) for op in module.ops if isinstance(op, riscv_func.FuncOp))


def _commands_room(module: ModuleOp, spare: int, constants: int) -> int:
    size = sum(_COMMAND_BYTES.get(type(op), 0) for op in main_function(module).body.ops)  # pyright: ignore
    if size <= max(spare - constants, spare * _COMMANDS_SHARE):
        return size
    return max(int(spare * _COMMANDS_SHARE / 2), LEAST_BYTES)


def _require_external_memory(module: ModuleOp) -> None:
    """Known before any search, so that a model far too large is refused at once."""
    ops = main_function(module).body.ops
    constants = sum(whole_words(len(op.value)) for op in ops if isinstance(op, npu.ConstantOp))
    if constants > GAP8.flash_size:
        raise GapforgeError(
            f"the weights take {constants} bytes, but the flash has {GAP8.flash_size}"
        )
    ports = sum(
        prod(shape_of(op.output if isinstance(op, npu.PortOp) else op.input))
        for op in ops
        if isinstance(op, npu.PortOp | npu.ResultOp)
    )
    if ports > GAP8.ram_size:
        raise GapforgeError(
            f"inputs and outputs take {ports} bytes, but HyperRAM has {GAP8.ram_size}"
        )
