"""Broadcasting float32 arithmetic."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.arithmetic import BinaryFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.values import whole_range, with_specials

# Each Function's formula, and its Arm NN workload.
OPERATIONS: dict[type[BinaryFunction], tuple[Callable[[Array, Array], Array], str]] = {
    functions.ArithmeticAddition: (np.add, "Addition"),
    functions.ArithmeticSubtraction: (np.subtract, "Subtraction"),
    functions.PixelWiseMultiplication: (np.multiply, "Multiplication"),
    functions.ArithmeticDivision: (np.divide, "Division"),
    functions.ElementwiseMax: (np.maximum, "Maximum"),
    functions.ElementwiseMin: (np.minimum, "Minimum"),
    functions.PReluLayer: (lambda a, b: np.where(a < 0, a * b, a), "Prelu"),
}


@reference(*OPERATIONS)
def arithmetic(layer: BinaryFunction, a: Array, b: Array) -> Array | Expected:
    formula, _ = OPERATIONS[type(layer)]
    result = formula(a, b) * getattr(layer, "scale", 1)
    return summed(activate(layer.activation, result), 1) if layer.activation else result


@cases
def broadcasting_arithmetic(draw: Draw) -> Iterator[Case]:
    for kind, (_, workload) in OPERATIONS.items():
        for _ in draw.times(20, 700):
            layer, shape = kind(activation=draw_activation(draw)), draw.shape()
            if isinstance(layer, functions.PixelWiseMultiplication):
                layer = replace(layer, scale=draw.one_of(1.0, 0.5, 1 / 255))
            operands = Operand(draw.broadcastable(shape)), draw.operand(draw.broadcastable(shape))
            yield Case(layer, *draw.shuffled(operands), serves=workload)


@cases
def arithmetic_at_the_limits(draw: Draw) -> Iterator[Case]:
    for kind in OPERATIONS:
        for values in (with_specials(0.5), whole_range(1e-30, 1e30)):
            yield Case(kind(), Operand((509,), values=values), Operand((509,), values=values))
        yield Case(kind(), (2, 0, 3), (3,))
        yield Case(kind(), (3, 9001), (3, 1))
