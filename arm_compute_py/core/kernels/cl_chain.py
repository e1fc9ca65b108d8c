"""The OpenCL launch that elementwise chains and copies share."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from arm_compute_py.core.data_types import FLOAT16, DataType
from arm_compute_py.core.kernels.expression import Expression, Operand
from arm_compute_py.core.kernels.strided import simplify, without_unit_rows
from arm_compute_py.core.opencl import Argument, Launch, is_aligned, source, type_name
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

WIDEST_ACCESS_BYTES = 16
STEP_OPERANDS = 3
# Below this, vectors would not repay the building of another program.
MIN_RAGGED_SIZE = 8192
# Where no vectors are possible, an item of a large tensor takes several elements, to have more loads under way.
SPREAD = 4
MIN_SPREAD_SIZE = 1 << 20


def bits_name(dtype: DataType) -> str:
    """The unsigned type of the same size, which any device can move."""
    return type_name(np.dtype(f"u{dtype.itemsize}"))


def value_name(dtype: DataType) -> str:
    """A float16 is held as its bits, since few devices have variables of that type."""
    return bits_name(dtype) if dtype == FLOAT16 else type_name(dtype)


def chain_launch(
    result: Operand, target: View, group: tuple[int, ...], in_place: Sequence[tuple[View, View]] = ()
) -> Launch:
    inputs, steps = (result.inputs(), result.steps()) if isinstance(result, Expression) else ([result], [])
    name_of: Callable[[DataType], str] = value_name if steps else bits_name
    output, *operands = without_unit_rows(simplify([target, *inputs]))
    width, aligned = _access([output, *(view for view in operands if view.strides[-1])])
    runs, extent = (*output.shape[:-1], ceil_div(output.shape[-1], width)), output.shape[-1]
    spreads = width == 1 and output.size >= MIN_SPREAD_SIZE and output.shape[0] >= 4 * SPREAD
    if spreads:
        runs, extent = (ceil_div(runs[0], SPREAD), *runs[1:]), runs[0]

    names: dict[Operand, str] = {view: f"input{index}" for index, view in enumerate(inputs)}
    statements = []
    for index, step in enumerate(steps):
        names[step] = f"step{index}"
        values = [names[operand] for operand in step.operands] + ["0"] * (STEP_OPERANDS - len(step.operands))
        parameters = f"parameters.step[{index}].x, parameters.step[{index}].y"
        statements.append(
            f"const {value_name(step.dtype)} step{index} = {step.symbol}({', '.join(values)}, {parameters});"
        )
    each_input = [
        f"F(input{index}, {name_of(view.dtype)}, {width if view.strides[-1] else 1})"
        for index, view in enumerate(operands)
    ]
    program = source(
        "elementwise.cl",
        RANK=output.rank,
        WIDTH=width,
        ALIGNED=aligned,
        SPREAD=SPREAD if spreads else 0,
        RAGGED=output.shape[-1] % width != 0,
        OUTPUT_TYPE=name_of(output.dtype),
        STEP_COUNT=max(len(steps), 1),
        STEPS=" ".join(statements),
        RESULT=names[result],
        **{"EACH_INPUT(F)": " ".join(each_input)},
    )

    pairs = [(step.operation.alpha, step.operation.beta) for step in steps] or [(0.0, 0.0)]
    with np.errstate(over="ignore"):
        arguments: list[Argument] = [math.prod(runs), runs, extent, np.array(pairs, np.float32).tobytes()]
    for view in (output, *operands):
        arguments += [view, view.strides]
    return Launch(program, "elementwise", arguments, (math.prod(runs),), group, in_place=in_place)


def _access(views: Sequence[View]) -> tuple[int, bool]:
    """How many neighbours along the last axis an item takes, and whether each such run is aligned to its size."""
    width = WIDEST_ACCESS_BYTES // max(view.dtype.itemsize for view in views)
    if all(is_aligned(view, width) for view in views):
        return width, True
    output = views[0]
    is_large = output.size >= MIN_RAGGED_SIZE and output.shape[-1] >= 4 * width
    if not (is_large and all(view.has_adjacent_columns for view in views)):
        return 1, True
    return width, all(is_aligned(view.slice_axis(-1, 0, width), width) for view in views)
