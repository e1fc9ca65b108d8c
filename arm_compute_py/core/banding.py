"""How a CPU command's work follows the lines of a picture, which lets it join a chain."""

from dataclasses import dataclass, replace

from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window


@dataclass(frozen=True)
class Banding:
    """Equal parts of the window compute the result's lines, each from a few lines of the source.

    The views are as the command sees them. A command with no `images` maps elements to elements, and suits any lines.
    """

    source: View
    result: View
    window: Window
    cycles: float
    images: int = 0
    source_lines: int = 0
    lines: int = 0
    slide: Slide = Slide()
    weight_bytes: int = 0

    @classmethod
    def of_pictures(
        cls, source: View, result: View, window: Window, cycles: float, slide: Slide, weight_bytes: int = 0
    ) -> "Banding":
        """For views of (batch, height, ...)."""
        return cls(
            source, result, window, cycles, result.shape[0], source.shape[1], result.shape[1], slide, weight_bytes
        )

    @property
    def line_bytes(self) -> int:
        return self.result.storage.nbytes // (self.images * self.lines)

    def follows(self, earlier: "Banding") -> bool:
        """Whether this reads the whole of what that writes, as the same lines."""
        is_dense = all(view.covers_storage and view.is_contiguous for view in (self.source, earlier.result))
        same_lines = (self.images, self.source_lines) == (earlier.images, earlier.lines)
        return is_dense and (same_lines or not (self.images and earlier.images))

    def over(self, images: int, lines: int) -> "Banding":
        return replace(self, images=images, source_lines=lines, lines=lines)

    def lines_read(self, lines: range) -> range:
        """Of the source, for those lines of one image of the result."""
        first = lines.start * self.slide.stride - self.slide.padding
        end = first + self.slide.padded_extent(len(lines)) if lines else first
        return range(max(first, 0), min(end, self.source_lines))

    def window_of(self, begin: int, end: int) -> Window:
        """For lines that count through all the images."""
        _, rows, _, columns = self.window
        count = self.images * self.lines
        if rows == 1:
            return Window(0, 1, begin * columns // count, end * columns // count)
        return Window(begin * rows // count, end * rows // count, 0, columns)
