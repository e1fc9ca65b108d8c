"""Pictures of another size, where the attributes alone say which pixels each output reads."""

from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.resize import RESIZE_TYPES, PreprocessKernel, ResizeKernel, TapTable
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, checked_numbers, require_rank, require_types
from arm_compute_py.runtime.functions.interpolation import Filter, require_table_size
from arm_compute_py.runtime.functions.spatial import LAYOUTS, Pair, SpatialFunction, relabel
from arm_compute_py.runtime.program import Program

__all__ = ["PreprocessLayer", "Scale"]

COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "asymmetric",
    "align_corners",
    "tf_crop_and_resize",
)
PACKED_FORMATS = ("RGB", "BGR", "RGBA", "BGRA")
CHROMA_ORDERS = {"NV12": "YUV", "NV21": "YVU"}
# The shares of red and blue in luma.
LUMA_SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


@dataclass(frozen=True, kw_only=True)
class Scale(SpatialFunction):
    """Resizes float32, uint8, int8 or int16 pictures, as ONNX's Resize does. Integers round half to even, and saturate.

    With s for the scale, output i of m lies at this position among the n inputs of its axis:

    | `coordinates` | Position | Also known as |
    |---|---|---|
    | "half_pixel" | (i + 0.5) / s - 0.5 | ACL's CENTER policy, TFLite's half_pixel_centers |
    | "half_pixel_symmetric" | the same, plus (n - m / s) / 2 | |
    | "pytorch_half_pixel" | the same as "half_pixel", but 0 if m is 1 | |
    | "tf_half_pixel_for_nn" | (i + 0.5) / s | |
    | "asymmetric" | i / s | ACL's TOP_LEFT policy and TFLite's default, with `rounding="floor"` |
    | "align_corners" | i (n - 1) / (m - 1) | ACL's and TFLite's align_corners |
    | "tf_crop_and_resize" | evenly from one end of `region` to the other | |

    Args:
        size: The output's (height, width). Without it, they are the input's times `scale`, rounded down.
        scale: One factor, or (height, width). Without it, s is m / n.
        interpolation: "nearest", "bilinear", "cubic", or "area", the mean over the 1 / s pixels that an output covers.
        rounding: How "nearest" picks: "round_prefer_ceil", "round_prefer_floor", "floor" or "ceil".
        border: What blending finds outside the picture: "replicate" has the nearest pixel, "constant" has
            `border_value`, and "exclude" shares the weight among the taps inside.
        cubic_coefficient: Keys's a. Pillow and TensorFlow use -0.5.
        antialias: Widens "bilinear" and "cubic" by 1 / s when shrinking. With `border="exclude"`, that is Pillow's way.
        region: (top, left, bottom, right) for "tf_crop_and_resize", where 0 is the first pixel and 1 the last.
            An output that lies outside the picture is `border_value`.
    """

    size: Pair | None = None
    scale: float | tuple[float, float] | None = None
    interpolation: str = "bilinear"
    coordinates: str = "half_pixel"
    rounding: str = "round_prefer_ceil"
    border: str = "replicate"
    border_value: float = 0.0
    cubic_coefficient: float = -0.75
    antialias: bool = False
    region: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)

    def lower(self, program: Program, x: View) -> View:
        require_types(RESIZE_TYPES, x=x)
        image = self.channels_last(x)
        batch, height, width, channels = image.shape
        vertical, horizontal = self._table(0, height), self._table(1, width)
        size = vertical.indices.shape[0], horizontal.indices.shape[0]
        if image.has_adjacent_columns:
            pictures, output = image, View.empty((batch, *size, channels), x.dtype)
            result = output
        else:
            # Each plane is a picture of one channel, which spares transposing the input and the output.
            pictures = program.reshape(relabel(image, "NHWC", "NCHW"), (batch * channels, height, width, 1))
            output = View.empty((batch * channels, *size, 1), x.dtype)
            result = relabel(program.reshape(output, (batch, channels, *size)), "NCHW", "NHWC")
        program.add(ResizeKernel(pictures, output, vertical, horizontal, self._border_value(x)))
        return self.in_layout(result)

    def _border_value(self, x: View) -> float:
        [value] = checked_numbers("border_value", self.border_value, 1, finite=False)
        if x.dtype != FLOAT32 and not np.iinfo(x.dtype).min <= value <= np.iinfo(x.dtype).max:
            raise Error(f"border_value is {self.border_value}, expected a value that {x.dtype} holds")
        return value

    def _table(self, axis: int, extent: int) -> TapTable:
        require_choice("coordinates", self.coordinates, COORDINATES)
        [coefficient] = checked_numbers("cubic_coefficient", self.cubic_coefficient, 1)
        scale = None if self.scale is None else checked_numbers("scale", self.scale, 2, positive=True)[axis]
        if self.size is not None:
            outputs = checked_integers("size", self.size, 2, minimum=1)[axis]
        elif scale is None:
            raise Error("size and scale are both missing, expected at least one")
        else:
            require_table_size(scale * extent)
            # In float32, as models hold their scales, so that 0.29 of 100 is 29.
            outputs = int(np.float32(scale) * np.float32(extent))
            if outputs < 1:
                raise Error(f"scale is {self.scale}, which leaves none of {extent} pixels")
        require_table_size(outputs)
        before, after = (extent, outputs) if scale is None else (1, scale)
        positions = self._positions(axis, extent, outputs, before, after)
        blank = (positions < 0) | (positions > extent - 1) if self.coordinates == "tf_crop_and_resize" else None
        weighing = Filter(self.interpolation, self.rounding, self.border, coefficient, self.antialias)
        return weighing.table(positions.clip(-2 * extent - 2, 3 * extent + 2), before / after, extent, blank)

    def _positions(self, axis: int, extent: int, outputs: int, before: float, after: float) -> Array:
        """`before` pixels become `after`. Dividing last keeps whole and half positions exact."""
        index = np.arange(outputs, dtype=np.float64)
        centres = (index + 0.5) * before / after
        match self.coordinates:
            case "asymmetric":
                return index * before / after
            case "tf_half_pixel_for_nn":
                return centres
            case "half_pixel_symmetric":
                return (index + 0.5 - outputs / 2) * before / after + (extent - 1) / 2
            case "pytorch_half_pixel" | "align_corners" if outputs == 1:
                return index
            case "align_corners":
                return index * (extent - 1) / (outputs - 1)
            case "tf_crop_and_resize":
                first, last = checked_numbers("region", self.region, 4)[axis::2]
                steps, parts = (index, outputs - 1) if outputs > 1 else (index + 1, 2)
                return (first * (parts - steps) + last * steps) * (extent - 1) / parts
        return centres - 0.5


@dataclass(frozen=True, kw_only=True)
class PreprocessLayer(Function):
    """Turns uint8 pictures into a network's float32 input in one pass: (colour * scale - mean) / std, resized.

    `pictures` is (batch, height, width, 3 or 4), or for NV12 and NV21 (batch, height * 3 / 2, width): the rows of luma,
    then those of chroma, of which each pair serves 2x2 pixels. Components are resized, then turned into colours and
    clamped to 0..255, and never rounded.

    Args:
        size: The output's (height, width).
        format: "RGB", "BGR", "RGBA", "BGRA", "NV12" or "NV21". Alpha is ignored.
        fit: "resize" stretches, "crop" takes the centre, and "letterbox" keeps the whole picture and pads round it.
        crop_fraction: How much of the largest centre that fits is kept by "crop".
        fill: The pixel value of a letterbox's border.
        interpolation: "nearest", "bilinear", "cubic" or "area", with Pillow's positions and cubic.
        antialias: Whether shrinking blends every pixel, as Pillow does. OpenCV does not, which is faster.
        channels: The output's order, "RGB" or "BGR", which `mean` and `std` follow too.
        yuv_standard: "bt601" or "bt709".
        full_range: Whether luma runs from 0 to 255, as in JPEG, and not from 16 to 235.
        layout: The output's, "NHWC" or "NCHW".
    """

    size: Pair
    format: str = "RGB"
    fit: str = "resize"
    crop_fraction: float = 1.0
    fill: float = 114
    interpolation: str = "bilinear"
    antialias: bool = True
    channels: str = "RGB"
    scale: float = 1 / 255
    mean: float | tuple[float, float, float] = 0.0
    std: float | tuple[float, float, float] = 1.0
    yuv_standard: str = "bt601"
    full_range: bool = False
    layout: str = "NHWC"

    def lower(self, program: Program, pictures: View) -> View:
        require_choice("layout", self.layout, LAYOUTS)
        require_choice("fit", self.fit, ("resize", "crop", "letterbox"))
        image, chroma = self._planes(pictures)
        size = checked_integers("size", self.size, 2, minimum=1)
        require_table_size(max(size))
        output = View.empty((image.shape[0], *size, 3), order=["NHWC".index(letter) for letter in self.layout])
        scale, shift = self._normalization()

        ratios = [extent / outputs for extent, outputs in zip(image.shape[1:3], size, strict=True)]
        [fill] = checked_numbers("fill", self.fill, 1)
        border, inner, tables = View.adopting((fill * scale + shift).astype(np.float32)), output, []
        for axis, outputs in enumerate(size, 1):
            extent = image.shape[axis]
            shown = max(round(extent / max(ratios)), 1) if self.fit == "letterbox" else outputs
            seen = outputs * min(ratios) * self._crop_fraction() if self.fit == "crop" else extent
            tables.append(self._table(extent, seen, shown))
            begin = (outputs - shown) // 2
            for side in (inner.slice_axis(axis, 0, begin), inner.slice_axis(axis, begin + shown, None)):
                program.place(border, side)
            inner = inner.slice_axis(axis, begin, begin + shown)
        colouring = np.pad(np.vstack([self._conversion(), scale, shift]), [(0, 0), (0, 1)]).astype(np.float32)
        program.add(PreprocessKernel(image, chroma, inner, tables[0], tables[1], View.adopting(colouring)))
        return relabel(output, "NHWC", self.layout)

    def _planes(self, pictures: View) -> tuple[View, View | None]:
        require_choice("format", self.format, (*PACKED_FORMATS, *CHROMA_ORDERS))
        require_types([np.dtype("uint8")], pictures=pictures)
        if 0 in pictures.shape[1:]:
            raise Error(f"pictures has shape {pictures.shape}, expected at least one pixel")
        if self.format in PACKED_FORMATS:
            if pictures.shape[3:] != (len(self.format),):
                raise Error(f"pictures has shape {pictures.shape}, expected (batch, height, width, {len(self.format)})")
            return pictures, None
        require_rank(3, pictures=pictures)
        _, rows, width = pictures.shape
        if rows % 3 or width % 2:
            raise Error(f"pictures has shape {pictures.shape}, expected (batch, height * 3 / 2, width) of even sides")
        return pictures[:, : rows // 3 * 2, :, None], pictures[:, rows // 3 * 2 :].split_axis(2, (width // 2, 2))

    def _crop_fraction(self) -> float:
        [fraction] = checked_numbers("crop_fraction", self.crop_fraction, 1, positive=True)
        if fraction > 1:
            raise Error(f"crop_fraction is {fraction}, expected at most 1")
        return fraction

    def _table(self, extent: int, seen: float, outputs: int) -> TapTable:
        """The middle `seen` pixels become the outputs."""
        positions = (np.arange(outputs) + 0.5) * seen / outputs + (extent - seen - 1) / 2
        weighing = Filter(self.interpolation, "round_prefer_ceil", "exclude", -0.5, self.antialias)
        return weighing.table(positions, seen / outputs, extent)

    def _normalization(self) -> tuple[Array, Array]:
        [scale] = checked_numbers("scale", self.scale, 1)
        mean = np.array(checked_numbers("mean", self.mean, 3))
        std = np.array(checked_numbers("std", self.std, 3, positive=True))
        return scale / std, -mean / std

    def _conversion(self) -> Array:
        """What each of a pixel's first three components, and then a constant one, adds to each output channel."""
        require_choice("channels", self.channels, ("RGB", "BGR"))
        require_choice("yuv_standard", self.yuv_standard, LUMA_SHARES)
        if self.format in PACKED_FORMATS:
            conversion = np.eye(4, 3)[[*map("RGB".index, self.format[:3]), 3]]
        else:
            red, blue = LUMA_SHARES[self.yuv_standard]
            green = 1 - red - blue
            black, luma_gain, chroma_gain = (0, 1.0, 1.0) if self.full_range else (16, 255 / 219, 255 / 224)
            rows = {
                "Y": np.full(3, luma_gain),
                "U": 2 * (1 - blue) * chroma_gain * np.array([0, -blue / green, 1]),
                "V": 2 * (1 - red) * chroma_gain * np.array([1, -red / green, 0]),
            }
            matrix = np.array([rows[component] for component in CHROMA_ORDERS[self.format]])
            conversion = np.vstack([matrix, -np.array([black, 128, 128]) @ matrix])
        return conversion[:, [*map("RGB".index, self.channels)]]
