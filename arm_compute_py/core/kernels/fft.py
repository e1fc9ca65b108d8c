"""The discrete Fourier transform. Views are (..., length, 2), with the real and imaginary parts adjacent."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import CopyKernel, pad
from arm_compute_py.core.kernels.strided import simplify, space_argument, strided_argument
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

# A vector of lines this long stays in the L2 cache.
MAX_LINE = 1024
# A line alone leaves the lanes empty, so from this length on it is transformed as a matrix.
MIN_FOLDED_LINE = 256
MANY_LINES = 8


@dataclass(frozen=True)
class FftKernel(Kernel):
    """output = scale * factor * transform(input), for a length with small prime factors. `transform` takes any."""

    family = "fft"
    takes_any_pitch = True

    input: View
    output: View
    inverse: bool = False
    """Turns the other way, and does not divide by the length."""
    scale: float = 1.0
    factor: View | None = None

    @property
    def length(self) -> int:
        return self.input.shape[-2]

    @property
    def roots(self) -> View:
        return _complex_constant(_turns(np.arange(self.length) / self.length, self.inverse))

    def real_parts(self) -> list[View]:
        """Of the input, the output and any factor, with the lines last and as few other axes as can be."""
        views = [view.move_axis(-1, 0)[0] for view in (self.input, self.output, self.factor) if view]
        return simplify(views, keep_last_axis=True)


def transform(kernel: FftKernel, run: Callable[[Kernel], None]) -> None:
    """A transform of any length, as kernels that take theirs."""
    length, lines = kernel.length, kernel.input.size // (2 * kernel.length)
    factors = _radices(length)
    if max(factors) > declared().MAX_FFT_RADIX:
        _as_convolution(kernel, run)
    elif length > MAX_LINE or (length >= MIN_FOLDED_LINE and lines < MANY_LINES):
        _as_matrix(kernel, max(rows for rows in range(2, math.isqrt(length) + 1) if length % rows == 0), run)
    else:
        run(kernel)


def _as_matrix(kernel: FftKernel, rows: int, run: Callable[[Kernel], None]) -> None:
    """Transforms the columns, turns each element, and transforms the rows into the output's columns."""
    columns = kernel.length // rows
    matrix = kernel.input.split_axis(-2, (rows, columns))
    middle = View.empty(matrix.shape)
    turns = _complex_constant(_turns(np.outer(range(rows), range(columns)) / kernel.length, kernel.inverse))
    down = [view.move_axis(-3, -2) for view in (matrix, middle, turns.broadcast_to(matrix.shape))]
    transform(FftKernel(down[0], down[1], kernel.inverse, factor=down[2]), run)

    def transposed(view: View) -> View:
        return view.split_axis(-2, (columns, rows)).move_axis(-3, -2)

    factor = transposed(kernel.factor) if kernel.factor else None
    transform(replace(kernel, input=middle, output=transposed(kernel.output), factor=factor), run)


def _as_convolution(kernel: FftKernel, run: Callable[[Kernel], None]) -> None:
    """Bluestein's: a convolution with a chirp, by transforms whose length is a power of two."""
    length, size = kernel.length, 1 << (2 * kernel.length - 2).bit_length()
    chirp = _turns(np.arange(length) ** 2 % (2 * length) / (2 * length), kernel.inverse)
    response = np.zeros(size, complex)
    response[:length], response[:-length:-1] = chirp.conj(), chirp[1:].conj()

    def multiply(values: View, factor: View, output: View, scale: float = 1.0) -> None:
        # A transform of length one is only its factor.
        lone = [view.insert_axis(-2) for view in (values, output, factor.broadcast_to(output.shape))]
        run(FftKernel(lone[0], lone[1], scale=scale, factor=lone[2]))

    chirps, shape = _complex_constant(chirp), (*kernel.input.shape[:-2], size, 2)
    chirped, padded, spectrum, result = View.empty(kernel.input.shape), *(View.empty(shape) for _ in range(3))
    multiply(kernel.input, chirps, chirped)
    pad(chirped, padded, [0] * len(shape), 0.0, run)
    transform(FftKernel(padded, spectrum, factor=_complex_constant(np.fft.fft(response)).broadcast_to(shape)), run)
    transform(FftKernel(spectrum, result, inverse=True, scale=1 / size), run)
    result = result.slice_axis(-2, 0, length)
    if kernel.factor:
        product = View.empty(result.shape)
        multiply(result, kernel.factor, product)
        result = product
    multiply(result, chirps, kernel.output, kernel.scale)


def complex_from_real(real: View, run: Callable[[Kernel], None]) -> View:
    """With a new last axis."""
    result = View.empty((*real.shape, 2))
    run(CopyKernel(View.filled(0.0, result.shape), result))
    run(CopyKernel(real, result.move_axis(-1, 0)[0]))
    return result


def _radices(length: int) -> list[int]:
    """Fours first, then the remaining prime factors."""
    factors = []
    for factor in (4, *range(2, math.isqrt(length) + 1)):
        while length % factor == 0:
            factors.append(factor)
            length //= factor
    return [*factors, length] if length > 1 or not factors else factors


def _turns(fractions: Array, inverse: bool) -> Array:
    return np.asarray(np.exp((2j if inverse else -2j) * np.pi * fractions))


def _complex_constant(values: Array) -> View:
    return View.adopting(np.stack([values.real, values.imag], axis=-1).astype(np.float32))


class CpuFft(CpuVariant[FftKernel]):
    method = "fft"

    def emit(self, kernel: FftKernel, planner: Planner[CpuDevice]) -> None:
        device, radices = planner.device, _radices(kernel.length)
        parts = kernel.real_parts()
        firsts = [view.move_axis(-1, 0)[0] for view in parts]
        lines = [
            {"first": strided_argument(first), "step": view.strides[-1] * view.dtype.itemsize}
            for first, view in zip(firsts, parts, strict=True)
        ]
        arguments = dict(zip(("input", "output", "factor"), lines, strict=False)) | {
            "space": space_argument(firsts[0]),
            "roots": kernel.roots,
            "length": kernel.length,
            "pass_count": len(radices),
            "radices": radices,
            "scale": kernel.scale,
        }
        columns = firsts[0].shape[-1]
        rows = firsts[0].size // columns
        cycles = rows * ceil_div(columns, device.lanes) * kernel.length * (10 + sum(radices))
        pieces = device.split(rows, columns, cycles, column_step=device.lanes)
        scratch_bytes = 4 * kernel.length * device.lanes * kernel.input.dtype.itemsize
        planner.add(CpuCommand(device.kernel("fft"), "FftArguments", arguments, pieces, scratch_bytes))


class ClFft(FlatVariant[FftKernel]):
    method = "fft"

    def emit(self, kernel: FftKernel, planner: Planner[OpenClDevice]) -> None:
        values, output, *factor = kernel.real_parts()
        roots, radices, done = kernel.roots, _radices(kernel.length), 1
        for index, radix in enumerate(radices, 1):
            last = index == len(radices)
            result = output if last else View.empty((*output.shape, 2)).move_axis(-1, 0)[0]
            arguments: list[Argument] = [
                output.size,
                output.shape,
                done,
                radix,
                float(kernel.scale if last else 1),
                roots,
            ]
            arguments += [values, values.strides, result, result.strides]
            arguments += [factor[0], factor[0].strides] if factor and last else [None, output.strides]
            planner.add(Launch(source("fft.cl", RANK=output.rank), "fft_pass", arguments, (output.size,), self.group))
            values, done = result, done * radix


FftKernel.variants += [CpuFft(), ClFft()]
