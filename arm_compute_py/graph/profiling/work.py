"""What a kernel has to do, whichever way it is done."""

import math
from collections.abc import Sequence

from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.attention import AttentionKernel
from arm_compute_py.core.kernels.block_product import BlockProductKernel
from arm_compute_py.core.kernels.block_product.kernel import INTEGER_FORMATS
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.kernels.gather import GatherKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.context import Context

FLOAT_PRECISIONS = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32", "float64": "fp64"}


def operations(kernel: Kernel) -> int:
    """Two for each term of a direct product. Other kernels are taken to be bound by memory."""
    if isinstance(kernel, ConvolutionKernel):
        return 2 * (kernel.output.size * kernel.taps + kernel.pixels * kernel.filter_taps) * kernel.depth
    if isinstance(kernel, BlockProductKernel):
        return 2 * kernel.output.size * kernel.depth
    if isinstance(kernel, AttentionKernel):
        return 2 * (kernel.queries.size + kernel.output.size) * kernel.keys.shape[-2]
    return 0


def traffic(kernels: Sequence[Kernel]) -> int:
    """The bytes of their operands and results, without those that only pass from one to another."""
    written = {view.storage for kernel in kernels for view in kernel.writes}
    passed_on = written & {view.storage for kernel in kernels for view in kernel.reads}
    total = 0
    for kernel in kernels:
        for view in (view for view in [*kernel.reads, *kernel.writes] if view.storage not in passed_on):
            is_table = isinstance(kernel, GatherKernel) and view is kernel.table  # only what is picked is read
            total += _distinct_bytes(kernel.writes[0] if is_table else view)
    return total


def precision(kernel: Kernel, context: Context) -> str:
    """Of its arithmetic."""
    if isinstance(kernel, IntegerConvolutionKernel):
        return "int8"
    asked = kernel.precision if isinstance(kernel, ConvolutionKernel | BlockProductKernel) else None
    if asked and "half" in context.choose_variant(kernel).method:
        return asked
    if isinstance(kernel, BlockProductKernel):
        return "int8" if kernel.format in INTEGER_FORMATS else "fp32"
    if isinstance(kernel, ConvolutionKernel):
        return "fp32"  # whatever its tensors are stored as
    dtype = max(kernel.reads or kernel.writes, key=_distinct_bytes).dtype
    return "int8" if dtype.name == "uint8" else FLOAT_PRECISIONS.get(dtype.name, dtype.name)


def _distinct_bytes(view: View) -> int:
    elements = math.prod(extent for extent, stride in zip(view.shape, view.strides, strict=True) if stride)
    return min(elements * view.dtype.itemsize, view.storage.nbytes)
