"""Layouts, strides and padding, as the Functions over pictures take them."""

from dataclasses import dataclass
from typing import TypeAlias

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, require_rank

Pair: TypeAlias = int | tuple[int, int]
Padding: TypeAlias = Pair | tuple[tuple[int, int], tuple[int, int]] | str
Sides: TypeAlias = tuple[int, int]

LAYOUTS = ("NHWC", "NCHW")
PADDING_RULES = ("same", "same_lower", "valid")
# Keeps every coordinate within what a GPU kernel's 32-bit integers hold.
MAX_REACH = 2**24


def relabel(view: View, have: str, want: str) -> View:
    """The view with its axes, which the letters of `have` name, in the order of `want`."""
    return view.permute([have.index(letter) for letter in want])


def channel_axis(layout: str, x: View) -> int:
    require_choice("layout", layout, LAYOUTS)
    if x.rank == 0:
        raise Error("x is a scalar, expected an axis of channels")
    return x.rank - 1 if layout == "NHWC" else min(1, x.rank - 1)


@dataclass(frozen=True, kw_only=True)
class SpatialFunction(Function):
    """Kernels see every picture channels-last. Another layout is only a view of that, so layers pass it on for free."""

    layout: str = "NHWC"

    def channels_last(self, x: View) -> View:
        require_choice("layout", self.layout, LAYOUTS)
        require_rank(4, x=x)
        if 0 in relabel(x, self.layout, "NHWC").shape[1:]:
            raise Error(f"x has shape {x.shape}, expected at least one pixel and one channel")
        return relabel(x, self.layout, "NHWC")

    def in_layout(self, channels_last: View) -> View:
        return relabel(channels_last, "NHWC", self.layout)


@dataclass(frozen=True, kw_only=True)
class SlidingFunction(SpatialFunction):
    """Pairs are (height, width). `padding` also takes ((top, bottom), (left, right)), "valid", or "same", which
    puts an odd row or column last; "same_lower" puts it first."""

    stride: Pair = 1
    padding: Padding = 0
    dilation: Pair = 1

    def unpadded_slides(self, taps: tuple[int, ...]) -> list[Slide]:
        strides = checked_integers("stride", self.stride, 2, minimum=1)
        dilations = checked_integers("dilation", self.dilation, 2, minimum=1)
        if min(taps) < 1:
            raise Error(f"the window is {taps[0]}x{taps[1]}, expected at least 1x1")
        slides = [Slide(*settings) for settings in zip(taps, strides, dilations, strict=True)]
        if max(max(slide.stride, slide.span, slide.dilation) for slide in slides) > MAX_REACH:
            raise Error(f"the stride, the dilation or the window is over the limit of {MAX_REACH}")
        return slides

    def sides(self, axis: int, same_total: int) -> Sides:
        """The padding before and after along one axis. "same" shares out `same_total`."""
        if isinstance(self.padding, str):
            require_choice("padding", self.padding, PADDING_RULES)
            half, rest = same_total // 2, same_total - same_total // 2
            return {"same": (half, rest), "same_lower": (rest, half), "valid": (0, 0)}[self.padding]
        both = self.padding if isinstance(self.padding, tuple) else (self.padding,) * 2
        if len(both) != 2:
            raise Error(
                f"padding is {self.padding!r}, expected an integer, (height, width) or ((top, bottom), (left, right))"
            )
        before, after = checked_integers("padding", both[axis], 2, minimum=0)
        if max(before, after) > MAX_REACH:
            raise Error(f"padding is {self.padding!r}, over the limit of {MAX_REACH}")
        return before, after

    def slide_over(self, axis: int, extent: int, slide: Slide, *, round_up: bool = False) -> tuple[Slide, int, Sides]:
        """The slide with its padding, the output's extent, and the padding on both sides."""
        before, after = self.sides(axis, max(slide.padded_extent(ceil_div(extent, slide.stride)) - extent, 0))
        room = before + extent + after - slide.span
        outputs = (ceil_div(room, slide.stride) if round_up else room // slide.stride) + 1
        if outputs < 1:
            side = ("height", "width")[axis]
            raise Error(f"the window's {side} is {slide.span}, more than the padded input's {before + extent + after}")
        # Rounding up never adds a window that starts after the input.
        if round_up and (outputs - 1) * slide.stride >= before + extent:
            outputs -= 1
        return slide._replace(padding=before), outputs, (before, after)
