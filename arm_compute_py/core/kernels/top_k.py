"""The best k elements of each list, in order."""

from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32, INT32
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source, type_name
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

RANKED_TYPES = frozenset(map(np.dtype, ("float32", "int32", "uint32", "int64", "uint64")))
# Keeps the padded runs of the OpenCL kernel within 32-bit indices.
MAX_LIST_LENGTH = 2**29


@dataclass(frozen=True)
class TopKKernel(Kernel):
    """Views are (outer, inner, list). The best comes first, a tie goes to the lower index, and NaN is the largest."""

    family = "top_k"
    outputs = ("values", "indices")
    takes_any_pitch = True

    input: View
    values: View
    indices: View
    """Int32."""
    largest: bool = True
    minimum: float | None = None
    """For the largest floats: any that is smaller or NaN is left out, and -1 and NaN fill the places left over."""


def lists_argument(view: View) -> tuple[View, tuple[int, ...]]:
    """C's `Lists`, and the same two arguments for OpenCL."""
    return view, view.strides[:3]


class CpuTopK(CpuVariant[TopKKernel]):
    method = "top_k"

    def emit(self, kernel: TopKKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        outer, inner, length = kernel.input.shape
        k, capacity = kernel.values.shape[2], round_up(length, device.lanes)
        arguments = {
            "input": lists_argument(with_adjacent_columns(kernel.input, planner)),
            "values": lists_argument(kernel.values),
            "indices": lists_argument(kernel.indices),
            "inner": inner,
            "length": length,
            "k": k,
            "capacity": capacity,
            "type": getattr(declared(), f"RANK_{kernel.input.dtype.name.upper()}"),
            "largest": kernel.largest,
            "has_minimum": kernel.minimum is not None,
            "minimum": kernel.minimum or 0.0,
        }
        pieces = device.split(outer * inner, 1, outer * inner * (100 + 8 * capacity / device.lanes + 40 * k))
        scratch = 4 * capacity * INT32.itemsize
        planner.add(CpuCommand(device.kernel("top_k"), "TopKArguments", arguments, pieces, scratch))


class ClTopK(FlatVariant[TopKKernel]):
    method = "top_k"
    fan_in = 8

    def emit(self, kernel: TopKKernel, planner: Planner[OpenClDevice]) -> None:
        view = with_adjacent_columns(kernel.input, planner)
        outer, inner, length = view.shape
        program = source("top_k.cl", TYPE=type_name(view.dtype), IS_FLOAT=view.dtype == FLOAT32, FAN_IN=self.fan_in)
        order = (int(bool(kernel.largest)), int(kernel.minimum is not None))
        runs, count, width = None, length, 1
        while runs is not kernel.indices:
            merges, kept = ceil_div(count, self.fan_in), min(width * self.fan_in, kernel.values.shape[2])
            is_last = merges == 1
            merged = kernel.indices if is_last else View.empty((outer, inner, merges * kept), INT32)
            arguments: list[Argument] = [*lists_argument(view), runs, *lists_argument(merged)]
            arguments += [kernel.values if is_last else None, kernel.values.strides]
            arguments += [(outer * inner, inner, length, count, width, kept, *order)]
            arguments += [np.float32(kernel.minimum or 0).view(np.int32)]
            items = outer * inner * (count if is_last else merges * self.fan_in) * width
            planner.add(Launch(program, "merge_runs", arguments, (items,), self.group))
            runs, count, width = merged, merges, kept


TopKKernel.variants += [CpuTopK(), ClTopK()]
