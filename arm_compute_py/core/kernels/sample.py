"""Sampling pictures at places that the data gives, and finding where pooled maxima lie."""

import struct
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.spatial import Slide, image_argument, image_struct
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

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

    def tap_limit(self, extent: int) -> int:
        """The most taps that one output has along an axis of that extent."""
        samples = (self.samples or 2 * extent + 8) if self.kind.startswith("roi") else 1
        return samples << SAMPLE_INTERPOLATIONS.index(self.interpolation)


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


@dataclass(frozen=True)
class CpuSample(CpuVariant[SampleKernel]):
    method = "sample"

    def emit(self, kernel: SampleKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        batch, height, width, channels = kernel.output.shape
        tap_limit = kernel.sampling.tap_limit(max(kernel.input.shape[1:3]))
        arguments = {
            "input": image_argument(with_adjacent_columns(kernel.input, planner)),
            "output": image_argument(kernel.output),
            "channels": channels,
            "tap_limit": tap_limit,
            "sampling": View.of_array(np.frombuffer(kernel.sampling.packed, np.int32)),
            "places": planner.contiguous(kernel.places),
            "batches": planner.contiguous(kernel.batches) if kernel.batches else (),
        }
        cycles = batch * height * width * (20 + 2 * min(tap_limit, 4) ** 2 * ceil_div(channels, device.lanes))
        pieces = device.split(batch * height * (1 if kernel.batches else width), 1, cycles)
        scratch = (width + 1) * (tap_limit + 1) * SAMPLE_TAP_BYTES if kernel.batches else 0
        planner.add(CpuCommand(device.kernel("sample"), "SampleArguments", arguments, pieces, scratch, kernel.failure))


@dataclass(frozen=True)
class ClSample(FlatVariant[SampleKernel]):
    method = "sample"

    def emit(self, kernel: SampleKernel, planner: Planner[OpenClDevice]) -> None:
        image, output = with_adjacent_columns(kernel.input, planner), kernel.output
        arguments: list[Argument] = [image, image_struct(image), output, image_struct(output), output.shape[3]]
        arguments += [kernel.sampling.packed, planner.contiguous(kernel.places)]
        arguments += [kernel.batches and planner.contiguous(kernel.batches), *planner.status_arguments(kernel.failure)]
        planner.add(Launch(source("sample.cl"), "sample", arguments, (output.size,), self.group))


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class ClPoolIndices(FlatVariant[PoolIndicesKernel]):
    method = "pool_indices"

    def emit(self, kernel: PoolIndicesKernel, planner: Planner[OpenClDevice]) -> None:
        image, values = with_adjacent_columns(kernel.input, planner), kernel.values
        arguments: list[Argument] = [image, image_struct(image), values, image_struct(values), kernel.indices]
        arguments += [values.shape[3], kernel.vertical, kernel.horizontal, kernel.steps]
        planner.add(Launch(source("sample.cl"), "pool_indices", arguments, (values.size,), self.group))


SampleKernel.variants += [CpuSample(), ClSample()]
PoolIndicesKernel.variants += [CpuPoolIndices(), ClPoolIndices()]
