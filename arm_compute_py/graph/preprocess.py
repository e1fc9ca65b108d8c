"""Pictures as a network's input."""

import io
import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, import_extra, require_choice
from arm_compute_py.core.tensor_info import TensorInfo

FITS = ("resize", "crop", "letterbox")
INTERPOLATIONS = ("nearest", "bilinear", "bicubic")
CHANNEL_ORDERS = ("RGB", "BGR")
LAYOUTS = ("NCHW", "NHWC")
COLOUR_COUNTS = (1, 3)
MAX_PIXELS = 1 << 27


class Placement(NamedTuple):
    """Where a resized picture lies on an input. Each pair has the horizontal value first, as in Pillow."""

    canvas: tuple[int, int]
    size: tuple[int, int]
    origin: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """Fits a picture to an input, and gives (pixel * scale - mean) / std.

    An integer input gets plain pixels instead, less 128 if it is int8.
    A picture is a path, a file's bytes, a Pillow image, or a uint8 array of (height, width), or with RGB or RGBA last.

    Args:
        fit: "resize" stretches, "crop" takes the centre, and "letterbox" keeps the whole picture and pads round it.
        size: (height, width), for an input that does not fix them.
        crop_fraction: The picture is resized to cover size / crop_fraction before its centre is taken. For 224 pixels,
            0.875 is torchvision's Resize(256) and CenterCrop(224).
        fill: The pixel value of a letterbox's border.
        channels: The order that the model wants, which `mean` and `std` follow too.
        layout: "NCHW" or "NHWC", where the input's shape does not show it.
    """

    fit: str = "resize"
    size: tuple[int, int] | None = None
    crop_fraction: float = 1.0
    fill: int = 114
    interpolation: str = "bilinear"
    channels: str = "RGB"
    scale: float = 1 / 255
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    layout: str | None = None

    def __post_init__(self) -> None:
        require_choice("fit", self.fit, FITS)
        require_choice("interpolation", self.interpolation, INTERPOLATIONS)
        require_choice("channels", self.channels, CHANNEL_ORDERS)
        require_choice("layout", self.layout, (None, *LAYOUTS))
        if not 0 < self.crop_fraction <= 1:
            raise Error(f"crop_fraction is {self.crop_fraction}, expected more than 0 and at most 1")
        if self.size is not None and not (
            _holds(self.size, "iu") and np.shape(self.size) == (2,) and min(self.size) > 0
        ):
            raise Error(f"size is {self.size!r}, expected a positive (height, width)")
        if not isinstance(self.fill, int) or not 0 <= self.fill <= 255:
            raise Error(f"fill is {self.fill!r}, expected an integer from 0 to 255")
        for name, values in self._coefficients.items():
            if not _holds(values, "iuf") or not np.isfinite(values).all():
                raise Error(f"{name} is {values!r}, expected a finite number, or one for each colour")
        if not np.all(self.std):
            raise Error(f"std is {self.std!r}, expected no zero")

    @classmethod
    def imagenet(cls) -> "Preprocess":
        """The usual preparation for torchvision's and timm's classifiers."""
        mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        return cls(fit="crop", size=(224, 224), crop_fraction=0.875, mean=mean, std=std)

    def __call__(self, pictures: Any, info: TensorInfo) -> Array:
        """An array for that input, from a picture or, for a batch, a list or a four-axis array of them."""
        channels_first = self._channels_first(info)
        colours = info.shape[-3 if channels_first else -1]
        if isinstance(colours, int) and colours not in COLOUR_COUNTS:
            raise Error(f"the input is {info}, which as {self.layout} has {colours} colours, expected 1 or 3")
        is_batch = isinstance(pictures, list | tuple) or getattr(pictures, "ndim", None) == 4
        listed = pictures if is_batch else [pictures]
        batch = [self._pixels(open_picture(picture), info, grey=colours == 1) for picture in listed]
        if not batch or (len(batch) > 1 and len(info.shape) == 3):
            raise Error(f"got {len(batch)} pictures, which do not make one array for {info}")
        if len({pixels.shape for pixels in batch}) > 1:
            raise Error(f"the pictures differ in size, and {info} does not fix one: give size=")
        values = self._normalized(np.stack(batch), info)
        values = values.transpose(0, 3, 1, 2) if channels_first else values
        return np.ascontiguousarray(values if len(info.shape) == 4 else values[0])

    def for_input(self, value: Any, info: TensorInfo) -> Any:
        """Pictures are prepared. Anything else is taken to be ready, as is an array of the input's type and shape."""
        if isinstance(value, np.ndarray) and _is_ready(value, info):
            return value
        first = value[0] if isinstance(value, list | tuple) and value else value
        is_pixels = isinstance(first, np.ndarray) and first.dtype == np.uint8 and len(info.shape) in (3, 4)
        is_picture = is_pixels or isinstance(first, str | os.PathLike | bytes) or hasattr(first, "getbands")
        return self(value, info) if is_picture else value

    def placement(self, picture: Any, info: TensorInfo) -> Placement:
        """Of a Pillow image. Centring crops what is larger than the canvas, and leaves a border round the rest."""
        height, width = info.shape[-2:] if self._channels_first(info) else info.shape[-3:-1]
        own_height, own_width = self.size or (picture.height, picture.width)
        height = height if isinstance(height, int) else own_height
        width = width if isinstance(width, int) else own_width
        resized_width, resized_height = self._resized_size(picture, width, height)
        if not 0 < resized_width * resized_height <= MAX_PIXELS or width * height > MAX_PIXELS:
            raise Error(
                f"fitting a picture of {picture.height}x{picture.width} to {height}x{width} takes "
                f"{max(resized_width * resized_height, width * height)} pixels, expected 1 to {MAX_PIXELS}"
            )
        origin = round((width - resized_width) / 2), round((height - resized_height) / 2)
        return Placement((width, height), (resized_width, resized_height), origin)

    @property
    def _coefficients(self) -> dict[str, float | Sequence[float]]:
        return {"scale": self.scale, "mean": self.mean, "std": self.std}

    def _channels_first(self, info: TensorInfo) -> bool:
        if len(info.shape) not in (3, 4):
            raise Error(f"the input is {info}, expected three or four axes for a picture")
        if self.layout:
            return self.layout == "NCHW"
        first, last = info.shape[-3], info.shape[-1]
        if (first in COLOUR_COUNTS or first == "channels") == (last in COLOUR_COUNTS):
            raise Error(f"cannot tell which axis of {info} holds the colours: give layout='NCHW' or 'NHWC'")
        return last not in COLOUR_COUNTS

    def _pixels(self, picture: Any, info: TensorInfo, *, grey: bool) -> Array:
        placement = self.placement(picture, info)
        pillow = import_extra("PIL.Image", "pictures")
        resized = picture.convert("L" if grey else "RGB").resize(
            placement.size, pillow.Resampling[self.interpolation.upper()]
        )
        canvas = pillow.new(resized.mode, placement.canvas, (self.fill,) * len(resized.getbands()))
        canvas.paste(resized, placement.origin)
        pixels = np.atleast_3d(np.asarray(canvas))
        return pixels[:, :, ::-1] if self.channels == "BGR" else pixels

    def _resized_size(self, picture: Any, width: int, height: int) -> tuple[int, int]:
        """(width, height) before centring. A crop rounds down, as torchvision does."""
        if self.fit == "crop":
            width, height = math.floor(width / self.crop_fraction), math.floor(height / self.crop_fraction)
            covering_width = max(width, height * picture.width // picture.height)
            covering_height = max(height, width * picture.height // picture.width)
            return covering_width, covering_height
        if self.fit == "letterbox":
            ratio = min(width / picture.width, height / picture.height)
            return max(1, round(picture.width * ratio)), max(1, round(picture.height * ratio))
        return width, height

    def _normalized(self, pixels: Array, info: TensorInfo) -> Array:
        if info.dtype.kind == "b":
            raise Error(f"the input is {info}, which cannot hold pixels")
        if info.dtype == np.int8:
            return (pixels.astype(np.int16) - 128).astype(np.int8)
        if info.dtype.kind in "iu":
            return pixels.astype(info.dtype)
        for name, values in self._coefficients.items():
            if np.size(values) not in (1, pixels.shape[-1]):
                raise Error(f"{name} is {values!r}, expected one value, or one for each colour of {info}")
        scale, mean, std = (np.asarray(values, np.float32) for values in self._coefficients.values())
        return np.asarray((pixels * scale - mean) / std, info.dtype)


def open_picture(picture: Any) -> Any:
    """A Pillow image of 8 bits a channel, the right way up."""
    pillow = import_extra("PIL.Image", "pictures")
    if isinstance(picture, np.ndarray):
        return pillow.fromarray(_checked_pixels(picture))
    if not isinstance(picture, str | os.PathLike | bytes | pillow.Image):
        raise Error(f"got a {type(picture).__name__}, expected a picture's path, a Pillow image or a uint8 array")
    name = "the data" if isinstance(picture, bytes) else picture
    try:
        with _as_file(picture) as file:
            opened: Any = pillow.open(file) if file else picture
            is_deep = opened.mode.startswith("I;16") or (opened.mode == "I" and opened.format in ("PNG", "PPM"))
            upright = import_extra("PIL.ImageOps", "pictures").exif_transpose(opened)
    except pillow.UnidentifiedImageError as error:
        raise Error(f"{name}: cannot be read as a picture: its format is unknown") from error
    except (OSError, RuntimeError, SyntaxError, ValueError, pillow.DecompressionBombError) as error:
        raise Error(f"{name}: cannot be read as a picture: {getattr(error, 'strerror', None) or error}") from error
    # Pillow's own conversion would clip deep pixels instead of scaling them.
    if is_deep:
        return pillow.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    if upright.mode in ("I", "F", "LAB") or 0 in upright.size:
        raise Error(f"{name}: has mode {upright.mode} and size {upright.size}, expected 8-bit colours or 16-bit greys")
    return upright.convert("RGBA") if upright.mode == "P" else upright


def _as_file(picture: Any) -> AbstractContextManager[BinaryIO | None]:
    """Given a name instead, Pillow maps an uncompressed TIFF into memory, and garbles one that is turned."""
    if isinstance(picture, bytes):
        return io.BytesIO(picture)
    return Path(picture).open("rb") if isinstance(picture, str | os.PathLike) else nullcontext()


def _checked_pixels(array: Array) -> Array:
    if array.dtype != np.uint8 or array.size == 0 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise Error(f"the picture is {array.dtype}{array.shape}, expected uint8 (height, width, colours)")
    return array[:, :, 0] if array.shape[2:] == (1,) else array


def _is_ready(array: Array, info: TensorInfo) -> bool:
    if array.dtype != info.dtype or array.ndim != len(info.shape):
        return False
    return all(
        isinstance(wanted, str) or wanted == extent for wanted, extent in zip(info.shape, array.shape, strict=True)
    )


def _holds(values: Any, kinds: str) -> bool:
    """Whether this is a number or a flat sequence of numbers, of these NumPy kinds."""
    items = values if isinstance(values, list | tuple | np.ndarray) else [values]
    return all(np.isscalar(item) and np.asarray(item).dtype.kind in kinds for item in items)
