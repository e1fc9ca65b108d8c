"""Users' own kernels: OpenCL source, a function in a shared library, or Python."""

from arm_compute_py.core.kernels.custom.calls import CCall, OpenClCall, Operand, Tunable
from arm_compute_py.core.kernels.custom.kernel import CustomKernel
from arm_compute_py.core.kernels.custom.variants import ClCustom, ClPython, CpuCustom, CpuPython

__all__ = ["CCall", "CustomKernel", "OpenClCall", "Operand", "Tunable"]

CustomKernel.variants += [CpuCustom(), CpuPython(), ClCustom(), ClPython()]
