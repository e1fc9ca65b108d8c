"""A short fused chain of elementwise operations, with any strides and broadcasting."""

from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT64
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel, Planner, map_views
from arm_compute_py.core.kernels.cl_chain import chain_launch
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import Expression, Operand
from arm_compute_py.core.kernels.strided import BYTES_PER_CYCLE, simplify, space_argument, split_space, strided_argument
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import FlatVariant, OpenClDevice
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window


@dataclass(frozen=True)
class ElementwiseKernel(Kernel):
    """Every view in the expression has the output's shape."""

    family = "elementwise"
    takes_any_pitch = True

    expression: Expression
    output: View

    @property
    def in_place(self) -> list[tuple[View, View]]:
        return [(view, self.output) for view in self.expression.inputs()]


def assignment(value: Operand, output: View) -> Kernel:
    """The kernel that writes a view or an expression, whose inputs broadcast to the output."""
    broadcast = map_views(value, lambda view: view.broadcast_to(output.shape))
    return CopyKernel(broadcast, output) if isinstance(broadcast, View) else ElementwiseKernel(broadcast, output)


def fits_one_kernel(expression: Expression) -> bool:
    limits = declared()
    return bool(
        expression.node_count() <= 4 * limits.MAX_CHAIN_STEPS
        and len(expression.steps()) <= limits.MAX_CHAIN_STEPS
        and len(expression.inputs()) <= limits.MAX_CHAIN_INPUTS
    )


def span_arguments(step: Expression, device: CpuDevice) -> dict[str, Any]:
    """The C function for an expression's last operation, and its parameters."""
    function = device.library.function(f"acl_{step.symbol}", "Span")
    return {"operation": function, "parameters": [step.operation.alpha, step.operation.beta]}


def _operand_indices(step: Expression, values: list[Operand]) -> list[int]:
    """The first stands in for those that the step lacks."""
    indices = [values.index(operand) for operand in step.operands]
    missing: int = declared().MAX_STEP_OPERANDS - len(indices)
    return indices + indices[:1] * missing


@dataclass(frozen=True)
class CpuElementwise(CpuVariant[ElementwiseKernel]):
    method = "elementwise"

    def emit(self, kernel: ElementwiseKernel, planner: Planner[CpuDevice]) -> None:
        device, block_bytes = planner.device, declared().CHAIN_BLOCK_BYTES
        inputs, steps = kernel.expression.inputs(), kernel.expression.steps()
        values: list[Operand] = [*inputs, *steps]
        output, *operands = simplify([kernel.output, *inputs])
        arguments = {
            "space": space_argument(output),
            "block_size": block_bytes // max(value.dtype.itemsize for value in values),
            "input_count": len(inputs),
            "step_count": len(steps),
            "inputs": [strided_argument(view) for view in operands],
            "output": strided_argument(output),
            "steps": [span_arguments(step, device) | {"operands": _operand_indices(step, values)} for step in steps],
        }
        is_flat = output.shape[:-1] == (1,)
        cycles = output.size * sum(value.dtype.itemsize for value in values) / BYTES_PER_CYCLE
        planner.add(
            CpuCommand(
                device.kernel("elementwise"),
                "ElementwiseArguments",
                arguments,
                split_space(output, cycles, device),
                scratch_bytes=len(values) * block_bytes,
                in_place=kernel.in_place,
                banding=Banding(operands[0], output, Window.covering(*output.shape), cycles) if is_flat else None,
            )
        )


@dataclass(frozen=True)
class ClElementwise(FlatVariant[ElementwiseKernel]):
    method = "elementwise"

    def emit(self, kernel: ElementwiseKernel, planner: Planner[OpenClDevice]) -> None:
        values: list[Operand] = [*kernel.expression.inputs(), *kernel.expression.steps()]
        if any(value.dtype == FLOAT64 for value in values) and "cl_khr_fp64" not in planner.device.extensions:
            raise Error(f"{planner.device.name} has no float64 arithmetic (cl_khr_fp64), expected another type")
        planner.add(chain_launch(kernel.expression, kernel.output, self.group, kernel.in_place))


ElementwiseKernel.variants += [CpuElementwise(), ClElementwise()]
