"""The OpenCL launch that elementwise chains and copies share."""

from collections.abc import Callable, Sequence

import numpy as np

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.kernels.expression import Expression, Operand
from arm_compute_py.core.kernels.strided import simplify, without_unit_rows
from arm_compute_py.core.opencl import Argument, Launch, is_aligned, source, type_name
from arm_compute_py.core.view import View

WIDEST_ACCESS_BYTES = 16
STEP_OPERANDS = 3


def bits_name(dtype: DataType) -> str:
    """The unsigned type of the same size, which any device can move."""
    return type_name(np.dtype(f"u{dtype.itemsize}"))


def chain_launch(
    result: Operand, target: View, group: tuple[int, ...], in_place: Sequence[tuple[View, View]] = ()
) -> Launch:
    inputs, steps = (result.inputs(), result.steps()) if isinstance(result, Expression) else ([result], [])
    name_of: Callable[[DataType], str] = type_name if steps else bits_name
    output, *operands = without_unit_rows(simplify([target, *inputs]))
    width = WIDEST_ACCESS_BYTES // max(view.dtype.itemsize for view in (output, *operands))
    if not (is_aligned(output, width) and all(view.strides[-1] == 0 or is_aligned(view, width) for view in operands)):
        width = 1

    names: dict[Operand, str] = {view: f"input{index}" for index, view in enumerate(inputs)}
    statements = []
    for index, step in enumerate(steps):
        names[step] = f"step{index}"
        values = [names[operand] for operand in step.operands] + ["0"] * (STEP_OPERANDS - len(step.operands))
        parameters = f"parameters.step[{index}].x, parameters.step[{index}].y"
        statements.append(
            f"const {type_name(step.dtype)} step{index} = {step.symbol}({', '.join(values)}, {parameters});"
        )
    each_input = [
        f"F(input{index}, {name_of(view.dtype)}, {width if view.strides[-1] else 1})"
        for index, view in enumerate(operands)
    ]
    program = source(
        "elementwise.cl",
        RANK=output.rank,
        WIDTH=width,
        OUTPUT_TYPE=name_of(output.dtype),
        STEP_COUNT=max(len(steps), 1),
        STEPS=" ".join(statements),
        RESULT=names[result],
        **{"EACH_INPUT(F)": " ".join(each_input)},
    )

    pairs = [(step.operation.alpha, step.operation.beta) for step in steps] or [(0.0, 0.0)]
    with np.errstate(over="ignore"):
        arguments: list[Argument] = [output.size // width, output.shape, np.array(pairs, np.float32).tobytes()]
    for view in (output, *operands):
        arguments += [view, view.strides]
    return Launch(program, "elementwise", arguments, (output.size // width,), group, in_place=in_place)
