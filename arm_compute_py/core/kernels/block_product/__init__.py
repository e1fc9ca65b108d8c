"""Matrix products whose weights stay narrow in memory, and their table of variants."""

from arm_compute_py.core.kernels.block_product.cl_strips import ClSlicedStrips, ClStrips
from arm_compute_py.core.kernels.block_product.cpu_strips import CpuHalfStrips, CpuStrips
from arm_compute_py.core.kernels.block_product.decoding import ClDecoding, CpuDecoding
from arm_compute_py.core.kernels.block_product.kernel import BlockProductKernel

__all__ = ["BlockProductKernel"]

BlockProductKernel.variants += [
    CpuStrips(),
    CpuHalfStrips("bfloat16"),
    CpuHalfStrips("float16"),
    CpuDecoding(),
    ClStrips(),
    ClSlicedStrips(),
    ClDecoding(),
]
