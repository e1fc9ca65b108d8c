"""Fourier transforms. A complex tensor is float32, with a last axis of real and imaginary parts."""

from collections.abc import Sequence
from dataclasses import dataclass

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.fft import FftKernel, complex_from_real, transform
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axes, checked_integers, require_float
from arm_compute_py.runtime.program import Program

__all__ = ["FFT1D", "FFT2D"]


@dataclass(frozen=True, kw_only=True)
class FourierFunction(Function):
    inverse: bool = False

    def transform_axes(self, program: Program, x: View, axes: Sequence[int]) -> View:
        require_float(x=x)
        if x.shape[-1:] not in ((1,), (2,)) or 0 in x.shape:
            raise Error(f"x has shape {x.shape}, expected some elements with a last axis of 2 (complex) or 1 (real)")
        if x.shape[-1] == 1:
            x = complex_from_real(x.move_axis(-1, 0)[0], program.add)
        elif not x.has_adjacent_columns:
            x = program.contiguous(x)
        for axis in checked_axes(tuple(axes), x.rank - 1):
            output, scale = View.empty(x.shape), 1 / x.shape[axis] if self.inverse else 1
            transform(FftKernel(x.move_axis(axis, -2), output.move_axis(axis, -2), self.inverse, scale), program.add)
            x = output
        return x


@dataclass(frozen=True, kw_only=True)
class FFT1D(FourierFunction):
    """The discrete Fourier transform along an axis of any length, or its `inverse`, scaled as NumPy's are.

    The last axis of x holds real and imaginary parts, or the real part alone, and `axis` does not count it.
    """

    axis: int = -1

    def lower(self, program: Program, x: View) -> View:
        return self.transform_axes(program, x, checked_integers("axis", self.axis, 1))


@dataclass(frozen=True, kw_only=True)
class FFT2D(FourierFunction):
    """`FFT1D` along each of two axes."""

    axes: tuple[int, int] = (-2, -1)

    def lower(self, program: Program, x: View) -> View:
        return self.transform_axes(program, x, checked_integers("axes", self.axes, 2))
