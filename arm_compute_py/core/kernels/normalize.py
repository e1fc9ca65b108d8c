"""Kernels that rescale each row by a statistic of that row."""

from dataclasses import dataclass

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.strided import simplify, space_argument, split_space, strided_argument
from arm_compute_py.core.opencl import (
    Argument,
    OpenClDevice,
    OpenClVariant,
    source,
    team_launch,
    team_size,
)
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div


@dataclass(frozen=True)
class SoftmaxKernel(Kernel):
    """The softmax of `scale * input` along the last axis, which is adjacent in the output."""

    family = "softmax"
    takes_any_pitch = True

    input: View
    output: View
    scale: float
    logarithm: bool


@dataclass(frozen=True)
class CpuSoftmax(CpuVariant[SoftmaxKernel]):
    method = "softmax"

    def emit(self, kernel: SoftmaxKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        output, source = simplify([kernel.output, with_adjacent_columns(kernel.input, planner)], keep_last_axis=True)
        arguments = {
            "space": space_argument(output),
            "input": strided_argument(source),
            "output": strided_argument(output),
            "scale": kernel.scale,
            "logarithm": kernel.logarithm,
        }
        columns = output.shape[-1]
        cycles = output.size // columns * (60 + 12 * ceil_div(columns, device.lanes))
        pieces = split_space(output, cycles, device, whole_rows=True)
        planner.add(
            CpuCommand(device.kernel("softmax"), "SoftmaxArguments", arguments, pieces, in_place=[(source, output)])
        )


@dataclass(frozen=True)
class ClSoftmax(OpenClVariant[SoftmaxKernel]):
    method = "softmax"

    def emit(self, kernel: SoftmaxKernel, planner: Planner[OpenClDevice]) -> None:
        output, view = simplify([kernel.output, with_adjacent_columns(kernel.input, planner)], keep_last_axis=True)
        *shape, columns = output.shape
        rows, team = output.size // columns, team_size(planner.device, columns)
        arguments: list[Argument] = [rows, columns, tuple(shape), view, view.strides[:-1], output, output.strides[:-1]]
        arguments += [float(kernel.scale), kernel.logarithm]
        program = source("softmax.cl", RANK=len(shape), TEAM=team)
        planner.add(team_launch(program, "softmax", arguments, rows, team, in_place=[(view, output)]))


SoftmaxKernel.variants += [CpuSoftmax(), ClSoftmax()]
