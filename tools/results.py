"""What a run gives."""

from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any

from ..dialects.attributes import Array, Shape
from .samples import join_samples


@dataclass(frozen=True)
class Memory:
    """In bytes."""

    l1: int
    l2: int
    l3: int = 0


@dataclass(frozen=True)
class Breakdown:
    """Where cycles went, averaged over the cores. The parts sum to the cycles."""

    compute: int
    stalls: int
    """After a load or a multiplication, for a bank of L1, or on an access to L2."""
    cache_misses: int
    dma_wait: int
    external_wait: int
    barrier_idle: int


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
    floor: int | None = None
    """Its share of the fewest cycles that the network could take."""
    breakdown: Breakdown | None = None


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

    @property
    def floor(self) -> int | None:
        floors = [layer.floor for layer in self.layers if layer.floor is not None]
        return sum(floors) if floors else None

    @property
    def breakdown(self) -> Breakdown | None:
        rows = [astuple(layer.breakdown) for layer in self.layers if layer.breakdown]
        return Breakdown(*map(sum, zip(*rows, strict=True))) if rows else None

    def summary(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""

        def memory(used: Memory | None) -> dict[str, int | None]:
            return asdict(used) if used else dict.fromkeys(("l1", "l2", "l3"))

        layers = [
            {key: getattr(layer, key) for key in ("name", "op", "shape", "macs", "cycles", "floor")}
            | {"breakdown": layer.breakdown and asdict(layer.breakdown)}
            | {"memory": memory(layer.memory)}
            for layer in self.layers
        ]
        return {
            "cycles": self.cycles,
            "macs": self.macs,
            "memory": memory(self.memory),
            "layers": layers,
        }


def join_results(results: Iterable[Result], keep_values: bool = True) -> Result:
    """Of one program, on one sample each. Without the layers' values, only the outputs pile up."""
    results = [
        r if keep_values else replace(r, layers=[replace(a, values=None) for a in r.layers])
        for r in results
    ]
    first, layers = results[0], list[Layer]()
    for runs in zip(*(result.layers for result in results), strict=True):
        values = [layer.values for layer in runs if layer.values is not None]
        layers.append(replace(runs[0], values=join_samples(values) if values else None))
    outputs = {name: join_samples([r.outputs[name] for r in results]) for name in first.outputs}
    return replace(first, outputs=outputs, layers=layers)
