"""Joins depthwise convolutions to the pointwise ones after them, where one kernel is estimated to be faster."""

from collections.abc import Iterator

from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, cl_costs
from arm_compute_py.core.kernels.convolution.separable import SeparableKernel
from arm_compute_py.core.opencl import OpenClDevice
from arm_compute_py.runtime.passes.dataflow import Dataflow


def fuse_separable(flow: Dataflow, device: OpenClDevice) -> None:
    """One kernel is seldom quicker on the device. But a run takes as long as the slower of the device and the host."""

    def busy(kernel: Kernel) -> float:
        estimate = min(variant.cost(kernel, device) for variant in kernel.able_variants(device))
        return max(estimate, cl_costs.LAUNCH) - cl_costs.HIDDEN_LAUNCH

    pairs = [
        (busy(joined) - busy(flow.steps[first].kernel) - busy(flow.steps[second].kernel), first, second, joined)
        for first, second, joined in separable_pairs(flow)
    ]
    if not pairs:
        return
    on_device = sum(busy(kernel) for _, kernel in flow.each(ConvolutionKernel))
    for extra, first, second, joined in sorted(pairs, key=lambda pair: pair[:2]):
        on_host = len(flow.steps) * cl_costs.ENQUEUING
        if extra < 0 or on_device + extra < on_host:
            on_device += extra
            flow.remove(first)
            flow.replace(second, joined)


def separable_pairs(flow: Dataflow) -> Iterator[tuple[int, int, SeparableKernel]]:
    """The indices of both steps, and the kernel that could stand for them."""
    for second, pointwise in flow.each(ConvolutionKernel):
        if (
            type(pointwise) is not ConvolutionKernel
            or (first := flow.movable_producer(pointwise.input, second)) is None
        ):
            continue
        depthwise = flow.steps[first].kernel
        is_read_once = sum(view.storage is pointwise.input.storage for view in pointwise.reads) == 1
        if (
            type(depthwise) is ConvolutionKernel
            and is_read_once
            and (joined := SeparableKernel.joining(depthwise, pointwise))
        ):
            yield first, second, joined
