"""What suits an OpenCL device, and estimates of time on it in microseconds.

The figures, here and beside each variant, are fitted to the layers of six networks on an NVIDIA H200. They are
for one compute unit, and only rank the choices on other devices.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.opencl import OpenClDevice

LAUNCH = 4.3
# The part of that which the next launch hides, and the host's time for each.
HIDDEN_LAUNCH = 1.5
ENQUEUING = 6.5
FLOATS_PER_MICROSECOND = 7000
# A GPU that shares the CPU's memory has about a third of the bandwidth for each multiply-add.
UNIFIED_FLOATS_PER_MICROSECOND = 2300
# The factor on the time of a kernel that uses local memory, where the device is not built for that.
UNSUITED = 100
# The marks of GPUs whose textures have a cache of their own: Adreno, PowerVR, and Mali from the G52 and G76 on.
TEXTURE_EXTENSIONS = ("cl_qcom_", "cl_img_", "cl_arm_integer_dot_product")
PART_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
# How many of the settings with the best estimates a tuner is offered.
TUNED_SETTINGS = 12


class Product(NamedTuple):
    """What an estimate needs to know of a convolution, as a batch of matrix products."""

    groups: int
    rows: int
    columns: int
    taps: int
    depth: int
    floats: int
    """In all its operands, where a half counts as half of one."""
    filter_taps: int

    @classmethod
    def of(cls, kernel: ConvolutionKernel) -> "Product":
        operands = filter(None, (kernel.input, kernel.weights, kernel.output, kernel.residual))
        floats = sum(view.size * view.dtype.itemsize for view in operands) // 4
        return cls(kernel.groups, kernel.pixels, kernel.channels, kernel.taps, kernel.depth, floats, kernel.filter_taps)

    @property
    def outputs(self) -> int:
        return self.groups * self.rows * self.columns


def prefers_textures(device: OpenClDevice) -> bool:
    return device.max_image_pixels > 0 and any(name.startswith(TEXTURE_EXTENSIONS) for name in device.extensions)


def prefers_local_memory(device: OpenClDevice) -> bool:
    """An embedded GPU may have local memory on the chip, and still do better with registers and textures."""
    return device.has_fast_local_memory and not prefers_textures(device)


def local_memory_factor(device: OpenClDevice) -> float:
    return 1 if prefers_local_memory(device) else UNSUITED


def fits_locally(group: Sequence[int], local_bytes: int, device: OpenClDevice) -> bool:
    """An embedded GPU halves its largest work-group for a kernel that uses many registers."""
    margin = 1 if prefers_local_memory(device) else 2
    return device.fits(group, local_bytes) and margin * math.prod(group) <= device.max_group_size


def moving(floats: float, device: OpenClDevice) -> float:
    rate = UNIFIED_FLOATS_PER_MICROSECOND if device.has_unified_memory else FLOATS_PER_MICROSECOND
    return floats / (rate * device.compute_units)


def launch(busy: float, waiting: float, floats: float, device: OpenClDevice) -> float:
    """A compute unit's arithmetic, one item's waits for its loads, and the traffic to memory mostly overlap."""
    return LAUNCH + math.hypot(busy, waiting, moving(floats, device))


def part_counts(product: Product) -> Sequence[int]:
    """Adding parts would take back the launch that joining a depthwise filter saved."""
    return (1,) if product.filter_taps else PART_COUNTS


def adding_parts(product: Product, parts: int, device: OpenClDevice) -> float:
    return 0 if parts == 1 else LAUNCH + moving((parts + 4) * product.outputs, device)
