"""Separable resizing by tables of taps, alone or fused with the conversion of a picture's colours."""

from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32, Array, DataType
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.spatial import image_argument, image_struct
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import (
    LARGE_SIZE,
    Argument,
    FlatVariant,
    Launch,
    OpenClDevice,
    is_aligned,
    source,
    type_name,
)
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

RESIZE_TYPES = frozenset(map(np.dtype, ("float32", "uint8", "int8", "int16")))


@dataclass(frozen=True)
class TapTable:
    """Along one axis, each output is a weighted sum of inputs. Both views are contiguous (output, tap) constants."""

    indices: View
    """From -1 to the input's extent, and those two stand for the border."""
    weights: View

    @classmethod
    def of_arrays(cls, indices: Array, weights: Array) -> "TapTable":
        return cls(View.adopting(indices.astype(np.int32)), View.adopting(weights.astype(np.float32)))

    @property
    def count(self) -> int:
        return self.indices.shape[1]

    @property
    def arguments(self) -> tuple[View, View, int]:
        return self.indices, self.weights, self.count


@dataclass(frozen=True)
class ResizeKernel(Kernel):
    """Views are (batch, height, width, channel) and of one type, and the output's channels are adjacent."""

    family = "resize"
    takes_any_pitch = True

    input: View
    output: View
    vertical: TapTable
    horizontal: TapTable
    border: float


@dataclass(frozen=True)
class PreprocessKernel(Kernel):
    """Resizes (batch, height, width, byte) pictures to three float32 colours of any strides."""

    family = "preprocess"

    input: View
    chroma: View | None
    """The other two components of a one-byte input: a pair for each 2x2 pixels."""
    output: View
    vertical: TapTable
    horizontal: TapTable
    colouring: View
    """(6, 4), as `PreprocessArguments` in `neon_kernels/api/resample.h` describes."""


def _has_dense_rows(image: View) -> bool:
    return image[0, 0].is_contiguous


class CpuResizePixels(CpuVariant[ResizeKernel]):
    """Each vector holds channels of one pixel."""

    method = "resize_pixels"

    def cost(self, kernel: ResizeKernel, device: CpuDevice) -> float:
        _, _, width, channels = kernel.output.shape
        return width * (ceil_div(channels, device.lanes) * kernel.horizontal.count + 2)

    def horizontal_arguments(self, kernel: ResizeKernel, lanes: int) -> dict[str, object]:
        return {"horizontal": kernel.horizontal.arguments}

    def emit(self, kernel: ResizeKernel, planner: Planner[CpuDevice]) -> None:
        device, image = planner.device, with_adjacent_columns(kernel.input, planner)
        batch, height, width, channels = kernel.output.shape
        arguments = {
            "input": image_argument(image),
            "output": image_argument(kernel.output),
            "channels": channels,
            "vertical": kernel.vertical.arguments,
            "type": getattr(declared(), f"PIXEL_{image.dtype.name.upper()}"),
            "border": kernel.border,
            **self.horizontal_arguments(kernel, device.lanes),
        }
        vectors = ceil_div(channels * (image.shape[2] * kernel.vertical.count + 2 * width), device.lanes)
        pieces = device.split(batch * height, 1, batch * height * (vectors + self.cost(kernel, device)))
        scratch = ((image.shape[2] + 2 + width) * channels + 2 * device.lanes) * FLOAT32.itemsize
        planner.add(CpuCommand(device.kernel(self.method), "ResizeArguments", arguments, pieces, scratch))


class CpuResizeElements(CpuResizePixels):
    """For pixels that would not fill a vector: each holds neighbouring elements of a row."""

    method = "resize_elements"

    def accepts(self, kernel: ResizeKernel, device: CpuDevice) -> bool:
        return kernel.output.shape[3] < device.lanes and _has_dense_rows(kernel.output)

    def cost(self, kernel: ResizeKernel, device: CpuDevice) -> float:
        _, _, width, channels = kernel.output.shape
        shuffles = kernel.input.shape[2] <= 2 * width
        return ceil_div(width * channels, device.lanes) * kernel.horizontal.count * (1 if shuffles else device.lanes)

    def horizontal_arguments(self, kernel: ResizeKernel, lanes: int) -> dict[str, object]:
        _, _, width, channels = kernel.output.shape
        elements = np.arange(ceil_div(width * channels, lanes) * lanes).clip(max=width * channels - 1)
        pixel, channel = np.divmod(elements.reshape(-1, lanes), channels)
        indices = (kernel.horizontal.indices.value[pixel] * channels + channel[..., None]).swapaxes(1, 2)
        origins = indices.min(axis=(1, 2), keepdims=True)
        table = TapTable.of_arrays(indices - origins, kernel.horizontal.weights.value[pixel].swapaxes(1, 2))
        return {
            "horizontal": table.arguments,
            "origins": View.adopting(origins.astype(np.int32)),
            "taps_are_near": int(table.indices.value.max() < 2 * lanes),
        }


def _program(dtype: DataType, lanes: int = 1, taps: int = 0) -> str:
    name = type_name(dtype)
    return source(
        "resize.cl", TYPE=name, LANES=lanes, TAPS=taps, ROUNDED="" if dtype == FLOAT32 else f"convert_{name}_sat_rte"
    )


class ClResize(FlatVariant[ResizeKernel]):
    method = "resize"

    def emit(self, kernel: ResizeKernel, planner: Planner[OpenClDevice]) -> None:
        image, output = with_adjacent_columns(kernel.input, planner), kernel.output
        _, height, width, channels = output.shape
        in_quads = (
            output.dtype == FLOAT32 and output.size >= LARGE_SIZE and is_aligned(image, 4) and is_aligned(output, 4)
        )
        lanes = 4 if in_quads else 1
        taps = kernel.vertical.count if in_quads and kernel.vertical.count == kernel.horizontal.count <= 4 else 0
        arguments: list[Argument] = [image, image_struct(image), output, image_struct(output)]
        arguments += map(divisor, (channels // lanes, width, height))
        arguments += [*kernel.vertical.arguments, *kernel.horizontal.arguments, float(kernel.border)]
        planner.add(
            Launch(_program(image.dtype, lanes, taps), "resize", arguments, (output.size // lanes,), self.group)
        )


class CpuPreprocess(CpuVariant[PreprocessKernel]):
    method = "preprocess"

    def emit(self, kernel: PreprocessKernel, planner: Planner[CpuDevice]) -> None:
        def plane(view: View) -> tuple[object, ...]:
            dense = view if _has_dense_rows(view) else planner.contiguous(view)
            return image_argument(dense.restride(dense.shape, (*dense.strides[:2], dense.shape[3], 1)))

        device = planner.device
        arguments = {
            "input": plane(kernel.input),
            "chroma": plane(kernel.chroma) if kernel.chroma else (),
            "output": image_argument(kernel.output),
            "output_channel_pitch": kernel.output.strides[3],
            "vertical": kernel.vertical.arguments,
            "horizontal": kernel.horizontal.arguments,
            "colouring": kernel.colouring,
        }
        batch, height, width, _ = kernel.output.shape
        row = sum(view[0, 0].size for view in (kernel.input, kernel.chroma) if view)
        cycles = row * kernel.vertical.count / device.lanes + width * (2 * kernel.horizontal.count + 8)
        pieces, scratch = device.split(batch * height, 1, batch * height * cycles), (row + 4) * FLOAT32.itemsize
        planner.add(CpuCommand(device.kernel("preprocess"), "PreprocessArguments", arguments, pieces, scratch))


class ClPreprocess(FlatVariant[PreprocessKernel]):
    method = "preprocess"

    def emit(self, kernel: PreprocessKernel, planner: Planner[OpenClDevice]) -> None:
        image, output = with_adjacent_columns(kernel.input, planner), kernel.output
        chroma = kernel.chroma and with_adjacent_columns(kernel.chroma, planner)
        arguments: list[Argument] = [image, image_struct(image), chroma, image_struct(chroma or image)]
        arguments += [output, image_struct(output), output.strides[3]]
        arguments += [*kernel.vertical.arguments, *kernel.horizontal.arguments, kernel.colouring]
        pixels = output.size // output.shape[3]
        planner.add(Launch(_program(image.dtype), "preprocess", arguments, (pixels,), self.group))


ResizeKernel.variants += [CpuResizePixels(), CpuResizeElements(), ClResize()]
PreprocessKernel.variants += [CpuPreprocess(), ClPreprocess()]
