"""Reductions and running sums along the last axis of a float32 or int32 view."""

from dataclasses import dataclass, replace
from typing import Any

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.strided import (
    BYTES_PER_CYCLE,
    simplify,
    space_argument,
    strided_argument,
    without_unit_rows,
)
from arm_compute_py.core.opencl import (
    Argument,
    FlatVariant,
    Launch,
    OpenClDevice,
    OpenClVariant,
    source,
    team_launch,
    team_size,
)
from arm_compute_py.core.view import View

# In the order of the kernels' own enumerations.
REDUCE_KINDS = ("sum", "sum_square", "product", "min", "max", "arg_min", "arg_max")
# To start on one output whose inputs are adjacent, and to gather its lanes at the end.
RUN_CYCLES = 20


@dataclass(frozen=True)
class ReduceKernel(Kernel):
    """The input has one more axis than the output, which is not empty. A NaN is both the least and the greatest."""

    family = "reduce"
    takes_any_pitch = True

    kind: str
    input: View
    output: View
    """For "arg_min" and "arg_max", the int32 place of the first."""
    divisor: int = 1
    centre: View | None = None
    """Of the output's shape. "sum_square" subtracts it from floats first."""

    def walk(self) -> list[View]:
        """The first element of each run, the output and any centre, with as few axes as can be."""
        return simplify([_first_of_each(self.input), self.output, *filter(None, [self.centre])])


@dataclass(frozen=True)
class ScanKernel(Kernel):
    """Each output is the sum of the inputs up to and including its own."""

    family = "scan"
    takes_any_pitch = True

    input: View
    output: View

    def walk(self) -> list[View]:
        return simplify([_first_of_each(self.input), _first_of_each(self.output)])


def _first_of_each(view: View) -> View:
    return view.move_axis(-1, 0)[0]


def _pieces(first: View, length: int, device: CpuDevice, *, by_lanes: bool) -> list[Any]:
    cycles = first.size * (4 * length / BYTES_PER_CYCLE + (0 if by_lanes else RUN_CYCLES))
    columns = first.shape[-1]
    return device.split(first.size // columns, columns, cycles, column_step=4 * device.lanes if by_lanes else 1)


class CpuReduce(CpuVariant[ReduceKernel]):
    method = "reduce"

    def emit(self, kernel: ReduceKernel, planner: Planner[CpuDevice]) -> None:
        first, output, *centre = kernel.walk()
        length, step = kernel.input.shape[-1], 1 if kernel.input.has_adjacent_columns else kernel.input.strides[-1]
        if step != 1 and not all(view.has_adjacent_columns for view in (first, output, *centre)):
            self._emit_rearranged(kernel, planner)
            return
        arguments = {
            "space": space_argument(output),
            "input": strided_argument(first),
            "output": strided_argument(output),
            "centre": strided_argument(centre[0]) if centre else (),
            "length": length,
            "step": step,
            "divisor": kernel.divisor,
            "kind": REDUCE_KINDS.index(kernel.kind),
            "is_integer": kernel.input.dtype == INT32,
        }
        pieces = _pieces(first, length, planner.device, by_lanes=step != 1)
        planner.add(CpuCommand(planner.device.kernel("reduce"), "ReduceArguments", arguments, pieces))

    def _emit_rearranged(self, kernel: ReduceKernel, planner: Planner[CpuDevice]) -> None:
        """Copies the small operands to the input's order where that gives adjacent lanes, and otherwise the input."""
        first = _first_of_each(kernel.input)
        if not kernel.walk()[0].has_adjacent_columns or kernel.output.size == 1:
            self.emit(replace(kernel, input=planner.contiguous(kernel.input)), planner)
            return
        output, centre = (View.empty(first.shape, view.dtype, first.order) for view in (kernel.output, kernel.input))
        if kernel.centre:
            planner.run(CopyKernel(kernel.centre, centre))
        self.emit(replace(kernel, output=output, centre=centre if kernel.centre else None), planner)
        planner.run(CopyKernel(output, kernel.output))


class CpuScan(CpuVariant[ScanKernel]):
    method = "scan"

    def emit(self, kernel: ScanKernel, planner: Planner[CpuDevice]) -> None:
        first, output = kernel.walk()
        arguments = {
            "space": space_argument(output),
            "input": strided_argument(first),
            "output": strided_argument(output),
            "length": kernel.input.shape[-1],
            "input_step": kernel.input.strides[-1],
            "output_step": kernel.output.strides[-1],
            "is_integer": kernel.input.dtype == INT32,
        }
        pieces = _pieces(first, 4 * kernel.input.shape[-1], planner.device, by_lanes=first.has_adjacent_columns)
        planner.add(CpuCommand(planner.device.kernel("scan"), "ScanArguments", arguments, pieces))


class ClReduce(OpenClVariant[ReduceKernel]):
    method = "reduce"

    def emit(self, kernel: ReduceKernel, planner: Planner[OpenClDevice]) -> None:
        first, output, *centre = without_unit_rows(kernel.walk())
        length, step = kernel.input.shape[-1], kernel.input.strides[-1]
        # Where the outputs are the adjacent ones, and many, an item for each reads memory best.
        team = 1 if step != 1 and output.size >= length else team_size(planner.device, length)
        arguments: list[Argument] = [
            output.size,
            output.shape,
            length,
            step,
            REDUCE_KINDS.index(kernel.kind),
            kernel.divisor,
        ]
        arguments += [first, first.strides, output, output.strides]
        arguments += [centre[0], centre[0].strides] if centre else [None, output.strides]
        program = source("reduce.cl", RANK=output.rank, TEAM=team, IS_INTEGER=kernel.input.dtype == INT32)
        planner.add(team_launch(program, "reduce", arguments, output.size, team))


class ClScan(FlatVariant[ScanKernel]):
    method = "scan"

    def emit(self, kernel: ScanKernel, planner: Planner[OpenClDevice]) -> None:
        first, output = without_unit_rows(kernel.walk())
        arguments: list[Argument] = [output.size, output.shape, kernel.input.shape[-1]]
        arguments += [first, first.strides, kernel.input.strides[-1], output, output.strides, kernel.output.strides[-1]]
        program = source("reduce.cl", RANK=output.rank, TEAM=1, IS_INTEGER=kernel.input.dtype == INT32)
        planner.add(Launch(program, "scan", arguments, (output.size,), self.group))


ReduceKernel.variants += [CpuReduce(), ClReduce()]
ScanKernel.variants += [CpuScan(), ClScan()]
