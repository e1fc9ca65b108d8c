"""3x3 convolution on OpenCL with fewer multiplies: a transform, a batch of matrix products, and a transform."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyfromroots, polyval

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs, rewrites
from arm_compute_py.core.kernels.convolution.cl_common import (
    QUAD,
    convolution_arguments,
    convolution_source,
    convolution_struct,
    readable,
)
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.copy import reshape_contiguous
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

# Where the polynomials are evaluated, besides infinity. A half in place of a second two keeps the rounding small.
POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 0.5, -2)}
TRANSFORM_LATENCY = 2


class Transforms(NamedTuple):
    input: Array
    weights: Array
    output: Array


@cache
def transforms(tile: int) -> Transforms:
    """The matrices of the Cook-Toom construction."""
    points = np.array(POINTS[tile], float)
    lagrange = [polyfromroots(np.delete(points, index)) for index in range(len(points))]
    scales = [polyval(point, polynomial) for point, polynomial in zip(points, lagrange, strict=True)]

    def evaluation(terms: int) -> Array:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    return Transforms(
        input=np.vstack([np.pad(lagrange, ((0, 0), (0, 1))), polyfromroots(points)]),
        weights=evaluation(3) / np.array([*scales, 1])[:, None],
        output=evaluation(tile).T,
    )


def _product(left: View, right: View, output: View) -> ConvolutionKernel:
    """Of (group, row, column) matrices."""
    weights = right[:, None, None].move_axis(-1, 1)
    return ConvolutionKernel(left[:, None, None], weights, output[:, None, None], methods=("gemm",))


def _initializer(matrix: Array) -> str:
    return ", ".join(f"{value}f" for value in matrix.ravel().tolist())


@dataclass(frozen=True)
class ClWinograd(FlatVariant[ConvolutionKernel]):
    """F(tile x tile, 3x3). Larger tiles multiply less, but have more weights to fetch."""

    method = "winograd"

    tile: int

    @property
    def positions(self) -> int:
        return (self.tile + 2) ** 2

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        return kernel.groups == 1 and all(slide[:3] == (3, 1, 1) for slide in (kernel.vertical, kernel.horizontal))

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        products = self._products(kernel, View.empty(self._weights_shape(kernel)))
        transformed = products.input.size + products.output.size
        if transformed * products.input.dtype.itemsize > device.max_allocation_bytes // 2:
            return math.inf
        multiplying = min(variant.cost(products, device) for variant in products.able_variants(device))
        # Weights that come at run time are packed and transformed in every run.
        traffic = [kernel.input.size + products.input.size, products.output.size + kernel.output.size]
        traffic += [] if kernel.weights.is_constant else [2 * products.weights.size]
        return multiplying + sum(cl_costs.launch(0, TRANSFORM_LATENCY, floats, device) for floats in traffic)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        kernel = readable(kernel, planner)
        weights = planner.prepare(
            f"winograd {self.tile}", kernel.weights, self._weights_shape(kernel), self._write_weights
        )
        products = self._products(kernel, weights)
        program = convolution_source(
            "winograd.cl",
            kernel,
            ALIGNED_INPUT=False,
            ALIGNED_OUTPUT=False,
            TILE=self.tile,
            INPUT_TRANSFORM=_initializer(transforms(self.tile).input),
            OUTPUT_TRANSFORM=_initializer(transforms(self.tile).output),
        )

        tiles, items = self._tiles(kernel, products.input, kernel.depth)
        arguments: list[Argument] = [convolution_struct(kernel), kernel.input, products.input, tiles]
        planner.add(Launch(program, "winograd_input", arguments, items, self.group))
        planner.run(products)
        tiles, items = self._tiles(kernel, products.output, kernel.channels)
        arguments = [*convolution_arguments(replace(kernel, input=products.output)), tiles]
        planner.add(Launch(program, "winograd_output", arguments, items, self.group, in_place=kernel.in_place))

    def _grid(self, kernel: ConvolutionKernel) -> tuple[int, int, int]:
        _, batch, height, width, _ = kernel.output.shape
        return batch, ceil_div(height, self.tile), ceil_div(width, self.tile)

    def _tiles(self, kernel: ConvolutionKernel, transformed: View, channels: int) -> tuple[tuple[int, ...], tuple[int]]:
        """The kernels' `Tiles`, and their items."""
        batch, down, across = self._grid(kernel)
        struct = (*divisor(channels), *divisor(across), *divisor(down), transformed.strides[0], transformed.strides[3])
        return struct, (batch * down * across * channels,)

    def _weights_shape(self, kernel: ConvolutionKernel) -> tuple[int, int, int]:
        return self.positions, kernel.depth, round_up(kernel.channels, QUAD)

    def _products(self, kernel: ConvolutionKernel, weights: View) -> ConvolutionKernel:
        positions, depth, width = weights.shape
        tiles = math.prod(self._grid(kernel))
        return _product(View.empty((positions, tiles, depth)), weights, View.empty((positions, tiles, width)))

    def _write_weights(self, planner: Planner[OpenClDevice], weights: View, transformed: View) -> None:
        """Transforming both axes of every filter is one matrix product, with the nine taps as its depth."""
        positions, depth, width = transformed.shape
        panel = View.empty(rewrites.panel_shape(weights, width))
        rewrites.write_panels(planner, weights, panel)
        matrix = transforms(self.tile).weights
        both_axes = View.adopting(np.kron(matrix, matrix).astype(np.float32))
        filters = reshape_contiguous(panel, (1, 9, depth * width))
        planner.run(_product(both_axes[None], filters, reshape_contiguous(transformed, (1, positions, depth * width))))
