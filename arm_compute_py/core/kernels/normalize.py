"""Kernels that rescale each row by a statistic of that row. Rows are the last axis, which is adjacent in the output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.strided import simplify, space_argument, split_space, strided_argument
from arm_compute_py.core.opencl import (
    LARGE_SIZE,
    MAX_TEAM,
    Argument,
    OpenClDevice,
    OpenClVariant,
    is_aligned,
    large_teams,
    source,
    team_launch,
    team_size,
)
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

# Of a row, in the registers of one OpenCL item.
HELD_QUADS = 4


@dataclass(frozen=True)
class SoftmaxKernel(Kernel):
    """The softmax of `scale * input`."""

    family = "softmax"
    takes_any_pitch = True

    input: View
    output: View
    scale: float
    logarithm: bool
    masks: bool = False
    """A row that is all -infinity gives zeros, not NaN. Only OpenCL's attention needs that."""


@dataclass(frozen=True)
class NormalizeKernel(Kernel):
    """(input - mean) / sqrt(max(variance * factor + epsilon, floor)) * scale + shift"""

    family = "normalize"
    takes_any_pitch = True

    input: View
    output: View
    scale: View
    shift: View
    """Both have the input's shape. Along a row their elements are adjacent, or all the same one."""
    centres: bool = True
    """Otherwise the mean is taken to be zero."""
    factor: float = 1.0
    epsilon: float = 0.0
    floor: float = 0.0


def _rows(kernel: SoftmaxKernel | NormalizeKernel, planner: Planner[Any], *others: View) -> list[View]:
    """The output, the input and any others, with as few axes as can be."""
    return simplify([kernel.output, with_adjacent_columns(kernel.input, planner), *others], keep_last_axis=True)


def _add_cpu_rows(
    planner: Planner[CpuDevice], name: str, output: View, values: View, vector_cycles: int, others: Mapping[str, object]
) -> None:
    device, columns = planner.device, output.shape[-1]
    arguments = {
        "space": space_argument(output),
        "input": strided_argument(values),
        "output": strided_argument(output),
        **others,
    }
    cycles = output.size // columns * (60 + vector_cycles * ceil_div(columns, device.lanes))
    pieces = split_space(output, cycles, device, whole_rows=True)
    planner.add(
        CpuCommand(device.kernel(name), f"{name.title()}Arguments", arguments, pieces, in_place=[(values, output)])
    )


def _add_cl_rows(planner: Planner[OpenClDevice], name: str, views: Sequence[View], others: Sequence[Argument]) -> None:
    """The views are those of `_rows`."""
    output, values, *_ = views
    *shape, columns = output.shape
    rows, is_large = output.size // columns, output.size >= LARGE_SIZE
    quads = 1 if not is_large else HELD_QUADS if columns <= 4 * HELD_QUADS * MAX_TEAM else 2 * HELD_QUADS
    shares = ceil_div(columns, 4 * quads)
    team, teams = large_teams(planner.device, shares) if is_large else (team_size(planner.device, columns), 1)
    program = source(
        "normalize.cl",
        RANK=len(shape),
        TEAM=team,
        TEAMS=teams,
        QUADS=quads,
        HOLDS=is_large and shares <= team,
        ALIGNED=is_large and all(is_aligned(view, 4) for view in views if view is output or view.strides[-1]),
    )
    arguments = [rows, columns, tuple(shape), values, values.strides[:-1], output, output.strides[:-1], *others]
    planner.add(team_launch(program, name, arguments, rows, team, [(values, output)], teams))


class CpuSoftmax(CpuVariant[SoftmaxKernel]):
    method = "softmax"

    def accepts(self, kernel: SoftmaxKernel, device: CpuDevice) -> bool:
        return not kernel.masks

    def emit(self, kernel: SoftmaxKernel, planner: Planner[CpuDevice]) -> None:
        output, values = _rows(kernel, planner)
        _add_cpu_rows(planner, "softmax", output, values, 12, {"scale": kernel.scale, "logarithm": kernel.logarithm})


class ClSoftmax(OpenClVariant[SoftmaxKernel]):
    method = "softmax"

    def emit(self, kernel: SoftmaxKernel, planner: Planner[OpenClDevice]) -> None:
        _add_cl_rows(planner, "softmax", _rows(kernel, planner), [float(kernel.scale), kernel.logarithm, kernel.masks])


class CpuNormalize(CpuVariant[NormalizeKernel]):
    method = "normalize"

    def emit(self, kernel: NormalizeKernel, planner: Planner[CpuDevice]) -> None:
        output, values, scale, shift = _rows(kernel, planner, kernel.scale, kernel.shift)
        arguments = {
            "scale": strided_argument(scale),
            "shift": strided_argument(shift),
            "factor": kernel.factor,
            "epsilon": kernel.epsilon,
            "floor": kernel.floor,
            "centres": kernel.centres,
        }
        _add_cpu_rows(planner, "normalize", output, values, 6, arguments)


class ClNormalize(OpenClVariant[NormalizeKernel]):
    method = "normalize"

    def emit(self, kernel: NormalizeKernel, planner: Planner[OpenClDevice]) -> None:
        views = _rows(kernel, planner, kernel.scale, kernel.shift)
        arguments: list[Argument] = []
        for view in views[2:]:
            arguments += [view, view.strides[:-1], view.strides[-1]]
        arguments += [float(kernel.factor), float(kernel.epsilon), float(kernel.floor), kernel.centres]
        _add_cl_rows(planner, "normalize_rows", views, arguments)


SoftmaxKernel.variants += [CpuSoftmax(), ClSoftmax()]
NormalizeKernel.variants += [CpuNormalize(), ClNormalize()]
