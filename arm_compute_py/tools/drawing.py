"""Detections on their picture."""

import colorsys
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error, import_extra
from arm_compute_py.core.files import write_atomically
from arm_compute_py.graph.detection import Detection
from arm_compute_py.graph.preprocess import open_picture
from arm_compute_py.tools.printing import printable

# Steps of this much round the colour wheel keep neighbouring classes apart.
GOLDEN_RATIO = 0.618
MAX_CAPTION = 40


def draw_detections(picture: Any, detections: Sequence[Detection]) -> Any:
    """A Pillow image with each box and its caption. The best is on top."""
    image = open_picture(picture).convert("RGB")
    pen = import_extra("PIL.ImageDraw", "pictures").Draw(image)
    thickness = max(2, min(image.size) // 200)
    font = import_extra("PIL.ImageFont", "pictures").load_default(size=7 * thickness)
    for detection in sorted(detections, key=lambda detection: detection.score):
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(detection.index * GOLDEN_RATIO % 1, 0.6, 1))
        pen.rectangle(detection.box, outline=colour, width=thickness)
        name = printable(detection.label or f"#{detection.index}")
        caption = f"{name[:MAX_CAPTION]} {detection.score:.0%}"
        _, _, text_width, text_height = font.getbbox(caption)
        width, height = text_width + 2 * thickness, text_height + thickness
        left, top = max(min(detection.box[0], image.width - width), 0), max(detection.box[1] - height, 0)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        pen.text((left + thickness, top), caption, fill="black", font=font)
    return image


def save_picture(path: str | os.PathLike[str], image: Any) -> None:
    """In the format that the name's ending says."""
    data = io.BytesIO()
    try:
        image.save(data, import_extra("PIL.Image", "pictures").registered_extensions()[Path(path).suffix.lower()])
    except (KeyError, OSError, ValueError) as error:
        raise Error(f"{path}: cannot hold a picture, expected a name that ends in .png, .jpg or the like") from error
    write_atomically(path, data.getvalue())
