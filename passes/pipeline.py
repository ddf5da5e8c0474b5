"""The passes in the order in which a compile runs them."""

from xdsl.passes import ModulePass

from .kernels import GenerateKernelsPass
from .lowering import ConvertTFToNPUPass
from .registers import AllocateRegistersPass, CheckRegistersPass, FillStallsPass
from .scheduling.memory import PlanMemoryPass
from .scheduling.schedule import SchedulePass
from .scheduling.tiling import TilePass
from .scheduling.transfers import SplitTransfersPass


def lowering_passes(l1: int) -> tuple[ModulePass, ...]:
    """From canonical `tf` ops to what the backend emits. Each leaves later stages as they are."""
    return (
        ConvertTFToNPUPass(),
        SchedulePass(l1),
        TilePass(),
        SplitTransfersPass(),
        PlanMemoryPass(l1),
        GenerateKernelsPass(),
        FillStallsPass(),
        AllocateRegistersPass(),
        CheckRegistersPass(),
    )
