"""What gapforge adds to `xdsl-opt`. Nothing is imported until it is asked for."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from xdsl.universe import Universe


def _lazy(places: dict[str, str]) -> dict[str, Callable[[], Any]]:
    def factory(place: str) -> Callable[[], Any]:
        module, name = place.split(":")
        return lambda: getattr(import_module(f"gapforge.{module}"), name)

    return {name: factory(place) for name, place in places.items()}


def _frontend(suffix: str) -> Callable[[], Any]:
    return lambda: import_module("gapforge.frontends").xdsl_frontend(suffix)


UNIVERSE = Universe(
    all_dialects=_lazy(
        {
            "npu": "dialects.npu:NPU",
            "quant": "dialects.quant:Quant",
            "tf": "dialects.tf:TF",
            "xpulp": "dialects.xpulp:XPulp",
        }
    ),
    all_passes=_lazy(
        {
            "tf-quantize": "passes.quantization:QuantizePass",
            "convert-tf-to-npu": "passes.lowering:ConvertTFToNPUPass",
            "npu-schedule": "passes.scheduling.schedule:SchedulePass",
            "npu-tile": "passes.scheduling.tiling:TilePass",
            "npu-plan-memory": "passes.scheduling.memory:PlanMemoryPass",
            "npu-generate-kernels": "passes.kernels:GenerateKernelsPass",
            "xpulp-fill-stalls": "passes.registers:FillStallsPass",
            "xpulp-allocate-registers": "passes.registers:AllocateRegistersPass",
            "xpulp-check-registers": "passes.registers:CheckRegistersPass",
            "npu-stage": "passes.scheduling.staging:StagePass",
            "npu-split-transfers": "passes.scheduling.transfers:SplitTransfersPass",
            "npu-verify-plan": "passes.scheduling.verifier:VerifyPlanPass",
            "npu-estimate": "passes.scheduling.timeline:EstimatePass",
        }
    ),
    all_frontends={
        name: _frontend(f".{name}")
        for name in ("tflite", "onnx", "pb", "pbtxt", "keras", "h5", "hdf5")
    },
    all_targets=_lazy(
        {"gap8-c": "backends.sources:CTarget", "graphviz": "tools.graphviz:GraphvizTarget"}
    ),
)
