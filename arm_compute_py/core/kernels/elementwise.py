"""A short fused chain of elementwise operations, with any strides and broadcasting."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT64, INT8, UINT8
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.cl_chain import chain_launch
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import Expression, Operand
from arm_compute_py.core.kernels.strided import BYTES_PER_CYCLE, simplify, space_argument, split_space, strided_argument
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import FlatVariant, OpenClDevice
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window

# A chain with fewer steps, or over fewer elements, does not repay a table.
MIN_TABLE_STEPS = 3
MIN_TABLE_ELEMENTS = 1024
# Roughly, of the operations whose arithmetic takes longer than their loads and stores.
VECTOR_CYCLES = dict.fromkeys(["sin", "cos", "erf", "gelu", "gelu_tanh", "mish", "soft_relu"], 20) | {"power": 50}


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
    if isinstance(value, View):
        return CopyKernel(value.broadcast_to(output.shape), output)
    return ElementwiseKernel(value.mapped(lambda view: view.broadcast_to(output.shape)), output)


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


class CpuElementwise(CpuVariant[ElementwiseKernel]):
    method = "elementwise"

    def emit(self, kernel: ElementwiseKernel, planner: Planner[CpuDevice]) -> None:
        device, block_bytes = planner.device, declared().CHAIN_BLOCK_BYTES
        inputs, steps = kernel.expression.inputs(), kernel.expression.steps()
        values: list[Operand] = [*inputs, *steps]
        output, *operands = simplify([kernel.output, *inputs])
        is_one_run = output.size == output.shape[-1] and all(view.strides[-1] == 1 for view in (output, *operands))
        needs_scratch = len(steps) > 1 or not is_one_run
        arguments = {
            "space": space_argument(output),
            "block_size": block_bytes // max(value.dtype.itemsize for value in values)
            if needs_scratch
            else output.size,
            "input_count": len(inputs),
            "step_count": len(steps),
            "inputs": [strided_argument(view) for view in operands],
            "output": strided_argument(output),
            "steps": [span_arguments(step, device) | {"operands": _operand_indices(step, values)} for step in steps],
        }
        cycles = output.size * sum(value.dtype.itemsize for value in values) / BYTES_PER_CYCLE
        cycles += output.size * sum(VECTOR_CYCLES.get(step.operation.name, 0) for step in steps) / device.lanes
        planner.add(
            CpuCommand(
                device.kernel("elementwise"),
                "ElementwiseArguments",
                arguments,
                split_space(output, cycles, device),
                scratch_bytes=len(values) * block_bytes,
                in_place=kernel.in_place,
                banding=_banding(operands[0], output, cycles),
            )
        )


class CpuByteTable(CpuVariant[ElementwiseKernel]):
    """A chain from one tensor of bytes to another runs once, on all 256, and is then looked up."""

    method = "byte_table"

    def accepts(self, kernel: ElementwiseKernel, device: CpuDevice) -> bool:
        if kernel.output.dtype not in (UINT8, INT8) or len(varying := _varying_inputs(kernel)) != 1:
            return False
        is_bytes = varying[0].dtype in (UINT8, INT8) and not varying[0].is_constant
        return is_bytes and all(view.has_adjacent_columns for view in simplify([kernel.output, *varying]))

    def cost(self, kernel: ElementwiseKernel, device: CpuDevice) -> float:
        """Next to the chain's, which is zero."""
        is_long = len(kernel.expression.steps()) >= MIN_TABLE_STEPS and kernel.output.size >= MIN_TABLE_ELEMENTS
        return -1 if is_long else 1

    def emit(self, kernel: ElementwiseKernel, planner: Planner[CpuDevice]) -> None:
        [varying] = _varying_inputs(kernel)

        def write(planner: Planner[Any], every_byte: View, table: View) -> None:
            chain = kernel.expression.mapped(lambda view: every_byte if view == varying else view.restride((), ()))
            planner.run(assignment(chain, table))

        every_byte = View.adopting(np.arange(256).astype(varying.dtype))
        output, source = simplify([kernel.output, varying])
        arguments = {
            "space": space_argument(output),
            "input": strided_argument(source),
            "output": strided_argument(output),
            "table": planner.prepare("table", every_byte, every_byte.shape, write, output.dtype),
        }
        cycles = 4 * output.size / BYTES_PER_CYCLE
        planner.add(
            CpuCommand(
                planner.device.kernel("byte_table"),
                "ByteTableArguments",
                arguments,
                split_space(output, cycles, planner.device),
                in_place=kernel.in_place,
                banding=_banding(source, output, cycles),
            )
        )


def _varying_inputs(kernel: ElementwiseKernel) -> list[View]:
    """All but the constants that are one number."""
    return [view for view in kernel.expression.inputs() if not view.is_constant or any(view.strides)]


def _banding(source: View, output: View, cycles: float) -> Banding | None:
    return Banding(source, output, Window.covering(*output.shape), cycles) if output.shape[:-1] == (1,) else None


class ClElementwise(FlatVariant[ElementwiseKernel]):
    method = "elementwise"

    def emit(self, kernel: ElementwiseKernel, planner: Planner[OpenClDevice]) -> None:
        values: list[Operand] = [*kernel.expression.inputs(), *kernel.expression.steps()]
        if any(value.dtype == FLOAT64 for value in values) and "cl_khr_fp64" not in planner.device.extensions:
            raise Error(f"{planner.device.name} has no float64 arithmetic (cl_khr_fp64), expected another type")
        planner.add(chain_launch(kernel.expression, kernel.output, self.group, kernel.in_place))


ElementwiseKernel.variants += [CpuElementwise(), CpuByteTable(), ClElementwise()]
