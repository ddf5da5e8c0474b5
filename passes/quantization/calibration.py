"""The range and the mean of each float value over some samples, in memory that doesn't grow."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, OpResult, SSAValue

from ... import interpreter
from ...dialects import tf
from ...dialects.attributes import Array, node_name
from ...errors import GapforgeError

Samples: TypeAlias = Callable[[], Iterable[Sequence[Array]]]
"""Each call goes through the samples anew."""

_BINS = 1024
_SHRINKS = np.linspace(1, 0.25, 31)
_CLIPPING = 4
"""How much worse a clipped value counts than a rounded one. Unseen data reach further out."""


@dataclass
class Statistics:
    low: float = 0
    high: float = 0
    histogram: Array = field(default_factory=lambda: np.zeros(_BINS))
    total: Array = field(default_factory=lambda: np.zeros(()))
    """Of the means of each channel."""
    count: int = 0

    @property
    def mean(self) -> Array:
        return self.total / self.count

    @property
    def range(self) -> tuple[float, float]:
        """The one with the least squared error from rounding and clipping. It holds zero."""
        centres = np.linspace(self.low, self.high, 2 * _BINS + 1)[1::2]
        lows, highs = (end * _SHRINKS[:, None] for end in (self.low, self.high))
        below = np.square(np.minimum(centres - lows, 0)) @ self.histogram
        above = np.square(np.maximum(centres - highs, 0)) @ self.histogram
        rounding = np.square((highs.T - lows) / 255) / 12 * self.histogram.sum()
        errors = _CLIPPING * (below[:, None] + above) + rounding
        low, high = divmod(int(errors.argmin()), len(highs))
        return float(lows[low, 0]), float(highs[high, 0])


def _shared(function: FuncOp) -> dict[SSAValue, Statistics]:
    """Layers with the same weights, such as a loop's, get the same scales and so stay the same."""
    found: dict[SSAValue, Statistics] = {}
    firsts: dict[Attribute, tf.WeightedOp] = {}
    for op in function.body.ops:
        if isinstance(op, tf.WeightedOp) and isinstance(weights := op.weights.owner, tf.ConstOp):
            first = firsts.setdefault(weights.value, op)
            if first is not op and (first.input.type, first.output.type) == (
                op.input.type,
                op.output.type,
            ):
                for old, new in (first.input, op.input), (first.output, op.output):
                    found.setdefault(new, found.setdefault(old, Statistics()))
    return found


def calibrate(function: FuncOp, samples: Samples) -> dict[SSAValue, Statistics]:
    """The first round finds the extremes, and the second a histogram between them."""
    found = _shared(function)
    for is_first in True, False:
        for index, sample in enumerate(samples()):
            for value, x in interpreter.trace(function, sample):
                if x.dtype.kind != "f" or not x.size or tf.constant_value(value) is not None:
                    continue
                seen = found.setdefault(value, Statistics())
                if not is_first:
                    # Zero is stored exactly, so it has no say.
                    places = (x[x != 0].astype(np.float64) - seen.low) / (seen.high - seen.low)
                    seen.histogram += np.histogram(places, _BINS, (0, 1))[0]
                    continue
                if not np.abs(x).max() <= np.finfo(np.float32).max:
                    place = (
                        f"node {node_name(value.op)!r}"
                        if isinstance(value, OpResult)
                        else "an input"
                    )
                    raise GapforgeError(
                        f"on calibration sample {index}, {place} has NaN or infinity"
                    )
                seen.low, seen.high = min(seen.low, float(x.min())), max(seen.high, float(x.max()))
                seen.total = seen.total + x.reshape(-1, *x.shape[-1:]).mean(
                    axis=0, dtype=np.float64
                )
                seen.count += 1
    return {value: seen for value, seen in found.items() if seen.count}
