"""Pictures as a network's input."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, import_extra, require_choice
from arm_compute_py.core.tensor_info import TensorInfo

FITS = ("resize", "crop", "letterbox")
INTERPOLATIONS = ("nearest", "bilinear", "bicubic")
CHANNEL_ORDERS = ("RGB", "BGR")
COLOUR_COUNTS = (1, 3)


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """Fits a picture to an input, and gives (pixel * scale - mean) / std. An integer input gets plain pixels.

    A picture is a file, a Pillow image, or a uint8 array of (height, width) or (height, width, RGB or RGBA).

    Args:
        fit: "resize" stretches, "crop" takes the centre, and "letterbox" keeps the whole picture and pads round it.
        size: (height, width), for an input that does not fix them.
        crop_fraction: How much of the largest centre that fits is kept. ImageNet models often use 0.875.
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
        require_choice("layout", self.layout, (None, "NCHW", "NHWC"))
        if not 0 < self.crop_fraction <= 1:
            raise Error(f"crop_fraction is {self.crop_fraction}, expected more than 0 and at most 1")
        if self.size is not None and (np.shape(self.size) != (2,) or min(self.size) < 1):
            raise Error(f"size is {self.size!r}, expected a positive (height, width)")
        if not np.all(self.std):
            raise Error(f"std is {self.std!r}, expected no zero")

    @classmethod
    def imagenet(cls) -> "Preprocess":
        """What torchvision's and timm's classifiers were trained with."""
        return cls(fit="crop", crop_fraction=0.875, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))

    def __call__(self, pictures: Any, info: TensorInfo) -> Array:
        """An array for that input, from a picture or, for a batch, a list of them."""
        channels_first = self._channels_first(info)
        colours, height, width = info.shape[-3:] if channels_first else (info.shape[-1], *info.shape[-3:-1])
        listed = pictures if isinstance(pictures, list | tuple) else [pictures]
        batch = [self._pixels(open_picture(picture), colours == 1, height, width) for picture in listed]
        if len({pixels.shape for pixels in batch}) != 1 or (len(batch) > 1 and len(info.shape) == 3):
            raise Error(f"got {len(batch)} pictures, which do not make one array for {info}; size= fixes their size")
        values = self._normalized(np.stack(batch), info)
        values = values.transpose(0, 3, 1, 2) if channels_first else values
        return np.ascontiguousarray(values if len(info.shape) == 4 else values[0])

    def for_input(self, value: Any, info: TensorInfo) -> Any:
        """Pictures are prepared. Anything else is taken to be ready."""
        first = value[0] if isinstance(value, list | tuple) and value else value
        is_pixels = isinstance(first, np.ndarray) and first.dtype == np.uint8 and first.ndim in (2, 3)
        is_picture = is_pixels or isinstance(first, str | os.PathLike) or hasattr(first, "getbands")
        return self(value, info) if is_picture else value

    def _channels_first(self, info: TensorInfo) -> bool:
        if len(info.shape) not in (3, 4):
            raise Error(f"the input is {info}, expected three or four axes for a picture")
        if self.layout:
            return self.layout == "NCHW"
        first, last = info.shape[-3], info.shape[-1]
        if (first in COLOUR_COUNTS or first == "channels") == (last in COLOUR_COUNTS):
            raise Error(f"cannot tell which axis of {info} holds the colours: give layout='NCHW' or 'NHWC'")
        return last not in COLOUR_COUNTS

    def _pixels(self, picture: Any, grey: bool, height: int | str, width: int | str) -> Array:
        pillow, operations = import_extra("PIL.Image", "pictures"), import_extra("PIL.ImageOps", "pictures")
        own_height, own_width = self.size or (picture.height, picture.width)
        size = (width if isinstance(width, int) else own_width, height if isinstance(height, int) else own_height)
        method = pillow.Resampling[self.interpolation.upper()]
        picture = picture.convert("L" if grey else "RGB")
        if self.fit == "crop":
            fitted = operations.fit(picture, size, method, bleed=(1 - self.crop_fraction) / 2)
        elif self.fit == "letterbox":
            fitted = operations.pad(picture, size, method, color=(self.fill,) * len(picture.getbands()))
        else:
            fitted = picture.resize(size, method)
        pixels = np.atleast_3d(np.asarray(fitted))
        return pixels[:, :, ::-1] if self.channels == "BGR" else pixels

    def _normalized(self, pixels: Array, info: TensorInfo) -> Array:
        if info.dtype.kind != "f":
            if info.dtype == np.int8:
                raise Error(f"the input is {info}, which cannot hold plain pixels")
            return pixels.astype(info.dtype)
        for name, values in (("mean", self.mean), ("std", self.std)):
            if np.size(values) not in (1, pixels.shape[-1]):
                raise Error(f"{name} is {values!r}, expected one value or {pixels.shape[-1]}")
        mean, std = np.asarray(self.mean, np.float32), np.asarray(self.std, np.float32)
        return np.asarray((pixels * np.float32(self.scale) - mean) / std, info.dtype)


def open_picture(picture: Any) -> Any:
    """A Pillow image of 8 bits a channel, the right way up."""
    pillow, operations = import_extra("PIL.Image", "pictures"), import_extra("PIL.ImageOps", "pictures")
    if isinstance(picture, np.ndarray):
        if (
            picture.dtype != np.uint8
            or picture.size == 0
            or picture.shape[2:] not in ((), (1,), (3,), (4,))
            or picture.ndim < 2
        ):
            raise Error(f"the picture is {picture.dtype}{picture.shape}, expected uint8 (height, width, colours)")
        return pillow.fromarray(picture[:, :, 0] if picture.shape[2:] == (1,) else picture)
    if isinstance(picture, str | os.PathLike):
        try:
            with pillow.open(picture) as opened:
                return open_picture(opened)
        except (OSError, SyntaxError, ValueError, pillow.DecompressionBombError) as error:
            raise Error(f"{picture}: cannot be read as a picture: {error}") from error
    if not isinstance(picture, pillow.Image):
        raise Error(f"got a {type(picture).__name__}, expected a picture's path, a Pillow image or a uint8 array")
    upright = operations.exif_transpose(picture)
    # Pillow's own conversion would clip 16-bit greys instead of scaling them.
    return pillow.fromarray((np.asarray(upright) >> 8).astype(np.uint8)) if upright.mode.startswith("I;16") else upright
