"""Fourier transforms and filter banks."""

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import MULTIPLY
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Movement, Operator, integer, number
from arm_compute_py.graph.importers.onnx.operator import translates
from arm_compute_py.graph.importers.onnx.tensors import element_type
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axis, require_float, require_rank, require_shape
from arm_compute_py.runtime.program import Program

MAX_MEL_WEIGHTS = 2**24


def _with_extent(program: Program, x: View, axis: int, extent: int) -> View:
    """Cut short, or filled with zeros."""
    if extent <= x.shape[axis]:
        return x.slice_axis(axis, 0, extent)
    sides = tuple((0, extent - x.shape[axis] if other == axis else 0) for other in range(x.rank))
    return functions.PadLayer(sides).lower(program, x)


@translates("DFT")
class DFT(Operator):
    static = (1, 2)

    opset: int
    axis: int = 1
    inverse: int = 0
    onesided: int = 0

    def lower(self, program: Program, x: View, dft_length: View | None = None, axis: View | None = None) -> View:
        require_float(x=x)
        along = checked_axis(integer("axis", axis) if axis else self.axis if self.opset < 20 else -2, x.rank)
        is_half = self.onesided and self.inverse
        length = (
            integer("dft_length", dft_length) if dft_length else 2 * x.shape[along] - 2 if is_half else x.shape[along]
        )
        if along == x.rank - 1 or length < 1 or x.shape[-1] not in (1, 2):
            raise Error(f"cannot transform {length} elements along axis {along} of shape {x.shape}")
        if is_half:
            half = _with_extent(program, _with_extent(program, x, along, length // 2 + 1), x.rank - 1, 2)
            mirrored = half.slice_axis(along, (length - 1) // 2, 0, -1)
            conjugates = program.compute(MULTIPLY(mirrored, View.adopting(np.array([1, -1], np.float32))))
            x = functions.ConcatenateLayer(axis=along).lower(program, half, conjugates)
        layer = functions.FFT1D(axis=along, inverse=bool(self.inverse))
        result = layer.lower(program, _with_extent(program, x, along, length))
        if x.shape[-1] == 1 and length % 2 == 0:  # a real signal's highest frequency is real, whatever rounding says
            program.evaluate(View.filled(0.0), result.move_axis(along, 0)[length // 2].slice_axis(-1, 1, 2))
        if is_half:
            return result.slice_axis(-1, 0, 1)
        return result.slice_axis(along, 0, length // 2 + 1) if self.onesided else result


@translates("STFT")
class STFT(Operator):
    static = (1, 3)

    onesided: int = 1

    def lower(
        self,
        program: Program,
        signal: View,
        frame_step: View,
        window: View | None = None,
        frame_length: View | None = None,
    ) -> View:
        require_float(signal=signal, window=window)
        signal = signal.insert_axis(2) if signal.rank == 2 else signal
        require_rank(3, signal=signal)
        (batch, samples, parts), (batch_pitch, pitch, part_pitch) = signal.shape, signal.strides
        step = integer("frame_step", frame_step)
        length = integer("frame_length", frame_length) if frame_length else window.size if window else samples
        require_shape((length,), window=window)
        if step < 1 or not 1 <= length <= samples:
            raise Error(f"frames of {length} samples, {step} apart, do not fit a signal of {samples}")
        shape = (batch, (samples - length) // step + 1, length, parts)
        frames = signal.restride(shape, (batch_pitch, min(step, samples) * pitch, pitch, part_pitch))
        weighted = program.compute(MULTIPLY(frames, window[:, None])) if window else frames
        return DFT(opset=20, onesided=self.onesided).lower(program, weighted)


@translates("MelWeightMatrix")
class MelWeightMatrix(Movement):
    """A constant: triangles whose corners are evenly spaced in mels, and rounded down to bins."""

    static = (0, 1, 2, 3, 4)

    output_datatype: int = 1

    def lower(self, program: Program, bands: View, dft_length: View, rate: View, lowest: View, highest: View) -> View:
        count, length, hertz = (
            integer("num_mel_bins", bands),
            integer("dft_length", dft_length),
            integer("sample_rate", rate),
        )
        edges = np.array([number("lower_edge_hertz", lowest), number("upper_edge_hertz", highest)])
        if min(count, length, hertz) < 1 or count * length > MAX_MEL_WEIGHTS or not 0 <= edges[0] <= edges[1] <= hertz:
            raise Error(f"cannot fit {count} bands from {edges[0]} to {edges[1]} Hz to {length} samples at {hertz} Hz")
        low, high = np.log1p(edges / 700)
        corners = (length + 1) * 700 * np.expm1(low + np.arange(count + 2) * (high - low) / (count + 2)) // hertz
        bins, left, centre, right = np.arange(length // 2 + 1)[:, None], corners[:-2], corners[1:-1], corners[2:]
        rising, falling = (bins - left) / np.maximum(centre - left, 1), (right - bins) / np.maximum(right - centre, 1)
        weights = np.where(bins == centre, 1, np.where(bins < centre, rising, falling).clip(0))
        return View.adopting(weights.astype(element_type(self.output_datatype)))
