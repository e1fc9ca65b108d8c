"""Fourier transforms."""

import math
from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import FFT1D, FFT2D
from arm_compute_py.validation import Case, Draw, Expected, cases, reference, summed

# Powers of two, mixed and odd radices, primes too large for a butterfly, and lengths that are folded into a matrix.
LENGTHS = (1, 2, 3, 4, 5, 7, 8, 12, 16, 31, 37, 49, 60, 64, 97, 128, 256, 360, 1024, 2048, 37 * 41, 6000)


@reference(FFT1D, FFT2D)
def fourier_transform(layer: FFT1D | FFT2D, x: Array) -> Expected:
    axes = (layer.axis,) if isinstance(layer, FFT1D) else layer.axes
    signal = x[..., 0] + 1j * x[..., 1:].sum(-1)
    result = (np.fft.ifftn if layer.inverse else np.fft.fftn)(signal, axes=axes)
    count = math.prod(signal.shape[axis] for axis in axes)
    return summed(np.stack([result.real, result.imag], -1), 8, count ** (-0.5 if layer.inverse else 0.5))


@cases
def fourier_transforms(draw: Draw) -> Iterator[Case]:
    for length in LENGTHS:
        for _ in draw.times(3, 40):
            others = list(draw.shape(draw.integer(0, 2), size=max(8000 // length, 2)))
            axis = draw.integer(0, len(others))
            yield Case(
                FFT1D(axis=axis, inverse=draw.chance()), (*others[:axis], length, *others[axis:], draw.one_of(1, 2, 2))
            )
    for _ in draw.times(20, 500):
        shape = draw.shape(draw.integer(2, 4))
        first, second, *_ = draw.shuffled(range(len(shape)))
        yield Case(FFT2D(axes=(first, second), inverse=draw.chance()), (*shape, draw.one_of(1, 2, 2)))
