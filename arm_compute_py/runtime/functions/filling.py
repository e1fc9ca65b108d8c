"""Functions that make a tensor from their attributes."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import DTypeLike

from arm_compute_py.core.data_types import FLOAT32, DataType, data_type
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers
from arm_compute_py.runtime.functions.scalars import checked_element, element_for
from arm_compute_py.runtime.functions.unary import ARITHMETIC_TYPES
from arm_compute_py.runtime.program import Program

__all__ = ["Fill", "Range"]

MIN_RANGE_COLUMNS = 1024


@dataclass(frozen=True)
class Fill(Function):
    """A tensor of one `value`. Its `shape` and `dtype` default to those of the operand, or float32 without one."""

    narrow_types = "own"

    value: float = 0
    _: KW_ONLY
    shape: tuple[int, ...] | None = None
    dtype: DTypeLike | None = None

    def lower(self, program: Program, like: View | None = None) -> View:
        shape = like.shape if like and self.shape is None else checked_integers("shape", self.shape, minimum=0)
        if like is None or self.dtype is not None:
            like = View.empty((), FLOAT32 if self.dtype is None else data_type(self.dtype))
        return View.adopting(element_for("value", self.value, like), like.quantization).broadcast_to(shape)


@dataclass(frozen=True, kw_only=True)
class Range(Function):
    """The vector of `start`, `start + step` and so on, that stops short of `end`. Its `dtype` is float32 or integer."""

    start: float = 0
    end: float
    step: float = 1
    dtype: DTypeLike = "float32"

    def lower(self, program: Program) -> View:
        dtype = data_type(self.dtype)
        output = View.empty((self._count(dtype),), dtype)
        # As a matrix, it is the sum of its first column and of the steps along a row.
        columns = max(MIN_RANGE_COLUMNS, math.isqrt(output.size))
        rows, rest = divmod(output.size, columns)
        firsts = self._table(self.start, self.step * columns, rows + 1, dtype)[:, None]
        steps = self._table(0, self.step, columns, dtype)
        for first_row, shape in ((0, (rows, columns)), (rows, (1, rest))):
            terms = firsts[first_row : first_row + shape[0]], steps[: shape[1]]
            part = output.restride(shape, (columns, 1), first_row * columns)
            program.add(ElementwiseKernel(ADD(*(term.broadcast_to(shape) for term in terms)), part))
        return output

    def _count(self, dtype: DataType) -> int:
        if dtype not in ARITHMETIC_TYPES:
            raise Error(f"dtype is {dtype}, expected float32 or an integer type")
        described = f"start, end and step are {self.start!r}, {self.end!r} and {self.step!r}"
        numbers = (self.start, self.end, self.step)
        if not all(abs(number) < 2.0**128 for number in numbers) or not self.step:
            raise Error(f"{described}, expected finite numbers and a step that is not zero")
        if dtype == FLOAT32:
            return math.ceil(min(max((self.end - self.start) / self.step, 0), 2**63))
        if any(number % 1 for number in numbers):
            raise Error(f"{described}, expected whole numbers for {dtype}")
        start, end, step = map(int, numbers)
        count = max(ceil_div(end - start, step), 0)
        if count:
            checked_element("start", start, dtype)
            checked_element("the last element", start + (count - 1) * step, dtype)
        return count

    def _table(self, start: float, step: float, count: int, dtype: DataType) -> View:
        if dtype == FLOAT32:
            with np.errstate(over="ignore"):
                return View.adopting((start + float(step) * np.arange(count)).astype(dtype))
        start, step = int(start) % 2**64, int(step) % 2**64  # the sums wrap back into the type's range
        return View.adopting((np.uint64(start) + np.uint64(step) * np.arange(count, dtype=np.uint64)).astype(dtype))
