"""Parts of pictures: crops, regions of interest, and samples at points.

Coordinates that come from data may be anything. A NaN gives NaNs, and none is taken to be more than 2^22 pixels away.
"""

from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, INTEGER_TYPES
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import pad
from arm_compute_py.core.kernels.expression import cast, compare, select
from arm_compute_py.core.kernels.sample import SAMPLE_INTERPOLATIONS, SAMPLE_PADDINGS, SampleKernel, Sampling
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import (
    checked_integers,
    checked_numbers,
    require_float,
    require_rank,
    require_shape,
    require_types,
)
from arm_compute_py.runtime.functions.spatial import Pair, SpatialFunction
from arm_compute_py.runtime.program import Program, empty_like

__all__ = ["Crop", "CropResize", "GridSample", "ROIAlignLayer", "ROIPoolingLayer"]

MAX_SIDE = 2**20
MAX_SAMPLING_RATIO = 256


@dataclass(frozen=True, kw_only=True)
class Crop(SpatialFunction):
    """A rectangle of one picture of any type, as float32 and without the batch axis.

    Args:
        start: The first pixel's (row, column).
        end: The last pixel's, which is included. One that comes before `start` flips that axis.
        batch_index: Which picture.
        extrapolation_value: For the pixels that lie outside it.
    """

    narrow_types = "widen_inputs"

    start: tuple[int, int]
    end: tuple[int, int]
    batch_index: int = 0
    extrapolation_value: float = 0.0

    def lower(self, program: Program, x: View) -> View:
        image = self.channels_last(x)
        [batch] = checked_integers("batch_index", self.batch_index, 1, minimum=0)
        if batch >= image.shape[0]:
            raise Error(f"batch_index is {batch}, and x has {image.shape[0]} pictures")
        [fill] = checked_numbers("extrapolation_value", self.extrapolation_value, 1, finite=False)
        inside, shape, before = image[batch : batch + 1], [1, *image.shape[1:]], [0] * 4
        ends = zip(checked_integers("start", self.start, 2), checked_integers("end", self.end, 2), strict=True)
        for axis, (first, last) in enumerate(ends, 1):
            if last < first:
                inside = inside.slice_axis(axis, None, None, -1)
                first, last = image.shape[axis] - 1 - first, image.shape[axis] - 1 - last
            inside = inside.slice_axis(axis, max(first, 0), max(last + 1, 0))
            shape[axis] = last - first + 1
            before[axis] = min(max(-first, 0), shape[axis])
        output = empty_like(image, shape, FLOAT32)
        pad(program.compute(cast(inside, FLOAT32)), output, before, fill, program.add)
        return self.in_layout(output)[0]


@dataclass(frozen=True, kw_only=True)
class GridSample(SpatialFunction):
    """Samples each picture at the points of its grid, as ONNX's and PyTorch's operators do.

    `grid` is (batch, height, width, 2) in either layout: an (x, y) for each output pixel, where -1 and 1 are the
    picture's sides.

    Args:
        interpolation: "bilinear", "cubic", or "nearest", which rounds half to even.
        padding: What lies outside the picture: "zeros", "border" or "reflection".
        align_corners: Whether the sides are the centres of the outer pixels, and not their outer edges.
    """

    interpolation: str = "bilinear"
    padding: str = "zeros"
    align_corners: bool = False

    def lower(self, program: Program, x: View, grid: View) -> View:
        require_float(x=x, grid=grid)
        require_choice("interpolation", self.interpolation, SAMPLE_INTERPOLATIONS)
        require_choice("padding", self.padding, SAMPLE_PADDINGS)
        image = _sampled(self.channels_last(x))
        require_rank(4, grid=grid)
        require_shape((image.shape[0], *grid.shape[1:3], 2), grid=grid)
        output = View.empty((*grid.shape[:3], image.shape[3]))
        sampling = Sampling("grid", self.interpolation, self.padding, self.align_corners)
        program.add(SampleKernel(sampling, image, output, grid))
        return self.in_layout(output)


@dataclass(frozen=True, kw_only=True)
class BoxFunction(SpatialFunction):
    """Makes a picture of `size`, (height, width), from each box. A batch index out of range raises an `Error`."""

    size: Pair

    def sample(self, program: Program, sampling: Sampling, x: View, boxes: View, batch_indices: View) -> View:
        """`boxes` has rows of (x, y, x, y)."""
        image = _sampled(self.channels_last(x))
        size = checked_integers("size", self.size, 2, minimum=1)
        output = _sampled(View.empty((boxes.shape[0], *size, image.shape[3])))
        if batch_indices.dtype == FLOAT32:
            # Casting alone would make picture 0 of a NaN.
            is_index = compare("greater_equal", batch_indices, View.filled(0))
            batch_indices = program.compute(select(is_index, batch_indices, View.filled(-1)))
        batches = program.compute(cast(batch_indices, INT32, saturate=True))
        program.add(SampleKernel(sampling, image, output, program.compute(cast(boxes, FLOAT32)), batches))
        return self.in_layout(output)


@dataclass(frozen=True, kw_only=True)
class CropResize(BoxFunction):
    """Crops boxes out of pictures of any type, and resizes each to float32 pixels of one `size`.

    `boxes` is (count, 4): top, left, bottom and right, where 0 is the first pixel and 1 the last. A box whose end
    comes first is flipped. `batch_indices` has the index of each box's picture.

    Args:
        interpolation: "bilinear" or "nearest".
        extrapolation_value: For whatever lies outside the picture.
        convention: "acl" rounds the box to whole pixels, and resizes that crop from its top left, so enlarging blends
            its last row and column with `extrapolation_value`. "tensorflow" samples evenly from side to side.
    """

    narrow_types = "widen_inputs"

    interpolation: str = "bilinear"
    extrapolation_value: float = 0.0
    convention: str = "acl"

    def lower(self, program: Program, x: View, boxes: View, batch_indices: View) -> View:
        kinds = {"acl": "crop_whole_pixels", "tensorflow": "crop_exact"}
        require_choice("convention", self.convention, kinds)
        require_choice("interpolation", self.interpolation, ("bilinear", "nearest"))
        require_float(boxes=boxes)
        _check_boxes("boxes", boxes, batch_indices)
        [fill] = checked_numbers("extrapolation_value", self.extrapolation_value, 1, finite=False)
        sampling = Sampling(kinds[self.convention], self.interpolation, fill=fill)
        x_first = program.reshape(boxes.split_axis(1, (2, 2))[:, :, ::-1], boxes.shape)
        return self.sample(program, sampling, program.compute(cast(x, FLOAT32)), x_first, batch_indices)


@dataclass(frozen=True, kw_only=True)
class ROIAlignLayer(BoxFunction):
    """Cuts each region into `size` bins, and averages bilinear samples in each, as ONNX's RoiAlign does.

    `rois` is (count, 5): a picture's index, left, top, right and bottom. With `batch_indices`, it is (count, 4).
    A sample more than a pixel outside the picture is 0.

    Args:
        spatial_scale: Turns the regions' coordinates into those of `x`.
        sampling_ratio: The samples along each side of a bin, up to 256. With 0, that side's length, rounded up.
        aligned: Whether pixel centres are at halves, as with ONNX's "half_pixel" and torchvision's `aligned`.
            Otherwise, as in ACL, they are whole, and a region is at least one pixel wide.
        mode: "average", or "max", which as in ONNX is the largest of the samples' weighted corners.
    """

    spatial_scale: float = 1.0
    sampling_ratio: int = 0
    aligned: bool = False
    mode: str = "average"

    def lower(self, program: Program, x: View, rois: View, batch_indices: View | None = None) -> View:
        require_float(x=x, rois=rois)
        require_choice("mode", self.mode, ("average", "max"))
        [scale] = checked_numbers("spatial_scale", self.spatial_scale, 1, positive=True)
        [ratio] = checked_integers("sampling_ratio", self.sampling_ratio, 1, minimum=0)
        if ratio > MAX_SAMPLING_RATIO:
            raise Error(f"sampling_ratio is {ratio}, over the limit of {MAX_SAMPLING_RATIO}")
        _check_boxes("rois", rois, batch_indices)
        sampling = Sampling("roi_align", "bilinear", "border", self.aligned, self.mode == "max", ratio, scale)
        return self.sample(program, sampling, x, rois[:, -4:], batch_indices or rois[:, 0])


@dataclass(frozen=True, kw_only=True)
class ROIPoolingLayer(BoxFunction):
    """Rounds each region to pixels, cuts it into `size` bins, and takes the maximum of each. An empty bin gives 0.

    `rois` is float32 or uint16 (count, 5): a picture's index, left, top, right and bottom.

    Args:
        spatial_scale: Turns the regions' coordinates into those of `x`.
        convention: "acl" leaves out the right and bottom sides, and rounds the bins' edges down. "caffe", which is
            ONNX's MaxRoiPool and torchvision's, includes them, and gives a bin every pixel that it touches.
    """

    spatial_scale: float = 1.0
    convention: str = "acl"

    def lower(self, program: Program, x: View, rois: View) -> View:
        kinds = {"acl": "roi_pool_floor", "caffe": "roi_pool_cover"}
        require_choice("convention", self.convention, kinds)
        require_float(x=x)
        require_types([FLOAT32, np.dtype("uint16")], rois=rois)
        [scale] = checked_numbers("spatial_scale", self.spatial_scale, 1, positive=True)
        _check_boxes("rois", rois, None)
        sampling = Sampling(kinds[self.convention], "nearest", takes_maximum=True, scale=scale)
        return self.sample(program, sampling, x, rois[:, 1:], rois[:, 0])


def _sampled(image: View) -> View:
    if max(image.shape[1:3]) > MAX_SIDE:
        raise Error(f"a picture of {image.shape[1]}x{image.shape[2]} is over the limit of {MAX_SIDE:,} pixels a side")
    return image


def _check_boxes(name: str, boxes: View, batch_indices: View | None) -> None:
    require_rank(2, **{name: boxes})
    require_shape((boxes.shape[0], 4 if batch_indices else 5), **{name: boxes})
    require_types(INTEGER_TYPES, batch_indices=batch_indices)
    require_shape(boxes.shape[:1], batch_indices=batch_indices)
