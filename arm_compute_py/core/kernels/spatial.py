"""What the families that slide a window over channels-last pictures share."""

from typing import NamedTuple

from arm_compute_py.core.view import View


class Slide(NamedTuple):
    """Along one axis, output i reads the inputs i * stride - padding + tap * dilation.

    The output's extent implies the padding after the input. Negative padding crops.
    """

    taps: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def is_identity(self) -> bool:
        return self.taps == self.stride == 1 and self.padding == 0

    def padded_extent(self, outputs: int) -> int:
        """How many inputs, padding included, that many outputs read."""
        return (outputs - 1) * self.stride + self.span


def image_struct(view: View) -> tuple[int, ...]:
    """OpenCL's `Image` for a (group, batch, height, width, channel) view, or for one with no group axis."""
    grouped = view if view.rank == 5 else view[None]
    return (*grouped.shape[1:4], *grouped.strides[:4])


def image_argument(view: View | None) -> tuple[object, ...]:
    """C's `Image`, which is the same between an address and an item size. With no view, the address is null."""
    return () if view is None else (view, *image_struct(view), view.dtype.itemsize)
