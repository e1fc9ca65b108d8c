"""Getting and setting rows. In a view, the indices are the first half of each list."""

from dataclasses import replace

import numpy as np

from arm_compute_py.core.block_formats import tensor_type
from arm_compute_py.core.data_types import FLOAT32, Array
from arm_compute_py.core.errors import require_choice
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import Cast, Gather, Scatter, SetRows
from arm_compute_py.validation.blocks import ENCODED_VALUES, decode
from arm_compute_py.validation.case import Operand
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.families.ggml import with_rows_set
from arm_compute_py.validation.ggml.parameters import FLOAT_TYPES, ROW_TYPES, Parameters
from arm_compute_py.validation.ggml.row import Computation
from arm_compute_py.validation.tolerances import Expected, exact
from arm_compute_py.validation.values import integers

SETTABLE_TYPES = {name: dtype for name, dtype in ROW_TYPES.items() if name != "i32"}


def _counts(parameters: Parameters) -> tuple[int, int]:
    """Of the indices in each list, and of those that are used."""
    count = parameters.integer("r")
    return count, count // 2 if parameters.flag("v") else count


def _rows(shape: Shape, dtype: str) -> Operand:
    return Operand(shape, dtype, integers(-(2**20), 2**20) if dtype == "int32" else None)


def _numbers(rows: Array) -> Array:
    return decode(rows) if rows.dtype.names else rows


def get_rows(parameters: Parameters) -> Computation:
    dtype, (count, used) = parameters.dtype("type", ROW_TYPES), _counts(parameters)
    batch, height, width = map(parameters.integer, "bmn")

    def reference(table: Array, indices: Array) -> Expected:
        taken = _numbers(table)[np.arange(batch)[:, None], indices]
        return replace(exact(taken), dtype=None if dtype == "int32" else FLOAT32)

    function = Gather(axis=1, batch_dims=1, output_dtype="float32" if dtype in FLOAT_TYPES.values() else None)
    indices = Operand((batch, count), "int32", integers(0, height - 1))
    return Computation(function, [_rows((batch, height, width), dtype), indices], reference, {1: (1, used)})


def get_rows_back(parameters: Parameters) -> Computation:
    dtype, (count, used) = parameters.dtype("type", ROW_TYPES), _counts(parameters)
    batch, height, width = map(parameters.integer, "bmn")
    require_choice("b", batch, [1])

    def reference(table: Array, gradient: Array, indices: Array) -> Expected:
        sums, terms = np.zeros(table.shape), _numbers(gradient)
        np.add.at(sums, indices[:, 0], terms)
        return Expected(sums, max(used, 1), np.abs(terms).max(initial=0), dtype=FLOAT32)

    function = Composite(((Cast("float32"), 1), (Scatter(reduction="add", zero_initialization=True), 0, 3, 2)))
    indices = Operand((count, 1), "int32", integers(0, height - 1))
    operands = [Operand((height, width)), _rows((count, width), dtype), indices]
    return Computation(function, operands, reference, {1: (0, used), 2: (0, used)})


def set_rows(parameters: Parameters) -> Computation:
    dtype, (count, used) = parameters.dtype("type", SETTABLE_TYPES), _counts(parameters)
    (*shared, height, width), repeats = parameters.shape("ne"), parameters.shape("nr23", 2)
    batch = [extent * times for extent, times in zip(shared, repeats, strict=True)]

    def reference(table: Array, indices: Array, rows: Array) -> Expected:
        outer, inner = np.indices(batch)
        places = indices[outer % shared[0], inner % shared[1]]
        return replace(with_rows_set(table, places, rows), dtype=tensor_type(dtype))

    operands = [
        Operand((*batch, height, width), dtype),
        Operand((*shared, count), "int64", integers(0, height - 1)),
        Operand((*batch, count, width), values=ENCODED_VALUES),
    ]
    return Computation(SetRows(), operands, reference, {1: (2, used), 2: (2, used)})
