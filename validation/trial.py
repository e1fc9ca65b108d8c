"""A case with its data, which can be run on any context and compared with its reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import inverse_order
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.program import Program, Result
from arm_compute_py.validation.blocks import compare_blocks
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.memory import GuardedArray, guarded
from arm_compute_py.validation.narrow import expected_in_any_types
from arm_compute_py.validation.registry import evaluated
from arm_compute_py.validation.tolerances import Expected, MismatchError, TooCloseError, compare

MAX_DRAWS = 50
# Between the rows of a strided input.
GAP = 3
TIMED_RUNS = 3


class Run:
    """One run of a layer, between guards."""

    def __init__(self, layer: Layer, inputs: Sequence[GuardedArray]) -> None:
        self._plan = plan = layer.plan
        self._arrays = [memory.operand for memory in inputs]
        outputs = [guarded(info, plan.context) if info.is_static else None for info in plan.outputs.values()]
        originals = [array.tobytes() for array in self._arrays]
        results = plan.run(self._arrays, [memory.operand if memory else None for memory in outputs])
        self.outputs = [np.asarray(result) for result in results]
        if originals != [array.tobytes() for array in self._arrays]:
            raise MismatchError("an input was written to")
        if not all(memory.canaries_live for memory in [*inputs, *outputs] if memory):
            raise MismatchError("memory outside an operand was written to")

    @property
    def bits(self) -> list[bytes]:
        """Of the outputs, with every NaN alike: IEEE 754 leaves the sign of a computed NaN open."""
        return [
            (np.where(np.isnan(one), np.nan, one) if one.dtype.kind == "f" else one).tobytes() for one in self.outputs
        ]

    def time(self) -> float:
        """The seconds that its kernels take, at best."""
        repeats: list[list[float]] = [[] for _ in range(TIMED_RUNS)]
        for seconds in repeats:
            self._plan.run(self._arrays, seconds=seconds)
        return min(map(math.fsum, repeats))


class Trial:
    def __init__(self, case: Case, seed: int) -> None:
        self.case = case
        self._rng = np.random.default_rng([seed, case.digest])
        self.arrays, self.expected = self._draw_data()
        self._inputs = {
            index: np.asarray(array)
            for index, (operand, array) in enumerate(zip(case.operands, self.arrays, strict=True))
            if operand and array is not None and not operand.constant
        }

    def run(self, context: Context) -> Run:
        inputs = [_guarded_copy(array) for array in self._inputs.values()]
        described = [
            one and (one.info if index in self._inputs else self.arrays[index])
            for index, one in enumerate(self.case.operands)
        ]
        return Run(self.case.function.configure(*described, context=context), inputs)

    def run_strided(self, context: Context) -> Run:
        """With the views that other layers would pass on: axes in any order, and poison between the rows."""
        orders = {index: self._draw_order(array) for index, array in self._inputs.items()}
        inputs = [_guarded_copy(array.transpose(orders[index]), GAP) for index, array in self._inputs.items()]
        operands = self._described(inputs)
        present = [index for index, operand in enumerate(operands) if operand is not None]
        quantizations = tuple(operand.quantization if operand else None for operand in self.case.operands)
        function = _OnStridedViews(
            self.case.function, tuple(present), tuple(map(orders.get, range(len(operands)))), quantizations
        )
        return Run(function.configure(*[operands[index] for index in present], context=context), inputs)

    def verify(self, outputs: Sequence[Array], *, nans_may_spread: bool = False) -> None:
        """Raises a `MismatchError`."""
        if len(outputs) != len(self.expected):
            raise MismatchError(f"there are {len(outputs)} outputs, expected {len(self.expected)}")
        floats = [array for array in self.arrays if array is not None and array.dtype.kind == "f"]
        nans_spread = nans_may_spread and not all(np.isfinite(array).all() for array in floats)
        # Halves add small whole numbers exactly.
        in_halves = self.case.precision == "fp16" and any((array != np.rint(array)).any() for array in floats)
        for index, (output, expected) in enumerate(zip(outputs, self.expected, strict=True)):
            types = {expected.values.dtype}
            if expected.dtype:
                types = {expected.dtype}
            elif expected.values.dtype == np.float64:
                types |= {array.dtype for array in floats} or {FLOAT32}
            try:
                if output.dtype not in types:
                    raise MismatchError(f"is {output.dtype}, expected {' or '.join(sorted(map(str, types)))}")
                if output.dtype.names:
                    compare_blocks(output, expected)
                else:
                    compare(output, expected, in_halves=in_halves, nans_spread=nans_spread)
            except MismatchError as error:
                raise MismatchError(f"output {index} {error}") from None

    def _draw_order(self, array: Array) -> list[int]:
        """Blocks stay along the last axis."""
        free = array.ndim - bool(array.dtype.names)
        return [*self._rng.permutation(free).tolist(), *range(free, array.ndim)]

    def _draw_data(self) -> tuple[list[Any], list[Expected]]:
        for _ in range(MAX_DRAWS):
            arrays = [operand.generate(self._rng) if operand else None for operand in self.case.operands]
            try:
                if self.case.reference:
                    return arrays, evaluated(self.case.reference, arrays)
                return arrays, expected_in_any_types(self.case.function, arrays)
            except TooCloseError:
                continue
        raise TooCloseError(f"in {MAX_DRAWS} draws of data, the reference always met a decision too close to call")

    def _described(self, inputs: Sequence[GuardedArray]) -> list[TensorInfo | Array | None]:
        """The arguments of `configure`, for inputs as they are stored."""
        infos = (TensorInfo.of_stored(memory.operand.shape, memory.operand.dtype) for memory in inputs)
        return [next(infos) if index in self._inputs else array for index, array in enumerate(self.arrays)]


@dataclass(frozen=True)
class _OnStridedViews(Function):
    narrow_types = "own"
    block_operands = ("stored",)

    function: Function
    present: tuple[int, ...]
    """The positions of the operands that are not None."""
    orders: tuple[Any, ...]
    """For each operand, the order that its axes were stored in, or None if it is a constant."""
    quantizations: tuple[QuantizationInfo | None, ...]

    def lower(self, program: Program, *stored: Any) -> tuple[Result, ...]:
        views: list[Any] = [None] * len(self.orders)
        for index, view in zip(self.present, stored, strict=True):
            order = self.orders[index]
            restored = view.slice_axis(view.rank - 1, GAP, None).permute(inverse_order(order)) if order else view
            views[index] = replace(restored, quantization=self.quantizations[index])
        return self.function.apply(program, views)


def _guarded_copy(array: Array, gap: int = 0) -> GuardedArray:
    """With `gap` elements of poison before each row."""
    shape = (*array.shape[:-1], gap + array.shape[-1]) if array.ndim else ()
    copy = GuardedArray(TensorInfo.of_stored(shape, array.dtype))
    np.atleast_1d(copy.operand)[..., gap if array.ndim else 0 :] = array
    return copy
