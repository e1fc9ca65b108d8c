"""Resizing, sampling and regions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Ints, Operator, integers, numbers
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, translates, with_attributes
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axes, checked_integers, checked_numbers
from arm_compute_py.runtime.program import Program

INTERPOLATIONS = {
    "nearest": "nearest",
    "linear": "bilinear",
    "bilinear": "bilinear",
    "cubic": "cubic",
    "bicubic": "cubic",
}
# The standard did not say how to round then. ONNX Runtime calls its way this.
BEFORE_OPSET_11 = "simple"


def _interpolation(mode: str) -> str:
    require_choice("mode", mode, INTERPOLATIONS)
    return INTERPOLATIONS[mode]


class _Change(NamedTuple):
    """Of one axis."""

    extent: int
    size: int
    scale: float
    region: tuple[float, float] = (0.0, 1.0)

    @property
    def is_none(self) -> bool:
        return self == _Change(self.extent, self.extent, 1.0)


class Resize(Operator):
    static = (1, 2, 3)

    antialias: int = 0
    axes: Ints | None = None
    coordinate_transformation_mode: str = "half_pixel"
    cubic_coeff_a: float = -0.75
    exclude_outside: int = 0
    extrapolation_value: float = 0.0
    keep_aspect_ratio_policy: str = "stretch"
    mode: str = "nearest"
    nearest_mode: str = "round_prefer_floor"

    def lower(
        self, program: Program, x: View, roi: View | None = None, scales: View | None = None, sizes: View | None = None
    ) -> View:
        changes = self._changes(x, roi, scales, sizes)
        changed = [axis for axis, change in enumerate(changes) if not change.is_none]
        if any(change.size == 0 for change in changes):
            return View.filled(0, [change.size for change in changes], x.dtype)
        for layout, axes in (("NCHW", [2, 3]), ("NHWC", [1, 2])):
            if x.rank == 4 and changed == axes and len({self._rounding(changes[axis]) for axis in axes}) == 1:
                return self._layer([changes[axis] for axis in axes], layout).lower(program, x)
        for axis in changed:
            before, after = x.shape[:axis], x.shape[axis + 1 :]
            columns = program.reshape(x, (math.prod(before), x.shape[axis], 1, math.prod(after)))
            resized = self._layer([changes[axis], _Change(1, 1, 1.0)], "NHWC").lower(program, columns)
            x = program.reshape(resized, (*before, changes[axis].size, *after))
        return x

    def _changes(self, x: View, roi: View | None, scales: View | None, sizes: View | None) -> list[_Change]:
        axes = checked_axes(self.axes, x.rank)
        extents = [x.shape[axis] for axis in axes]
        if bool(scales and scales.size) == bool(sizes and sizes.size):
            raise Error("expected either scales or sizes")
        if scales and scales.size:
            factors = checked_numbers("scales", numbers("scales", scales), len(axes), positive=True)
            # In float32, as the scales are, so that 0.29 of 100 is 29.
            wanted = [
                int(np.float32(min(factor * extent, 2.0**62))) for factor, extent in zip(factors, extents, strict=True)
            ]
        elif sizes:
            wanted, factors = self._fitted(
                extents, checked_integers("sizes", integers("sizes", sizes), len(axes), minimum=0)
            )
        ends = (0.0,) * len(axes) + (1.0,) * len(axes)
        if roi and self.coordinate_transformation_mode == "tf_crop_and_resize":
            ends = checked_numbers("roi", numbers("roi", roi), 2 * len(axes))
        changes = [_Change(extent, extent, 1.0) for extent in x.shape]
        for index, axis in enumerate(axes):
            changes[axis] = _Change(
                extents[index], wanted[index], factors[index], (ends[index], ends[len(axes) + index])
            )
        return changes

    def _fitted(self, extents: Sequence[int], sizes: Ints) -> tuple[list[int], tuple[float, ...]]:
        policy = self.keep_aspect_ratio_policy
        require_choice("keep_aspect_ratio_policy", policy, ("stretch", "not_larger", "not_smaller"))
        factors = tuple(size / extent if extent else 1.0 for size, extent in zip(sizes, extents, strict=True))
        if policy == "stretch":
            return list(sizes), factors
        factor = min(factors) if policy == "not_larger" else max(factors)
        return [int(factor * extent + 0.5) for extent in extents], (factor,) * len(extents)

    def _rounding(self, change: _Change) -> str:
        if self.nearest_mode != BEFORE_OPSET_11:
            return self.nearest_mode
        return "ceil" if change.scale < 1 else "floor"

    def _layer(self, changes: Sequence[_Change], layout: str) -> functions.Scale:
        rows, columns = changes
        is_whole = all(math.isclose(change.scale * change.extent, change.size, rel_tol=1e-12) for change in changes)
        return functions.Scale(
            layout=layout,
            size=(rows.size, columns.size),
            scale=None if is_whole else (rows.scale, columns.scale),
            interpolation=_interpolation(self.mode),
            coordinates=self.coordinate_transformation_mode,
            rounding=self._rounding(rows),
            border="exclude" if self.exclude_outside else "replicate",
            border_value=self.extrapolation_value,
            cubic_coefficient=self.cubic_coeff_a,
            antialias=bool(self.antialias),
            region=(rows.region[0], columns.region[0], rows.region[1], columns.region[1]),
        )


@translates("Resize")
def _resize(node: OnnxNode) -> None:
    if node.opset < 11:
        _upsample(node)
    else:
        node.emit(with_attributes(Resize, node))


@translates("Upsample")
def _upsample(node: OnnxNode) -> None:
    scales = node.input(1) or np.array(node.get_list("scales", float), np.float32)
    early = Resize(
        mode=node.get("mode", "nearest"), coordinate_transformation_mode="asymmetric", nearest_mode=BEFORE_OPSET_11
    )
    node.emit(early, node.input(0), None, scales)


@translates("GridSample", MICROSOFT + "GridSample")
def _grid_sample(node: OnnxNode) -> None:
    options = {
        "interpolation": _interpolation(node.get("mode", "linear")),
        "padding": node.get("padding_mode", "zeros"),
    }
    node.emit(functions.GridSample(layout="NCHW", align_corners=bool(node.get("align_corners", 0)), **options))


@translates("RoiAlign")
def _roi_align(node: OnnxNode) -> None:
    coordinates = node.get("coordinate_transformation_mode", "half_pixel" if node.opset >= 16 else "output_half_pixel")
    require_choice("coordinate_transformation_mode", coordinates, ("half_pixel", "output_half_pixel"))
    require_choice("mode", node.get("mode", "avg"), ("avg", "max"))
    layer = functions.ROIAlignLayer(
        layout="NCHW",
        size=(node.get("output_height", 1), node.get("output_width", 1)),
        spatial_scale=node.get("spatial_scale", 1.0),
        sampling_ratio=node.get("sampling_ratio", 0),
        aligned=coordinates == "half_pixel",
        mode="max" if node.get("mode", "avg") == "max" else "average",
    )
    node.emit(layer)


@translates("MaxRoiPool")
def _max_roi_pool(node: OnnxNode) -> None:
    size, scale = node.get_list("pooled_shape", int), node.get("spatial_scale", 1.0)
    node.emit(functions.ROIPoolingLayer(layout="NCHW", size=size, spatial_scale=scale, convention="caffe"))
