"""The product of complex numbers, which the elementwise kernels take as pairs of floats in 64 bits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.kernel import Kernel, Planner, Variant
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import Operation
from arm_compute_py.core.opencl import is_aligned
from arm_compute_py.core.view import View


@dataclass(frozen=True)
class ComplexProductKernel(Kernel):
    """The last axis of each view is (real, imaginary), and the others broadcast to the output's.

    The passes see floats, so that they can place them like any others.
    """

    family = "complex_product"

    a: View
    b: View
    output: View


class CpuComplexProduct(Variant[ComplexProductKernel, Any]):
    target = "cpu"
    method = "pairs"

    def emit(self, kernel: ComplexProductKernel, planner: Planner[Any]) -> None:
        a, b, output = (
            view if is_aligned(view, 2) else View.empty(view.shape) for view in (kernel.a, kernel.b, kernel.output)
        )
        for given, aligned in ((kernel.a, a), (kernel.b, b)):
            if aligned is not given:
                planner.run(CopyKernel(given, aligned))
        factors = [_as_pairs(view.broadcast_to(output.shape)) for view in (a, b)]
        planner.run(ElementwiseKernel(Operation("complex_multiply")(*factors), _as_pairs(output)))
        if output is not kernel.output:
            planner.run(CopyKernel(output, kernel.output))


class ClComplexProduct(CpuComplexProduct):
    target = "opencl"


ComplexProductKernel.variants += [CpuComplexProduct(), ClComplexProduct()]


def _as_pairs(view: View) -> View:
    strides = tuple(stride // 2 for stride in view.strides[:-1])
    return View(view.storage, np.dtype("uint64"), view.shape[:-1], strides, view.offset // 2)
