"""The OpenCL variants of convolutions. That back end imports this, and a program on the CPU has no need to."""

from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.cl_depthwise import ClDepthwise, ClLocalDepthwise, ClTiledDepthwise
from arm_compute_py.core.kernels.convolution.cl_half import ClHalfGemm
from arm_compute_py.core.kernels.convolution.cl_integer import ClIntegerDepthwise, ClIntegerGemm
from arm_compute_py.core.kernels.convolution.cl_local_gemm import ClLocalGemm, ClMatrixVector
from arm_compute_py.core.kernels.convolution.cl_mma import ClMmaHalfGemm, ClMmaIntegerGemm
from arm_compute_py.core.kernels.convolution.cl_register_gemm import ClRegisterGemm, ClTextureGemm
from arm_compute_py.core.kernels.convolution.cl_winograd import ClWinograd
from arm_compute_py.core.kernels.convolution.separable import ClApart, SeparableKernel

IntegerConvolutionKernel.variants += [ClIntegerGemm(), ClMmaIntegerGemm(), ClIntegerDepthwise()]

SeparableKernel.variants += [ClApart(), ClRegisterGemm(), ClTextureGemm(), ClMmaHalfGemm(), ClLocalGemm()]

ConvolutionKernel.variants += [
    ClRegisterGemm(),
    ClTextureGemm(),
    ClHalfGemm(),
    ClMmaHalfGemm(),
    ClLocalGemm(),
    ClMatrixVector(),
    ClWinograd(tile=2),
    ClWinograd(tile=4),
    ClDepthwise(),
    ClTiledDepthwise(),
    ClLocalDepthwise(),
]
