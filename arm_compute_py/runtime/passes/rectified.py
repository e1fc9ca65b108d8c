"""Marks the convolutions whose input comes from a ReLU, so that their cost model expects zeros."""

from dataclasses import replace

from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import Operation
from arm_compute_py.core.kernels.pool import PoolKernel
from arm_compute_py.core.view import Storage
from arm_compute_py.runtime.passes.dataflow import Dataflow


def mark_rectified(flow: Dataflow) -> None:
    rectified: set[Storage] = set()
    for index, kernel in flow.each(Kernel):
        if type(kernel) is ConvolutionKernel and kernel.input.storage in rectified:
            flow.replace(index, replace(kernel, is_rectified=True))
        if _leaves_zeros(kernel, rectified):
            rectified.add(kernel.writes[0].storage)


def _leaves_zeros(kernel: Kernel, rectified: set[Storage]) -> bool:
    match kernel:
        case ConvolutionKernel():
            return _is_relu(kernel.activation)
        case ElementwiseKernel():
            return _is_relu(kernel.expression.operation)
        case CopyKernel() | PoolKernel(kind="max"):
            return kernel.input.storage in rectified
    return False


def _is_relu(operation: Operation | None) -> bool:
    return operation is not None and operation.name == "clamp" and operation.alpha == 0
