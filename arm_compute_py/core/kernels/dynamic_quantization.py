"""Quantization to the range that a tensor turns out to have."""

from dataclasses import dataclass

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32, UINT8
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import ADD, Expression, Operand, Operation, cast, compare, select
from arm_compute_py.core.kernels.reduce import ReduceKernel
from arm_compute_py.core.opencl import OpenClDevice, OpenClVariant
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

DIVIDE = Operation("divide")
MIN_PART, MAX_PARTS = 2048, 64


@dataclass(frozen=True)
class DynamicQuantizationKernel(Kernel):
    """As `DynamicQuantizationLayer`, from a contiguous vector to another. The scale and the zero point are scalars."""

    family = "dynamic_quantization"
    outputs = ("output", "scale", "zero_point")

    input: View
    output: View
    scale: View
    zero_point: View

    def parts(self, most: int) -> tuple[int, int]:
        """How many parts have their extremes found apart, and the length of all but the last."""
        length = round_up(max(ceil_div(self.input.size, most), MIN_PART), 64)
        return ceil_div(self.input.size, length), length


class CpuDynamicQuantization(CpuVariant[DynamicQuantizationKernel]):
    method = "dynamic_quantization"

    def emit(self, kernel: DynamicQuantizationKernel, planner: Planner[CpuDevice]) -> None:
        device, (parts, length) = planner.device, kernel.parts(MAX_PARTS)
        arguments = {
            "input": kernel.input,
            "extremes": View.empty((parts, 2)),
            "output": kernel.output,
            "scale": kernel.scale,
            "zero_point": kernel.zero_point,
            "count": kernel.input.size,
            "part_length": length,
        }
        pieces = device.split(parts, 1, 4 * kernel.input.size / device.lanes)
        for name in ("find_extremes", "quantize_to_extremes"):
            planner.add(CpuCommand(device.kernel(name), "DynamicQuantizationArguments", arguments, pieces))


class ClDynamicQuantization(OpenClVariant[DynamicQuantizationKernel]):
    method = "dynamic_quantization"

    def emit(self, kernel: DynamicQuantizationKernel, planner: Planner[OpenClDevice]) -> None:
        zero = View.filled(0.0)
        lowest = Operation("minimum")(_extreme("min", kernel, planner), zero)
        highest = Operation("maximum")(_extreme("max", kernel, planner), zero)
        step = DIVIDE(Operation("subtract")(highest, lowest), View.filled(255.0))
        planner.run(assignment(select(compare("equal", step, zero), View.filled(1.0), step), kernel.scale))
        planner.run(assignment(_as_byte(DIVIDE(Operation("negate")(lowest), kernel.scale)), kernel.zero_point))
        steps = ADD(Operation("round")(DIVIDE(kernel.input, kernel.scale)), cast(kernel.zero_point, FLOAT32))
        planner.run(assignment(_as_byte(steps), kernel.output))


def _extreme(kind: str, kernel: DynamicQuantizationKernel, planner: Planner[OpenClDevice]) -> View:
    x, (parts, length) = kernel.input, kernel.parts(MIN_PART)
    partials, result = View.empty((parts,)), View.empty(())
    planner.run(ReduceKernel(kind, x[: (parts - 1) * length].split_axis(0, (parts - 1, length)), partials[:-1]))
    planner.run(ReduceKernel(kind, x[(parts - 1) * length :], partials[-1]))
    planner.run(ReduceKernel(kind, partials, result))
    return result


def _as_byte(steps: Operand) -> Expression:
    return Expression(Operation("quantize_uint8", 1.0), (steps,), UINT8)


DynamicQuantizationKernel.variants += [CpuDynamicQuantization(), ClDynamicQuantization()]
