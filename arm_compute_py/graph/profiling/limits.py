"""The most that a device does, measured with this library's own kernels."""

import time

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.profiling import work
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.functions import ActivationLayer, ConvolutionLayer
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.tensor import Tensor

# (side, channels) of pointwise convolutions: first one that stays in a CPU's caches, then those that fill a GPU.
PRODUCT_SIZES = ((24, 256), (48, 512), (64, 1024), (64, 4096))
LONG_ENOUGH_SECONDS = 2e-3
COPY_SIZES = tuple(1 << power for power in range(18, 28, 2))
MIN_RUNS = 3
SECONDS_EACH = 0.04


class Limits:
    """Each is measured when first asked for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.compute: dict[str, float] = {}
        """Operations a second, by precision."""
        self.bandwidth: dict[int, float] = {}
        """Bytes read and written a second, by the bytes in play, since caches serve the smaller sizes."""

    def operations_per_second(self, precision: str) -> float:
        if precision not in self.compute:
            rates = []
            for side, channels in PRODUCT_SIZES:
                plan, x = self._product(precision, side, channels)
                seconds = _best_seconds(plan, x)
                rates.append(sum(work.operations(step.kernel) for step in plan.steps) / seconds)
                if seconds > LONG_ENOUGH_SECONDS:
                    break
            self.compute[precision] = max(rates)
        return self.compute[precision]

    def bytes_per_second(self, footprint: int) -> float:
        size = max((size for size in COPY_SIZES if size <= footprint), default=COPY_SIZES[0])
        if size not in self.bandwidth:
            x = np.ones(size // 8, np.float32)
            layer = ActivationLayer("relu").configure(TensorInfo(x.shape, x.dtype), context=self._context)
            self.bandwidth[size] = size / _best_seconds(layer.plan, x)
        return self.bandwidth[size]

    def _product(self, precision: str, side: int, channels: int) -> tuple[Plan, Array]:
        """Its input has no zeros to skip."""
        is_integer = precision == "int8"
        quantization = QuantizationInfo(1 / 64) if is_integer else None
        x = np.ones((1, side, side, channels), np.uint8 if is_integer else np.float32)
        weights = np.ones((channels, 1, 1, channels), np.int8 if is_integer else np.float32)
        graph = Graph()
        source = graph.input(TensorInfo(x.shape, x.dtype, quantization))
        graph.add(ConvolutionLayer(), source, Tensor(weights, quantization=quantization))
        asked = precision if precision in ("fp16", "bf16") else "fp32"
        return graph.finalize(context=self._context, precision=asked).plan(), x


def _best_seconds(plan: Plan, x: Array) -> float:
    """Of the longest command, which leaves out any conversion of its input."""
    out = plan.run([x])
    longest: list[float] = []
    end = time.perf_counter() + SECONDS_EACH
    while len(longest) < MIN_RUNS or time.perf_counter() < end:
        seconds: list[float] = []
        plan.run([x], out, seconds)
        longest.append(max(seconds))
    return min(longest)
