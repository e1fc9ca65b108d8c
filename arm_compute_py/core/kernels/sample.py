"""Sampling pictures at places that the data gives, and finding where pooled maxima lie."""

import math
import struct
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.spatial import Slide, image_argument, image_struct
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

# In the order of the enumerations in `cl_kernels/sampling.h`.
SAMPLE_KINDS = ("grid", "crop_whole_pixels", "crop_exact", "roi_align", "roi_pool_floor", "roi_pool_cover")
SAMPLE_INTERPOLATIONS = ("nearest", "bilinear", "cubic")
SAMPLE_PADDINGS = ("zeros", "border", "reflection")
SAMPLE_TAP_BYTES = 8


@dataclass(frozen=True)
class Sampling:
    """How a point or a box becomes pixels and their weights. `cl_kernels/sampling.h` has the rules."""

    kind: str
    interpolation: str
    padding: str = "zeros"
    aligned: bool = False
    takes_maximum: bool = False
    samples: int = 0
    scale: float = 1.0
    fill: float = 0.0

    @property
    def packed(self) -> bytes:
        choices = [
            SAMPLE_KINDS.index(self.kind),
            SAMPLE_INTERPOLATIONS.index(self.interpolation),
            SAMPLE_PADDINGS.index(self.padding),
        ]
        flags = [bool(self.aligned), bool(self.takes_maximum)]
        return struct.pack("6i2f", *choices, *flags, self.samples, self.scale, self.fill)


@dataclass(frozen=True)
class SampleKernel(Kernel):
    """Pictures are (batch, height, width, channel), and the output's channels are adjacent."""

    family = "sample"
    takes_any_pitch = True

    sampling: Sampling
    input: View
    output: View
    places: View
    """An (x, y) for each output pixel of a grid, or else an (x, y, x, y) for each output picture."""
    batches: View | None = None
    """For each box, the int32 index of its picture. One out of range fails the run."""

    @property
    def tap_limit(self) -> int:
        """The most taps that one output has along an axis."""
        sampling, extent = self.sampling, max(self.input.shape[1:3])
        samples = (sampling.samples or 2 * extent + 8) if sampling.kind.startswith("roi") else 1
        return samples << SAMPLE_INTERPOLATIONS.index(sampling.interpolation)

    @property
    def failure(self) -> str:
        pictures = self.input.shape[0]
        return f"a box's batch index is out of range, expected 0 or more and under {pictures}" if self.batches else ""


@dataclass(frozen=True)
class PoolIndicesKernel(Kernel):
    """Max pooling of (batch, height, width, channel) views. The outputs are contiguous."""

    family = "pool_indices"
    outputs = ("values", "indices")

    input: View
    values: View
    indices: View
    """Int32: the sum of each maximum's coordinates times `steps`, or -1 for a window with no input."""
    vertical: Slide
    horizontal: Slide
    steps: tuple[int, ...]


def _cpu_arguments(kernel: SampleKernel, image: View, planner: Planner[CpuDevice]) -> dict[str, object]:
    return {
        "input": image_argument(image),
        "output": image_argument(kernel.output),
        "channels": image.shape[3],
        "channel_pitch": image.strides[3],
        "tap_limit": kernel.tap_limit,
        "sampling": View.of_array(np.frombuffer(kernel.sampling.packed, np.int32)),
        "places": planner.contiguous(kernel.places),
        "batches": planner.contiguous(kernel.batches) if kernel.batches else (),
    }


class CpuSample(CpuVariant[SampleKernel]):
    """Each vector holds channels of one pixel."""

    method = "sample"

    def cost(self, kernel: SampleKernel, device: CpuDevice) -> float:
        vectors = ceil_div(kernel.output.shape[3], device.lanes)
        return math.prod(kernel.output.shape[:3]) * (30 + min(kernel.tap_limit, 4) ** 2 * 2 * vectors)

    def emit(self, kernel: SampleKernel, planner: Planner[CpuDevice]) -> None:
        device, (batch, height, width, _) = planner.device, kernel.output.shape
        arguments = _cpu_arguments(kernel, with_adjacent_columns(kernel.input, planner), planner)
        pieces = device.split(batch * height * (1 if kernel.batches else width), 1, self.cost(kernel, device))
        scratch = (width + 1) * (kernel.tap_limit + 1) * SAMPLE_TAP_BYTES if kernel.batches else 0
        planner.add(CpuCommand(device.kernel("sample"), "SampleArguments", arguments, pieces, scratch, kernel.failure))


class CpuSamplePoints(CpuVariant[SampleKernel]):
    """For pixels of few channels, in any layout: each vector holds points of a grid."""

    method = "sample_points"

    def accepts(self, kernel: SampleKernel, device: CpuDevice) -> bool:
        sampling, (first, last) = kernel.sampling, kernel.input.extremes
        is_plain = sampling.interpolation == "bilinear" and sampling.padding != "reflection"
        return sampling.kind == "grid" and is_plain and last - first < 2**31

    def cost(self, kernel: SampleKernel, device: CpuDevice) -> float:
        batch, height, width, channels = kernel.output.shape
        return batch * height * round_up(width, device.lanes) * (3 + 7 * channels)

    def emit(self, kernel: SampleKernel, planner: Planner[CpuDevice]) -> None:
        device, arguments = planner.device, _cpu_arguments(kernel, kernel.input, planner)
        pieces = device.split(math.prod(kernel.output.shape[:2]), 1, self.cost(kernel, device))
        planner.add(CpuCommand(device.kernel("sample_points"), "SampleArguments", arguments, pieces))


class ClSample(FlatVariant[SampleKernel]):
    method = "sample"

    def emit(self, kernel: SampleKernel, planner: Planner[OpenClDevice]) -> None:
        image, output = with_adjacent_columns(kernel.input, planner), kernel.output
        arguments: list[Argument] = [image, image_struct(image), output, image_struct(output), output.shape[3]]
        arguments += [kernel.sampling.packed, planner.contiguous(kernel.places)]
        arguments += [kernel.batches and planner.contiguous(kernel.batches), *planner.status_arguments(kernel.failure)]
        planner.add(Launch(source("sample.cl"), "sample", arguments, (output.size,), self.group))


class CpuPoolIndices(CpuVariant[PoolIndicesKernel]):
    method = "pool_indices"

    def emit(self, kernel: PoolIndicesKernel, planner: Planner[CpuDevice]) -> None:
        device, channels = planner.device, kernel.values.shape[3]
        arguments = {
            "input": image_argument(with_adjacent_columns(kernel.input, planner)),
            "values": image_argument(kernel.values),
            "indices": kernel.indices,
            "vertical": kernel.vertical,
            "horizontal": kernel.horizontal,
            "channels": channels,
            **dict(zip(("batch_step", "row_step", "column_step", "channel_step"), kernel.steps, strict=True)),
        }
        pixels = kernel.values.size // channels
        cycles = 5 * pixels * ceil_div(channels, device.lanes) * kernel.vertical.taps * kernel.horizontal.taps
        pieces = device.split(pixels, 1, cycles)
        planner.add(CpuCommand(device.kernel("pool_indices"), "PoolIndicesArguments", arguments, pieces))


class ClPoolIndices(FlatVariant[PoolIndicesKernel]):
    method = "pool_indices"

    def emit(self, kernel: PoolIndicesKernel, planner: Planner[OpenClDevice]) -> None:
        image, values = with_adjacent_columns(kernel.input, planner), kernel.values
        arguments: list[Argument] = [image, image_struct(image), values, image_struct(values), kernel.indices]
        arguments += [values.shape[3], kernel.vertical, kernel.horizontal, kernel.steps]
        planner.add(Launch(source("sample.cl"), "pool_indices", arguments, (values.size,), self.group))


SampleKernel.variants += [CpuSample(), CpuSamplePoints(), ClSample()]
PoolIndicesKernel.variants += [CpuPoolIndices(), ClPoolIndices()]
