"""The one convolution, which is also every matrix product, and its table of variants."""

from arm_compute_py.core.kernels.convolution.cl_depthwise import ClDepthwise, ClLocalDepthwise, ClTiledDepthwise
from arm_compute_py.core.kernels.convolution.cl_half import ClHalfGemm
from arm_compute_py.core.kernels.convolution.cl_integer import ClIntegerDepthwise, ClIntegerGemm
from arm_compute_py.core.kernels.convolution.cl_local_gemm import ClLocalGemm, ClMatrixVector
from arm_compute_py.core.kernels.convolution.cl_register_gemm import ClRegisterGemm, ClTextureGemm
from arm_compute_py.core.kernels.convolution.cl_winograd import ClWinograd
from arm_compute_py.core.kernels.convolution.composed import COMPOSED_VARIANTS
from arm_compute_py.core.kernels.convolution.cpu_depthwise import CpuDepthwise, CpuTiledDepthwise
from arm_compute_py.core.kernels.convolution.cpu_gemm import CpuFoldedGemm, CpuGemm
from arm_compute_py.core.kernels.convolution.cpu_half import CpuHalfGemm
from arm_compute_py.core.kernels.convolution.cpu_integer import CPU_INTEGER_VARIANTS
from arm_compute_py.core.kernels.convolution.cpu_winograd import CpuWinograd
from arm_compute_py.core.kernels.convolution.integer import IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel

__all__ = ["ConvolutionKernel", "IntegerConvolutionKernel"]

IntegerConvolutionKernel.variants += [*CPU_INTEGER_VARIANTS, ClIntegerGemm(), ClIntegerDepthwise()]

ConvolutionKernel.variants += [
    *COMPOSED_VARIANTS,
    CpuGemm(),
    CpuFoldedGemm(),
    CpuHalfGemm("bfloat16"),
    CpuHalfGemm("float16"),
    CpuWinograd(tile=2),
    CpuWinograd(tile=4),
    CpuDepthwise(),
    CpuTiledDepthwise(),
    ClRegisterGemm(),
    ClTextureGemm(),
    ClHalfGemm(),
    ClLocalGemm(),
    ClMatrixVector(),
    ClWinograd(tile=2),
    ClWinograd(tile=4),
    ClDepthwise(),
    ClTiledDepthwise(),
    ClLocalDepthwise(),
]
