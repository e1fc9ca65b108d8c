"""Each of ggml's operators that the table has, by its name there."""

from collections.abc import Callable
from functools import partial

from arm_compute_py.validation.ggml import elementwise, rows, windows
from arm_compute_py.validation.ggml.parameters import Parameters
from arm_compute_py.validation.ggml.row import Computation

OPERATORS: dict[str, Callable[[Parameters], Computation]] = {
    **{name: partial(elementwise.unary, name) for name in elementwise.UNARY},
    **{name: partial(elementwise.gated_unit, gate) for name, gate in elementwise.GATES.items()},
    "GET_ROWS": rows.get_rows,
    "GET_ROWS_BACK": rows.get_rows_back,
    "SET_ROWS": rows.set_rows,
    "POOL_2D": windows.pool_2d,
    "IM2COL": windows.im2col,
    "CONV_2D": windows.conv_2d,
    "CONV_2D_DW": windows.conv_2d_dw,
    "CONV_TRANSPOSE_1D": windows.conv_transpose_1d,
}
