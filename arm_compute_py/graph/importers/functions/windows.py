"""The attributes that convolutions and pools share."""

from typing import Any

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Ints, Operator
from arm_compute_py.runtime.functions.checks import checked_integers

AUTO_PAD = {"": None, "NOTSET": None, "VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


class Sliding(Operator):
    """Over one, two or three axes. One is a picture with a single row."""

    auto_pad: str = "NOTSET"
    dilations: Ints | None = None
    kernel_shape: Ints | None = None
    pads: Ints | None = None
    strides: Ints | None = None

    def spatial_axes(self, x: View) -> int:
        if not 3 <= x.rank <= 5 or len(self.kernel_shape or x.shape[2:]) != x.rank - 2:
            raise Error(
                f"x has shape {x.shape}, expected {len(self.kernel_shape or ()) or 'one to three'} spatial axes"
            )
        return x.rank - 2

    def per_axis(self, name: str, axes: int, default: int = 1) -> Ints:
        return checked_integers(name, getattr(self, name) or default, axes, minimum=default)

    def sides(self, axes: int) -> tuple[tuple[int, int], ...]:
        pads = checked_integers("pads", self.pads or 0, 2 * axes, minimum=0)
        return tuple(zip(pads[:axes], pads[axes:], strict=True))

    def options(self, axes: int) -> dict[str, Any]:
        """As the library's Functions take them."""
        require_choice("auto_pad", self.auto_pad, AUTO_PAD)
        return {
            "layout": "NCDHW" if axes == 3 else "NCHW",
            "stride": as_picture(self.per_axis("strides", axes), 1),
            "dilation": as_picture(self.per_axis("dilations", axes), 1),
            "padding": AUTO_PAD[self.auto_pad] or as_picture(self.sides(axes), (0, 0)),
        }


def as_picture(per_axis: tuple[Any, ...], for_height: Any) -> tuple[Any, ...]:
    return (for_height, *per_axis) if len(per_axis) == 1 else per_axis


def with_height(x: View) -> View:
    return x.insert_axis(2) if x.rank == 3 else x


def in_rank_of(x: View, result: View) -> View:
    return result[:, :, 0] if x.rank == 3 else result
