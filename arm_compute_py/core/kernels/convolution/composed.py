"""Methods that are made of other kernels, and so serve every back end. They run only when asked for by name."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from arm_compute_py.core.kernel import Device, Planner, Variant
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel, pad, reshape_contiguous
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD, UNCLAMPED, Operand
from arm_compute_py.core.kernels.fft import FftKernel, complex_from_real, transform
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div


@dataclass(frozen=True)
class ComposedVariant(Variant[ConvolutionKernel, Any]):
    def accepts(self, kernel: ConvolutionKernel, device: Device) -> bool:
        return self.method in kernel.methods


def _padded(kernel: ConvolutionKernel, height: int, width: int, planner: Planner[Any]) -> View:
    """The input inside its padding, with at least that many rows and columns."""
    groups, batch, rows, columns, depth = kernel.input.shape
    top, left = kernel.vertical.padding, kernel.horizontal.padding
    padded = View.empty((groups, batch, max(height, top + rows), max(width, left + columns), depth))
    pad(kernel.input, padded, (0, 0, top, left, 0), 0.0, planner.run)
    return padded


def _windows(image: View, counts: tuple[int, ...], vertical: Slide, horizontal: Slide) -> View:
    """(group, batch, row, column, ...) as (group, batch, window row, window column, tap row, tap column, ...)."""
    row, column = image.strides[2:4]
    steps = (row * vertical.stride, column * horizontal.stride, row * vertical.dilation, column * horizontal.dilation)
    shape = (*image.shape[:2], *counts, vertical.taps, horizontal.taps, *image.shape[4:])
    return image.restride(shape, (*image.strides[:2], *steps, *image.strides[4:]))


class Im2col(ComposedVariant):
    """Copies out the pixels under each window, and multiplies that matrix."""

    method = "im2col"

    def emit(self, kernel: ConvolutionKernel, planner: Planner[Any]) -> None:
        rows, columns = kernel.output.shape[2:4]
        padded = _padded(kernel, kernel.vertical.padded_extent(rows), kernel.horizontal.padded_extent(columns), planner)
        unfolded = planner.contiguous(_windows(padded, (rows, columns), kernel.vertical, kernel.horizontal))
        depth = kernel.taps * kernel.depth
        planner.run(
            replace(
                kernel,
                input=reshape_contiguous(unfolded, (*kernel.output.shape[:4], depth)),
                weights=reshape_contiguous(
                    planner.contiguous(kernel.weights), (kernel.groups, kernel.channels, 1, 1, depth)
                ),
                vertical=Slide(),
                horizontal=Slide(),
                methods=("gemm",),
            )
        )


class _Tiling(NamedTuple):
    """Along one axis: tiles of `size` inputs, each of which gives `valid` outputs at a stride of one."""

    size: int
    valid: int
    tiles: int

    @classmethod
    def of(cls, slide: Slide, outputs: int) -> "_Tiling":
        """Whichever transforms fewest pixels. Of equals the smaller, whose spectra of the weights are smaller."""
        largest, reach = 1 << (2 * slide.span - 2).bit_length(), (outputs - 1) * slide.stride + 1
        valid_by_size = {size: size - slide.span + 1 for size in (largest // 2, largest) if size >= slide.span}
        tilings = (cls(size, valid, ceil_div(reach, valid)) for size, valid in valid_by_size.items())
        return min(tilings, key=lambda tiling: tiling.size * tiling.tiles)

    @property
    def slide(self) -> Slide:
        return Slide(self.size, self.valid)


def _transform_tiles(source: View, target: View, planner: Planner[Any], *, inverse: bool = False) -> None:
    """Over the tap axes of `_windows`."""
    middle = View.empty(source.shape)
    for axis, values, output in ((4, source, middle), (5, middle, target)):
        scale = 1 / source.shape[axis] if inverse else 1
        transform(FftKernel(values.move_axis(axis, -2), output.move_axis(axis, -2), inverse, scale), planner.run)


def _by_window(by_frequency: View) -> View:
    """(group, tap row, tap column, a, b, c, ...) as (group, a, b, c, tap row, tap column, ...)."""
    return by_frequency.move_axis(1, 5).move_axis(1, 5)


class OverlapSave(ComposedVariant):
    """Transforms overlapping tiles, mixes their channels with a matrix for each frequency, and transforms back."""

    method = "fft"

    def emit(self, kernel: ConvolutionKernel, planner: Planner[Any]) -> None:
        groups, batch, rows, columns, channels = kernel.output.shape
        high, wide = _Tiling.of(kernel.vertical, rows), _Tiling.of(kernel.horizontal, columns)
        padded = _padded(kernel, high.slide.padded_extent(high.tiles), wide.slide.padded_extent(wide.tiles), planner)
        tiles = _windows(complex_from_real(padded, planner.run), (high.tiles, wide.tiles), high.slide, wide.slide)

        frequencies, places = (groups, high.size, wide.size), (batch, high.tiles, wide.tiles)
        spectra, products = (View.empty((*frequencies, *places, depth, 2)) for depth in (kernel.depth, channels))
        _transform_tiles(tiles, _by_window(spectra), planner)
        matrices = self._matrices(kernel, frequencies, planner)
        count = groups * high.size * wide.size
        planner.run(
            ConvolutionKernel(
                reshape_contiguous(spectra, (count, *places, 2 * kernel.depth)),
                reshape_contiguous(matrices, (count, 2 * channels, 1, 1, 2 * kernel.depth)),
                reshape_contiguous(products, (count, *places, 2 * channels)),
            )
        )
        results = View.empty(_by_window(products).shape)
        _transform_tiles(_by_window(products), results, planner, inverse=True)

        valid = results[:, :, :, :, : high.valid, : wide.valid, :, 0].move_axis(4, 3)
        whole = reshape_contiguous(
            planner.contiguous(valid), (groups, batch, high.tiles * high.valid, wide.tiles * wide.valid, channels)
        )
        sums: Operand = whole[:, :, :: kernel.vertical.stride, :: kernel.horizontal.stride][:, :, :rows, :columns]
        for addend in filter(None, (kernel.bias and kernel.bias[:, None, None, None], kernel.residual)):
            sums = ADD(sums, addend.broadcast_to(kernel.output.shape))
        planner.run(ElementwiseKernel((kernel.activation or UNCLAMPED)(sums), kernel.output))

    def _matrices(self, kernel: ConvolutionKernel, frequencies: tuple[int, ...], planner: Planner[Any]) -> View:
        """The rows that give a product's real and imaginary parts are the spectra of a filter and of i times it."""
        vertical, horizontal = kernel.vertical, kernel.horizontal

        def write(planner: Planner[Any], weights: View, matrices: View) -> None:
            spread = _by_window(View.empty(matrices.shape).insert_axis(3))
            planner.run(CopyKernel(View.filled(0.0, spread.shape), spread))
            taps = spread[:, 0, :, :, : vertical.span : vertical.dilation, : horizontal.span : horizontal.dilation]
            for part in range(2):
                planner.run(CopyKernel(weights, taps[:, :, part, :, :, :, part]))
            _transform_tiles(spread, _by_window(matrices.insert_axis(3)), planner)

        packing = f"spectra {frequencies} dilated {vertical.dilation, horizontal.dilation}"
        return planner.prepare(packing, kernel.weights, (*frequencies, kernel.channels, 2, kernel.depth, 2), write)


class CpuIm2col(Im2col):
    target = "cpu"


class ClIm2col(Im2col):
    target = "opencl"


class CpuOverlapSave(OverlapSave):
    target = "cpu"


class ClOverlapSave(OverlapSave):
    target = "opencl"


COMPOSED_VARIANTS = (CpuIm2col(), ClIm2col(), CpuOverlapSave(), ClOverlapSave())
