"""Layers that sample pictures."""

from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.adapters import extents
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, unbatched
from arm_compute_py.graph.importers.ncnn.expression import evaluate
from arm_compute_py.graph.importers.ncnn.param import INTEGER_LIMIT, NcnnLayer
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, checked_numbers, require_rank
from arm_compute_py.runtime.program import Program


@dataclass(frozen=True, kw_only=True)
class Interp(Function):
    """A vector is a pixel's channels, and a matrix is rows that change only in width."""

    scaling: functions.Scale
    factors: tuple[float, float]
    size: tuple[int, ...] | str
    """Or an expression, with the width first."""

    def lower(self, program: Program, x: View, *references: View) -> View:
        picture = x[:, None, None] if x.rank == 1 else x[:, None] if x.rank == 2 else x
        require_rank(3, x=picture)
        given = self._given_size(x, references)
        scale = (1.0 if x.rank == 2 else self.factors[0], self.factors[1])
        factors = np.array(checked_numbers("the scale", scale, 2, positive=not given), np.float32)
        old = np.array(picture.shape[1:], np.float32)
        size = given or tuple(int(min(extent, INTEGER_LIMIT)) for extent in factors * old)
        height, width = checked_integers("the output size", (1, size[1]) if x.rank == 2 else size, 2, minimum=1)
        if x.rank == 1:
            return picture.broadcast_to((x.size, height, width))
        if picture.shape[1:] == (height, width):
            return x
        if self.scaling.interpolation == "nearest":
            steps = old / np.array((height, width), np.float32) if given else 1 / factors
            result = self._nearest(program, picture, (height, width), steps)
        else:
            scaling = replace(self.scaling, size=(height, width), scale=None if given else scale)
            result = scaling.lower(program, picture[None])[0]
        return result[:, 0] if x.rank == 2 else result

    def _nearest(self, program: Program, picture: View, size: tuple[int, int], steps: Array) -> View:
        """ncnn steps in float32, which for a few sizes picks other pixels than exact arithmetic does."""
        scaling = replace(self.scaling, size=size)
        scaling.validate(picture[None].info)
        axes = list(zip(picture.shape[1:], size, steps, strict=True))
        picks = [np.minimum(np.arange(m, dtype=np.float32) * step, n - 1).astype(np.int32) for n, m, step in axes]
        if all((picked == np.arange(m) * n // m).all() for picked, (n, m, _) in zip(picks, axes, strict=True)):
            return scaling.lower(program, picture[None])[0]
        for axis, picked in enumerate(picks, 1):
            picture = functions.Gather(axis=axis, out_of_range="zero").lower(program, picture, View.adopting(picked))
        return picture

    def _given_size(self, x: View, references: tuple[View, ...]) -> tuple[int, ...] | None:
        if isinstance(self.size, str):
            size = evaluate(self.size, (x, *references))[::-1]
            if len(size) not in (1, 2):
                raise Error(f"the size is {size}, expected a width and perhaps a height")
            return (extents(x)["h"], *size)[-2:]
        if references:
            return extents(references[0])["h"], extents(references[0])["w"]
        return self.size if all(self.size) else None


@dataclass(frozen=True)
class GridSample(Function):
    sampling: functions.GridSample
    has_planar_grid: bool

    def lower(self, program: Program, x: View, grid: View) -> View:
        require_rank(3, x=x, grid=grid)
        return self.sampling.lower(program, x[None], (grid.move_axis(0, -1) if self.has_planar_grid else grid)[None])[0]


def _interp(builder: Builder, layer: NcnnLayer) -> None:
    interpolation = layer.choice(0, "type", {1: "nearest", 2: "bilinear", 3: "cubic"})
    blending = "align_corners" if layer.integer(6) else "half_pixel"
    coordinates = "asymmetric" if interpolation == "nearest" else blending
    scaling = functions.Scale(layout="NCHW", interpolation=interpolation, coordinates=coordinates, rounding="floor")
    size, expression, has_reference = (layer.integer(3), layer.integer(4)), layer.text(9), layer.integer(5)
    function = Interp(scaling=scaling, factors=(layer.real(1, 1), layer.real(2, 1)), size=expression or size)
    builder.emit_unbatched(layer, function, *builder.inputs(layer, None if expression else 2 if has_reference else 1))


def _grid_sample(layer: NcnnLayer) -> Function:
    sampling = functions.GridSample(
        layout="NCHW",
        interpolation=layer.choice(0, "type", {1: "bilinear", 2: "nearest", 3: "cubic"}, default=1),
        padding=layer.choice(1, "padding", {1: "zeros", 2: "border", 3: "reflection"}, default=1),
        align_corners=bool(layer.integer(2)),
    )
    return GridSample(sampling, bool(layer.integer(3)))


LAYERS: dict[str, Translation] = {"GridSample": unbatched(_grid_sample, 2), "Interp": _interp}
