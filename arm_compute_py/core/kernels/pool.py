"""Max, average and L2 pooling."""

import math
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.cl_chain import value_name
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.spatial import Slide, image_argument, image_struct
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import (
    Argument,
    FlatVariant,
    Launch,
    OpenClDevice,
    OpenClVariant,
    is_aligned,
    source,
    type_name,
)
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window, ceil_div

POOL_KINDS = ("max", "average", "l2")
# With this many for each compute unit, an item for each window is enough to occupy a GPU.
BUSY_OUTPUTS_PER_UNIT = 2048


@dataclass(frozen=True)
class PoolKernel(Kernel):
    """Views are (batch, height, width, channel), and the output's channels are adjacent. Padding is never read.

    The type is float32, or for "max" uint8 or int8. On OpenCL either view may be float16.
    """

    family = "pool"
    takes_any_pitch = True

    kind: str
    input: View
    output: View
    vertical: Slide
    horizontal: Slide
    counted_rows: tuple[int, int]
    counted_columns: tuple[int, int]
    """A mean divides by the number of taps in these half-open ranges of the input's coordinates."""

    def divisors(self) -> Array:
        """For each row and column of the output."""
        counts = []
        for slide, outputs, (begin, end) in (
            (self.vertical, self.output.shape[1], self.counted_rows),
            (self.horizontal, self.output.shape[2], self.counted_columns),
        ):
            places = np.add.outer(
                np.arange(outputs) * slide.stride - slide.padding, np.arange(slide.taps) * slide.dilation
            )
            counts.append(((begin <= places) & (places < end)).sum(axis=1))
        return np.asarray(np.outer(*counts).clip(min=1))


class CpuPool(CpuVariant[PoolKernel]):
    method = "pool"

    def emit(self, kernel: PoolKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        image = with_adjacent_columns(kernel.input, planner)
        arguments = {
            "input": image_argument(image),
            "output": image_argument(kernel.output),
            "vertical": kernel.vertical,
            "horizontal": kernel.horizontal,
            "counted_rows": kernel.counted_rows,
            "counted_columns": kernel.counted_columns,
            "kind": getattr(declared(), f"POOL_{kernel.kind.upper()}"),
        }
        channels = kernel.output.shape[-1]
        pixels = kernel.output.size // channels
        cycles = 3 * pixels * ceil_div(channels, device.lanes) * kernel.vertical.taps * kernel.horizontal.taps
        pieces = device.split(pixels, channels, cycles, column_step=4 * device.lanes)
        banding = Banding.of_pictures(image, kernel.output, Window.covering(pixels, channels), cycles, kernel.vertical)
        planner.add(
            CpuCommand(
                device.kernel(f"pool_{kernel.input.dtype}" if kernel.input.dtype.kind in "iu" else "pool"),
                "PoolArguments",
                arguments,
                pieces,
                banding=banding,
            )
        )


class ClPool(FlatVariant[PoolKernel]):
    method = "pool"

    def emit(self, kernel: PoolKernel, planner: Planner[OpenClDevice]) -> None:
        planner.add(_pool_launch(kernel, planner, self.group, side=1))


class ClTeamPool(OpenClVariant[PoolKernel]):
    """A team of items shares each window, for large windows with few outputs."""

    method = "team_pool"
    side = 4
    group = (8, side * side)

    def accepts(self, kernel: PoolKernel, device: OpenClDevice) -> bool:
        is_large = kernel.vertical.taps * kernel.horizontal.taps > self.side**2
        return is_large and device.fits(self.group, 16 * math.prod(self.group))

    def cost(self, kernel: PoolKernel, device: OpenClDevice) -> float:
        return -1 if kernel.output.size < BUSY_OUTPUTS_PER_UNIT * device.compute_units else 1

    def emit(self, kernel: PoolKernel, planner: Planner[OpenClDevice]) -> None:
        planner.add(_pool_launch(kernel, planner, self.group, self.side))


def _pool_launch(kernel: PoolKernel, planner: Planner[OpenClDevice], group: tuple[int, ...], side: int) -> Launch:
    image, output = with_adjacent_columns(kernel.input, planner), kernel.output
    batch, height, width, channels = output.shape
    quads = ceil_div(channels, 4)
    program = source(
        "pool.cl",
        KIND=f"POOL_{kernel.kind.upper()}",
        ALIGNED=is_aligned(image, 4) and is_aligned(output, 4),
        INPUT_ELEMENT=value_name(image.dtype),
        OUTPUT_ELEMENT=value_name(output.dtype),
        ELEMENT="float" if output.dtype.kind == "f" else type_name(output.dtype),
        FROM_FLOATS="" if output.dtype.kind == "f" else f"convert_{type_name(output.dtype)}4_sat",
        SIDE=side,
        QUADS=group[0] if side > 1 else 0,
    )
    arguments: list[Argument] = [image, image_struct(image), output, image_struct(output), channels]
    arguments += [kernel.vertical, kernel.horizontal, kernel.counted_rows, kernel.counted_columns]
    arguments += map(divisor, (quads, width, height))
    items = (batch * height * width * quads, *group[1:])
    return Launch(program, "pool", arguments, items, group, group_is_fixed=side > 1)


PoolKernel.variants += [CpuPool(), ClPool(), ClTeamPool()]
