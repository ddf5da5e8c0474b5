"""The passes in the order in which a compile runs them. Each leaves later stages as they are."""

from xdsl.passes import ModulePass

from .kernels import GenerateKernelsPass
from .registers import AllocateRegistersPass, CheckRegistersPass, FillStallsPass
from .scheduling.memory import PlanMemoryPass
from .scheduling.schedule import SchedulePass
from .scheduling.staging import StagePass
from .scheduling.tiling import TilePass
from .scheduling.timeline import EstimatePass
from .scheduling.transfers import SplitTransfersPass
from .scheduling.verifier import VerifyPlanPass


def to_kernels(l1: int, l2: int, spill: bool) -> tuple[ModulePass, ...]:
    """From `npu` on tensors to placed buffers and allocated kernels. `l2` is without code."""
    return (
        SchedulePass(l1, l2, spill),
        TilePass(),
        PlanMemoryPass(l1),
        GenerateKernelsPass(),
        FillStallsPass(),
        AllocateRegistersPass(),
        CheckRegistersPass(),
    )


def to_commands(l1: int, l2: int) -> tuple[ModulePass, ...]:
    """On to what the backend emits. `l2` is what code and ports leave."""
    return StagePass(l2), SplitTransfersPass(), VerifyPlanPass(l1), EstimatePass()
