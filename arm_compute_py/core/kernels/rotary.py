"""Turns pairs of elements by angles, as a rotary embedding does."""

from dataclasses import dataclass

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import MULTIPLY, MULTIPLY_ADD, Operation
from arm_compute_py.core.kernels.strided import BYTES_PER_CYCLE, simplify, space_argument, split_space, strided_argument
from arm_compute_py.core.opencl import OpenClDevice, OpenClVariant
from arm_compute_py.core.view import View


@dataclass(frozen=True)
class RotaryKernel(Kernel):
    """The tables have the input's shape, but for a last axis of half the length. The output's columns are adjacent."""

    family = "rotary"
    takes_any_pitch = True

    input: View
    cosines: View
    sines: View
    output: View
    interleaved: bool
    """Otherwise a pair has a member in each half of the row."""


class CpuRotary(CpuVariant[RotaryKernel]):
    method = "rotary"

    def emit(self, kernel: RotaryKernel, planner: Planner[CpuDevice]) -> None:
        sources = (with_adjacent_columns(view, planner) for view in (kernel.input, kernel.cosines, kernel.sines))
        output, values, cosines, sines = simplify([kernel.output, *sources], keep_last_axis=True)
        views = {"input": values, "output": output, "cosines": cosines, "sines": sines}
        arguments = {"space": space_argument(cosines), "interleaved": kernel.interleaved}
        arguments |= {name: strided_argument(view) for name, view in views.items()}
        cycles = 3 * output.size * output.dtype.itemsize / BYTES_PER_CYCLE
        pieces = split_space(cosines, cycles, planner.device, whole_rows=True)
        planner.add(CpuCommand(planner.device.kernel("rotary"), "RotaryArguments", arguments, pieces))


class ClRotary(OpenClVariant[RotaryKernel]):
    """An elementwise chain for each member of the pair."""

    method = "rotary"

    def emit(self, kernel: RotaryKernel, planner: Planner[OpenClDevice]) -> None:
        cosines, sines, pairs = kernel.cosines, kernel.sines, kernel.cosines.shape[-1]
        members = [(0, None, 2), (1, None, 2)] if kernel.interleaved else [(0, pairs, 1), (pairs, None, 1)]
        first, second = (kernel.input.slice_axis(-1, *member) for member in members)
        turned = (
            Operation("subtract")(MULTIPLY(first, cosines), MULTIPLY(second, sines)),
            MULTIPLY_ADD(first, sines, MULTIPLY(second, cosines)),
        )
        for expression, member in zip(turned, members, strict=True):
            planner.run(assignment(expression, kernel.output.slice_axis(-1, *member)))


RotaryKernel.variants += [CpuRotary(), ClRotary()]
