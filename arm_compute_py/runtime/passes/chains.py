"""Joins elementwise kernels, so that a chain of them passes over memory once."""

from dataclasses import replace

from arm_compute_py.core.kernels.elementwise import ElementwiseKernel, fits_one_kernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.passes.dataflow import Dataflow


def fuse_chains(flow: Dataflow) -> None:
    for index, kernel in flow.each(ElementwiseKernel):
        pending = kernel.expression.inputs()
        while pending:
            if fused := _inline(flow, index, kernel, pending.pop()):
                kernel = fused
                pending = kernel.expression.inputs()


def _inline(flow: Dataflow, index: int, kernel: ElementwiseKernel, view: View) -> ElementwiseKernel | None:
    producer = flow.movable_producer(view, index)
    if producer is None or any(other.storage is view.storage and other != view for other in kernel.reads):
        return None
    earlier = flow.steps[producer].kernel
    if not (isinstance(earlier, ElementwiseKernel) and earlier.output.steps_like(view)):
        return None
    expression = kernel.expression.mapped(lambda other: earlier.expression if other == view else other)
    if not fits_one_kernel(expression):
        return None
    fused = replace(kernel, expression=expression)
    flow.remove(producer)
    flow.replace(index, fused)
    return fused
