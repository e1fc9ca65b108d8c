"""Boxes that a network refines: SSD's priors, and Faster R-CNN's proposals."""

import math
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.copy import pad
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD, Operand, Operation, cast
from arm_compute_py.core.kernels.select import Suppression
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.boxes import (
    BOX,
    SCORE,
    SUBTRACT,
    Survivors,
    checked_limit,
    checked_overlap,
    from_corners,
    in_planes,
    moved_corners,
    per_plane,
)
from arm_compute_py.runtime.functions.checks import checked_numbers, require_float, require_rank, require_shape
from arm_compute_py.runtime.functions.spatial import SpatialFunction
from arm_compute_py.runtime.program import Program

__all__ = ["BoundingBoxTransform", "GenerateProposalsLayer", "PriorBoxLayer"]

MAX_PRIORS = 2**22


@dataclass(frozen=True, kw_only=True)
class PriorBoxLayer(SpatialFunction):
    """SSD's default boxes for each cell of `x`. Only the shapes of `x` and `image` matter, so they are a constant.

    The output is (2, boxes * 4): left, top, right and bottom as fractions of the image, and then their variances.
    For each of `min_sizes`, a cell has that square, then one of sqrt(min * max), then a box for each aspect ratio.

    Args:
        min_sizes: In the image's pixels.
        max_sizes: None, or one for each of `min_sizes`.
        aspect_ratios: Widths over heights. A 1 or a repeat adds nothing.
        flip: Whether each ratio's reciprocal follows it.
        clip: Whether the sides stay from 0 to 1.
        variances: One, or one for each side.
        offset: Where in its cell a box is centred.
        image_size: (height, width), in place of `image`.
        steps: A cell's (height, width) in the image, if the cells do not simply share it out.
    """

    narrow_types = "widen_inputs"

    min_sizes: tuple[float, ...]
    max_sizes: tuple[float, ...] = ()
    aspect_ratios: tuple[float, ...] = ()
    flip: bool = True
    clip: bool = False
    variances: float | tuple[float, float, float, float] = (0.1, 0.1, 0.2, 0.2)
    offset: float = 0.5
    image_size: float | tuple[float, float] | None = None
    steps: float | tuple[float, float] | None = None

    def lower(self, program: Program, x: View, image: View | None = None) -> View:
        cells = self.channels_last(x).shape[1:3]
        if self.image_size is None and image is None:
            raise Error("image and image_size are both missing, expected one")
        given = self.channels_last(image).shape[1:3] if image and self.image_size is None else self.image_size
        extents = np.array(checked_numbers("image_size", given, 2, positive=True))
        steps = extents / cells if self.steps is None else checked_numbers("steps", self.steps, 2, positive=True)
        [offset] = checked_numbers("offset", self.offset, 1)
        sizes = np.array(self._sizes())
        if math.prod(cells) * len(sizes) > MAX_PRIORS:
            raise Error(f"there are {math.prod(cells) * len(sizes):,} boxes, over the limit of {MAX_PRIORS:,}")
        centres = (np.moveaxis(np.indices(cells), 0, -1)[:, :, None] + offset) * steps
        corners = [((centres + side * sizes) / extents)[..., ::-1] for side in (-0.5, 0.5)]
        boxes = np.concatenate(corners, axis=-1)
        variances = np.broadcast_to(checked_numbers("variances", self.variances, 4, positive=True), boxes.shape)
        return View.adopting(np.array([boxes.clip(0, 1) if self.clip else boxes, variances], np.float32).reshape(2, -1))

    def _sizes(self) -> list[tuple[float, float]]:
        """The heights and widths of a cell's boxes."""
        smallest = checked_numbers("min_sizes", self.min_sizes, positive=True)
        largest = checked_numbers("max_sizes", self.max_sizes, positive=True)
        if not smallest or len(largest) not in (0, len(smallest)):
            raise Error(f"min_sizes is {smallest} and max_sizes {largest}, expected some, and none or as many")
        ratios = [1.0]
        for ratio in checked_numbers("aspect_ratios", self.aspect_ratios, positive=True):
            if all(abs(ratio - other) >= 1e-6 for other in ratios):
                ratios += [ratio, 1 / ratio] if self.flip else [ratio]
        sizes = []
        for index, size in enumerate(smallest):
            squares = [size, math.sqrt(size * largest[index])] if largest else [size]
            sizes += [(side, side) for side in squares]
            sizes += [(size / math.sqrt(ratio), size * math.sqrt(ratio)) for ratio in ratios[1:]]
        return sizes


@dataclass(frozen=True, kw_only=True)
class BoundingBoxTransform(Function):
    """Moves and grows boxes by a network's deltas, and clips them to the image, as Detectron does.

    `boxes` is (count, 4): left, top, right and bottom, in pixels that are all included. `deltas` is (count, class * 4):
    the centre's moves in widths and heights, then the logarithms of their growth. The output has its shape.

    Args:
        image_size: (height, width).
        scale: Divides the boxes and the image's size first.
        apply_scale: Whether the result is multiplied by `scale` again.
        weights: Divide the four deltas.
        correct_transform_coords: Whether the right and bottom sides are a pixel less, so that zeros change nothing.
        growth_limit: The largest logarithm that is taken as it is. ACL calls it bbox_xform_clip.
    """

    image_size: float | tuple[float, float]
    scale: float = 1.0
    apply_scale: bool = False
    weights: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    correct_transform_coords: bool = False
    growth_limit: float = math.log(1000 / 16)

    def lower(self, program: Program, boxes: View, deltas: View) -> View:
        require_float(boxes=boxes, deltas=deltas)
        require_rank(2, deltas=deltas)
        count, columns = deltas.shape
        require_shape((count, 4), boxes=boxes)
        if columns % 4:
            raise Error(f"deltas has shape {deltas.shape}, expected four columns for each class")
        [scale] = checked_numbers("scale", self.scale, 1, positive=True)
        [growth_limit] = checked_numbers("growth_limit", self.growth_limit, 1, finite=False)
        weights = per_plane(np.reciprocal(checked_numbers("weights", self.weights, 4, positive=True)), 3)
        image_size = np.array(checked_numbers("image_size", self.image_size, 2, positive=True))
        last_pixels = per_plane(np.floor(image_size[::-1] / scale + 0.5) - 1, 3)

        # Classes come before boxes, which are then the long axis that vectors run along.
        planes = in_planes(program, boxes[None])
        sizes = program.compute(Operation("linear", 1 / scale, 1)(SUBTRACT(planes[2:], planes[:2])))
        centres = MULTIPLY_ADD(sizes, View.filled(0.5), Operation("linear", 1 / scale)(planes[:2]))
        moves = in_planes(program, deltas.split_axis(1, (columns // 4, 4)).move_axis(1, 0))
        near, far = moved_corners(program, centres, sizes, program.compute(MULTIPLY(moves, weights)), growth_limit)

        def clipped(corner: Operand) -> Operand:
            inside = Operation("clamp", 0, math.inf)(Operation("minimum")(corner, last_pixels))
            return Operation("linear", scale)(inside) if self.apply_scale else inside

        far = Operation("linear", 1, -1)(far) if self.correct_transform_coords else far
        by_box = [program.compute(clipped(corner)).move_axis(1, 2) for corner in (near, far)]
        return program.reshape(from_corners(program, *by_box), deltas.shape)


@dataclass(frozen=True, kw_only=True)
class GenerateProposalsLayer(SpatialFunction):
    """Faster R-CNN's region proposals for one picture.

    `anchors` is (anchor, 4), and is repeated at every cell. `scores` has a channel for each anchor, and `deltas` four,
    which move it as `BoundingBoxTransform` does. The best `pre_nms_top_n` that are large enough are suppressed.
    The outputs are the proposals, as `ROIAlignLayer` takes them, their scores, and a uint32 (1,) count of them.
    The best comes first, and zeros fill the rows left over.

    Args:
        image_size: (height, width), which proposals are clipped to.
        spatial_scale: The cells that a pixel of the image spans, such as 1 / 16.
        post_nms_top_n: The most that are kept.
        nms_threshold: The intersection over union that is still allowed.
        min_size: Times `image_scale`, the least width and height.
        correct_transform_coords: As for `BoundingBoxTransform`.
    """

    narrow_types = "widen_inputs"

    image_size: float | tuple[float, float]
    image_scale: float = 1.0
    spatial_scale: float = 1.0
    pre_nms_top_n: int | None = 6000
    post_nms_top_n: int | None = 300
    nms_threshold: float = 0.7
    min_size: float = 16.0
    correct_transform_coords: bool = False

    @property
    def output_count(self) -> int:
        return 3

    def lower(self, program: Program, scores: View, deltas: View, anchors: View) -> tuple[View, View, View]:
        require_float(scores=scores, deltas=deltas, anchors=anchors)
        require_rank(4, scores=scores, deltas=deltas)
        batch, height, width, anchor_count = self.channels_last(scores).shape
        if batch != 1:
            raise Error(f"scores has shape {scores.shape}, expected one picture")
        require_shape(self.in_layout(View.empty((1, height, width, 4 * anchor_count))).shape, deltas=deltas)
        require_shape((anchor_count, 4), anchors=anchors)
        [spatial_scale] = checked_numbers("spatial_scale", self.spatial_scale, 1, positive=True)
        [image_scale] = checked_numbers("image_scale", self.image_scale, 1, positive=True)
        [min_size] = checked_numbers("min_size", self.min_size, 1)

        boxes = anchors.broadcast_to((height, width, anchor_count, 4))
        for extent, sides, shape in ((width, [1, 0, 1, 0], (1, -1, 1, 4)), (height, [0, 1, 0, 1], (-1, 1, 1, 4))):
            shifts = np.outer(np.arange(extent) / spatial_scale, sides).astype(np.float32)
            boxes = program.compute(ADD(boxes, View.adopting(shifts.reshape(shape))))
        transform = BoundingBoxTransform(
            image_size=self.image_size, correct_transform_coords=self.correct_transform_coords
        )
        rows = [program.reshape(view, (scores.size, 4)) for view in (boxes, self.channels_last(deltas))]
        survivors = Survivors.of(
            program,
            transform.lower(program, *rows),
            program.reshape(self.channels_last(scores), (1, 1, scores.size)),
            Suppression(
                checked_overlap("nms_threshold", self.nms_threshold), pixel_size=1.0, min_size=min_size * image_scale
            ),
            lowest_score=-math.inf,
            candidates=checked_limit("pre_nms_top_n", self.pre_nms_top_n),
            limit=checked_limit("post_nms_top_n", self.post_nms_top_n),
        )
        found = survivors.detections(padded_to=survivors.indices.size)
        proposals = View.empty((survivors.indices.size, 5))
        pad(found.view[:, BOX], proposals, [0, 1], 0, program.add)
        return proposals, found.view[:, SCORE], program.compute(cast(found.count[None], np.dtype("uint32")))
