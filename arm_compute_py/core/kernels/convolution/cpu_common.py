"""The arguments and the cost model that the CPU's convolution kernels share."""

from functools import lru_cache

import numpy as np

from arm_compute_py.core.cpu import CpuDevice
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.elementwise import span_arguments
from arm_compute_py.core.kernels.expression import UNCLAMPED
from arm_compute_py.core.kernels.spatial import image_argument
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

FLOAT_BYTES = 4
POINTER_BYTES = 8

MULTIPLY_ADDS_PER_CYCLE = 2
LOADS_PER_CYCLE = 2
# Sums that must be in flight to hide the latency of a multiply-add.
SUMS_IN_FLIGHT = 8
# A network's weights come from main memory in every run.
WEIGHT_BYTES_PER_CYCLE = 7
# A byte from another core, next to one from the shared cache.
CORE_TO_CORE_COST = 8


def convolution_argument(
    kernel: ConvolutionKernel, packed_weights: View, zeros: int, device: CpuDevice
) -> dict[str, object]:
    """C's `Convolution`. A pixel of padding has `zeros` channels."""
    operation = kernel.activation or UNCLAMPED
    clamp = operation if operation.name == "clamp" else UNCLAMPED
    activation = {"low": clamp.alpha, "high": clamp.beta}
    if operation is not clamp:
        activation |= span_arguments(operation(kernel.output), device)
    return {
        "input": image_argument(kernel.input),
        "output": image_argument(kernel.output),
        "residual": image_argument(kernel.residual),
        "weights": packed_weights,
        "bias": kernel.bias or {},
        "zeros": View.adopting(np.full(zeros, kernel.padding_value, kernel.input.dtype)),
        "vertical": kernel.vertical,
        "horizontal": kernel.horizontal,
        "depth": kernel.depth,
        "channels": kernel.channels,
        "activation": activation,
    }


def product_cycles(rows: int, columns: int, depth: float, width: int, device: CpuDevice) -> float:
    """For `multiply_panel` over every panel of that width."""

    def panel_cycles(vectors: int) -> float:
        tiles = ceil_div(rows, device.gemm_rows[vectors * device.lanes])
        sums, loads = rows / tiles * vectors, rows / tiles + vectors
        step = max(max(sums, SUMS_IN_FLIGHT) / MULTIPLY_ADDS_PER_CYCLE, loads / LOADS_PER_CYCLE)
        return tiles * (depth * (step + 0.25) + sums + 20)

    whole, rest = divmod(ceil_div(columns, device.lanes), width // device.lanes)
    return whole * panel_cycles(width // device.lanes) + (panel_cycles(rest) if rest else 0)


@lru_cache(256)
def panel_width(columns: int, device: CpuDevice) -> int:
    """The best for many rows. It does not depend on the input's size, so that all plans share one packing."""
    if columns % (widest := max(device.gemm_rows)) == 0:
        return widest
    return min(device.gemm_rows, key=lambda width: product_cycles(240, columns, 256, width, device))


def overlapped(compute_cycles: float, weight_count: float) -> float:
    """Prefetching hides most of the shorter of the arithmetic and the fetching of weights."""
    shorter, longer = sorted([compute_cycles, weight_count * FLOAT_BYTES / WEIGHT_BYTES_PER_CYCLE])
    return longer + 0.25 * shorter


def shares_columns(kernel: ConvolutionKernel, weight_count: int, device: CpuDevice) -> bool:
    """Whether workers had better share out the columns than the rows.

    With rows, a worker keeps its pixels from layer to layer but fetches all the weights. With columns, pixels pass
    from core to core.
    """
    activations = kernel.pixels * (kernel.depth + kernel.channels)
    return kernel.groups == 1 and weight_count * device.threads > CORE_TO_CORE_COST * activations
