"""The one convolution, which is also every matrix product, and its table of variants. `cl_variants` adds OpenCL's."""

from arm_compute_py.core.kernels.convolution.composed import COMPOSED_VARIANTS
from arm_compute_py.core.kernels.convolution.cpu_depthwise import CpuDepthwise, CpuTiledDepthwise
from arm_compute_py.core.kernels.convolution.cpu_gemm import CpuFoldedGemm, CpuGemm
from arm_compute_py.core.kernels.convolution.cpu_half import CpuFoldedHalfGemm, CpuHalfGemm
from arm_compute_py.core.kernels.convolution.cpu_integer import CPU_INTEGER_VARIANTS
from arm_compute_py.core.kernels.convolution.cpu_paired import CpuPairedGemm
from arm_compute_py.core.kernels.convolution.cpu_sparse import CpuSparseHalfGemm, CpuSparseIntegerGemm
from arm_compute_py.core.kernels.convolution.cpu_winograd import CpuWinograd
from arm_compute_py.core.kernels.convolution.integer import IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel

__all__ = ["ConvolutionKernel", "IntegerConvolutionKernel"]

IntegerConvolutionKernel.variants += [*CPU_INTEGER_VARIANTS, CpuSparseIntegerGemm("int8")]

ConvolutionKernel.variants += [
    *COMPOSED_VARIANTS,
    CpuGemm(),
    CpuFoldedGemm(),
    CpuPairedGemm(),
    CpuHalfGemm("bfloat16"),
    CpuHalfGemm("float16"),
    CpuFoldedHalfGemm("bfloat16"),
    CpuFoldedHalfGemm("float16"),
    CpuSparseHalfGemm("bfloat16"),
    CpuWinograd(tile=2),
    CpuWinograd(tile=3),
    CpuWinograd(tile=4),
    CpuDepthwise(),
    CpuTiledDepthwise(),
]
