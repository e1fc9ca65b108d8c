"""The Fourier transform of real numbers, and the parts of its complex results."""

from arm_compute_py.core.data_types import INT64
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import MULTIPLY, MULTIPLY_ADD, Operation
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Operator, integers
from arm_compute_py.graph.importers.tflite.node import computes
from arm_compute_py.graph.importers.tflite.operators.shapes import reinterpreted
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_integers, require_float
from arm_compute_py.runtime.program import Program

MAX_LENGTH = 2**20


class Rfft2D(Operator):
    """The last two axes are cut or padded to the lengths."""

    static = (1,)

    def lower(self, program: Program, x: View, fft_length: View) -> View:
        require_float(x=x)
        rows, columns = checked_integers("fft_length", integers("fft_length", fft_length), 2, minimum=1)
        if x.rank < 2 or max(rows, columns) > MAX_LENGTH:
            raise Error(f"cannot transform {x.shape} at ({rows}, {columns}): expected 2 axes, up to {MAX_LENGTH:,}")
        padding = (*[(0, 0)] * (x.rank - 2), (0, rows - x.shape[-2]), (0, columns - x.shape[-1]))
        signal = functions.PadLayer(padding).lower(program, x).insert_axis(x.rank)
        spectrum = functions.FFT1D().lower(program, signal).slice_axis(-2, 0, columns // 2 + 1)
        if rows > 1:
            spectrum = functions.FFT1D(axis=-2).lower(program, spectrum)
        return reinterpreted(program, spectrum, INT64.name)


class ComplexPart(Operator):
    part: str

    def lower(self, program: Program, x: View) -> View:
        if x.dtype != INT64:
            raise Error(f"x is {x.dtype}, expected COMPLEX64")
        parts = reinterpreted(program, x, "float32").move_axis(-1, 0)
        real, imaginary = parts[0], parts[1]
        if self.part == "magnitude":
            return program.compute(Operation("sqrt")(MULTIPLY_ADD(real, real, MULTIPLY(imaginary, imaginary))))
        return real if self.part == "real" else imaginary


computes(
    COMPLEX_ABS=ComplexPart(part="magnitude"),
    IMAG=ComplexPart(part="imaginary"),
    REAL=ComplexPart(part="real"),
    RFFT2D=Rfft2D(),
)
