"""ONNX's Resize: one of TensorFlow's two resizes where that is the same, and gathers where not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tf
from ...dialects.attributes import Array, axis_in, require, shape_of
from ...dialects.shaped import require_size
from ...interpreter.movement import nearest_indices, sample_positions
from .. import idioms
from .node import OnnxNode

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@dataclass(frozen=True)
class _Axis:
    before: int
    after: int
    scale: float

    def positions(self, mode: str) -> Array:
        """Where each element of the result lies in the input."""
        index, exact = np.arange(self.after, dtype=np.float64), self.before * self.scale
        centred = (index + 0.5) / self.scale - 0.5
        choices = {
            "asymmetric": index / self.scale,
            "half_pixel": centred,
            "half_pixel_symmetric": centred + self.before / 2 * (1 - self.after / exact),
            "pytorch_half_pixel": centred * (self.after > 1),
            "tf_half_pixel_for_nn": centred + 0.5,
            "align_corners": index * (self.before - 1) / (self.after - 1)
            if self.after > 1
            else index,
        }
        require(mode in choices, f"the coordinate mode {mode} is not supported")
        return np.clip(choices[mode], 0, self.before - 1)


def _axes(node: OnnxNode) -> list[_Axis]:
    shape, first = shape_of(node.input(0)), 1 if node.opset < 11 else 2
    chosen = [axis_in(axis, len(shape)) for axis in node.attribute("axes", range(len(shape)))]
    before = np.take(shape, chosen)
    policy = node.attribute("keep_aspect_ratio_policy", "stretch")
    if node.has(3):
        after = np.array(node.ints(3, "sizes"))
        scales = after / before
        if policy != "stretch":
            scales[:] = scales.min() if policy == "not_larger" else scales.max()
            after = np.floor(scales * before + 0.5)
    else:
        scales = (
            node.array(first, "scales")
            if node.has(first)
            else np.array(node.attribute("scales"), np.float32)
        )
        after = np.floor(scales * before.astype(scales.dtype))
    axes = [_Axis(size, size, 1) for size in shape]
    for axis, size, scale in zip(chosen, after.tolist(), scales.tolist(), strict=True):
        axes[axis] = _Axis(shape[axis], int(size), scale)
    require(all(require_size(tuple(axis.after for axis in axes))), "its result is empty")
    return axes


def resize(node: OnnxNode) -> SSAValue:
    x, axes, mode = node.input(0), _axes(node), node.attribute("mode", "nearest")
    require(mode in ("nearest", "linear"), f"the mode {mode} is not supported")
    require(mode == "nearest" or tf.kind_of(x) == "f", "a linear resize needs floats")
    node.expect(antialias=0)
    node.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    is_old = node.opset < 11
    coordinates = node.attribute(
        "coordinate_transformation_mode", "asymmetric" if is_old else "half_pixel"
    )
    rounding = node.attribute("nearest_mode", "round_prefer_floor")
    positions = [
        np.arange(a.after, dtype=np.float64) if a.scale == 1 else a.positions(coordinates)
        for a in axes
    ]
    if mode == "nearest":
        # Before opset 11, a larger result rounds down and a smaller one up.
        names = [("floor" if a.scale >= 1 else "ceil") if is_old else rounding for a in axes]
        positions = [_ROUNDINGS[name](p) for name, p in zip(names, positions, strict=True)]

    if len(axes) == 4:
        for channels in 1, 3:
            if (result := _as_image(node, x, channels, positions, mode)) is not None:
                return result
    for index, (axis, places) in enumerate(zip(axes, positions, strict=True)):
        if not np.array_equal(places, range(axis.before)):
            x = _interpolate(node, x, index, places)
    return x


def _as_image(
    node: OnnxNode, x: SSAValue, channels: int, positions: list[Array], mode: str
) -> SSAValue | None:
    if not all(np.array_equal(positions[axis], range(shape_of(x)[axis])) for axis in (0, channels)):
        return None
    wanted = [positions[axis] for axis in (1, 2, 3) if axis != channels]
    image = node.move_axis(x, channels, -1)
    kind = tf.ResizeNearestNeighborOp if mode == "nearest" else tf.ResizeBilinearOp
    for flags in {}, {"half_pixel_centers": True}, {"align_corners": True}:
        properties = {"size": list(map(len, wanted)), **flags}
        trial = kind.infer([image], None, **properties)
        given = [
            nearest_indices(trial, axis)
            if mode == "nearest"
            else np.clip(
                sample_positions(trial, axis) - 0.5 * ("half_pixel_centers" in flags),
                0,
                shape_of(image)[axis] - 1,
            )
            for axis in (1, 2)
        ]
        trial.drop_all_references()
        if all(np.allclose(a, b, rtol=3e-7, atol=1e-6) for a, b in zip(given, wanted, strict=True)):
            return node.move_axis(node.add(kind, image, element=None, **properties), -1, channels)
    return None


def _interpolate(node: OnnxNode, x: SSAValue, axis: int, places: Array) -> SSAValue:
    lower = idioms.gather(node, x, node.indices(np.floor(places)), axis)
    if not np.any(places % 1):
        return lower
    upper = idioms.gather(node, x, node.indices(np.ceil(places)), axis)
    shares = node.like(x, (places % 1).reshape(-1, *[1] * (len(shape_of(x)) - axis - 1)))
    return node.add(tf.AddV2Op, lower, node.add(tf.MulOp, node.add(tf.SubOp, upper, lower), shares))
