"""What a run gives."""

from dataclasses import asdict, dataclass
from typing import Any

from ..dialects.attributes import Array, Shape


@dataclass(frozen=True)
class Memory:
    """In bytes."""

    l1: int
    l2: int
    l3: int = 0


@dataclass(frozen=True)
class Layer:
    """A figure is None where the run can't tell it."""

    name: str
    op: str
    shape: Shape
    macs: int
    cycles: int | None = None
    memory: Memory | None = None
    """The buffers that the layer uses, its constants included."""
    values: Array | None = None
    """Its result, with samples stacked as the outputs' are."""


@dataclass(frozen=True)
class Result:
    """With several samples, cycles are those of the first."""

    outputs: dict[str, Array]
    """In the model's order. Samples are stacked along the first axis."""
    layers: list[Layer]
    cycles: int | None = None
    memory: Memory | None = None

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    def summary(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""

        def memory(used: Memory | None) -> dict[str, int | None]:
            return asdict(used) if used else dict.fromkeys(("l1", "l2", "l3"))

        layers = [
            {key: getattr(layer, key) for key in ("name", "op", "shape", "macs", "cycles")}
            | {"memory": memory(layer.memory)}
            for layer in self.layers
        ]
        return {
            "cycles": self.cycles,
            "macs": self.macs,
            "memory": memory(self.memory),
            "layers": layers,
        }
