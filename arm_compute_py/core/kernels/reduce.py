"""Reductions and running sums along the last axis of a float32 or int32 view."""

from collections.abc import Mapping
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
    LARGE_SIZE,
    MAX_TEAM,
    Argument,
    FlatVariant,
    Launch,
    OpenClDevice,
    OpenClVariant,
    large_teams,
    source,
    team_launch,
    team_size,
)
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

# In the order of the kernels' own enumerations.
REDUCE_KINDS = ("sum", "sum_square", "product", "min", "max", "arg_min", "arg_max")
# To start on one output whose inputs are adjacent, and to gather its lanes at the end.
RUN_CYCLES = 20
# On OpenCL: the loads that an item has under way, the items that read memory together, and enough items to occupy
# a compute unit.
IN_FLIGHT = 8
NEIGHBOURS = 32
BUSY_ITEMS_PER_UNIT = 2048
# The loads of an item for each part of a long sum, and the team for a long row.
PART_STEPS = 32
ROW_TEAM = 128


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
        device, length, step = planner.device, kernel.input.shape[-1], kernel.input.strides[-1]
        busy_items = BUSY_ITEMS_PER_UNIT * device.compute_units
        # Where the outputs are the adjacent ones, neighbouring items read memory best if they take those.
        is_large = kernel.input.size >= LARGE_SIZE
        interleaved = is_large and step != 1 and kernel.output.size >= NEIGHBOURS
        largest_team = MAX_TEAM // NEIGHBOURS if interleaved else MAX_TEAM
        part = largest_team * PART_STEPS
        if length >= 4 * part and kernel.output.size * largest_team < busy_items and not kernel.kind.startswith("arg"):
            _reduce_in_parts(kernel, part, planner)
            return
        first, output, *centre = without_unit_rows(kernel.walk())
        useful, needed = ceil_div(length, IN_FLIGHT), ceil_div(busy_items, output.size)
        if interleaved:
            team, teams = _interleaved_teams(device, min(useful, needed))
        elif is_large:
            team, teams = large_teams(device, min(useful, max(needed, ROW_TEAM)))
        else:
            team, teams = 1 if step != 1 and output.size >= length else team_size(device, length), 1
        kind = REDUCE_KINDS.index(kernel.kind)
        arguments: list[Argument] = [output.size, output.shape, length, step, kind, kernel.divisor]
        arguments += [first, first.strides, output, output.strides]
        arguments += [centre[0], centre[0].strides] if centre else [None, output.strides]
        fixed = {"KIND": kind, "TEAMS": teams, "INTERLEAVED": interleaved and team > 1} if is_large else {}
        program = _program(kernel, output.rank, team, fixed)
        planner.add(team_launch(program, "reduce", arguments, output.size, team, teams=teams))


def _interleaved_teams(device: OpenClDevice, wanted: int) -> tuple[int, int]:
    items, _ = large_teams(device, wanted * NEIGHBOURS)
    return (items // NEIGHBOURS, NEIGHBOURS) if items > NEIGHBOURS else (1, 1)


def _reduce_in_parts(kernel: ReduceKernel, part: int, planner: Planner[OpenClDevice]) -> None:
    """For outputs that are too few to occupy the device."""
    whole, rest = divmod(kernel.input.shape[-1], part)
    parts = View.empty((*kernel.output.shape, whole + (rest > 0)), kernel.input.dtype, kernel.input.order)
    for begin, end, length in ((0, whole, part), (whole, whole + (rest > 0), rest)):
        output, start = parts.slice_axis(-1, begin, end), begin * part
        runs = kernel.input.slice_axis(-1, start, start + (end - begin) * length).split_axis(-1, (end - begin, length))
        centre = kernel.centre and kernel.centre.insert_axis(-1).broadcast_to(output.shape)
        planner.run(ReduceKernel(kernel.kind, runs, output, centre=centre))
    planner.run(ReduceKernel(kernel.kind.removesuffix("_square"), parts, kernel.output, kernel.divisor))


def _program(kernel: ReduceKernel | ScanKernel, rank: int, team: int, fixed: Mapping[str, int]) -> str:
    macros: dict[str, int | str] = {"KIND": "kind", "TEAMS": 1, "INTERLEAVED": False, **fixed}
    in_flight = IN_FLIGHT if kernel.input.size >= LARGE_SIZE else 1
    is_integer = kernel.input.dtype == INT32
    return source("reduce.cl", RANK=rank, TEAM=team, IN_FLIGHT=in_flight, IS_INTEGER=is_integer, **macros)


class ClScan(FlatVariant[ScanKernel]):
    method = "scan"

    def emit(self, kernel: ScanKernel, planner: Planner[OpenClDevice]) -> None:
        first, output = without_unit_rows(kernel.walk())
        length, step = kernel.input.shape[-1], kernel.input.strides[-1]
        arguments: list[Argument] = [output.size, output.shape, length]
        arguments += [first, first.strides, step, output, output.strides, kernel.output.strides[-1]]
        team = ROW_TEAM if length >= IN_FLIGHT * ROW_TEAM else NEIGHBOURS
        fits = planner.device.fits((team,), 4 * (IN_FLIGHT + 3) * team)
        if fits and kernel.input.size >= LARGE_SIZE and abs(step) == 1 and length >= team:
            planner.add(team_launch(_program(kernel, output.rank, team, {}), "scan", arguments, output.size, team))
        else:
            planner.add(Launch(_program(kernel, output.rank, 1, {}), "scan", arguments, (output.size,), self.group))


ReduceKernel.variants += [CpuReduce(), ClReduce()]
ScanKernel.variants += [CpuScan(), ClScan()]
