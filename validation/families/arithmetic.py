"""Broadcasting arithmetic. Integers are computed as Python's own, which never overflow."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.arithmetic import BinaryFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.families.unary import INTEGERS, awkward_operand, fit
from arm_compute_py.validation.values import given, integers, uniform, whole_range, with_specials

# Each Function's formula for floats, and its Arm NN workloads.
OPERATIONS: dict[type[BinaryFunction], tuple[Callable[[Array, Array], Array], str | tuple[()]]] = {
    functions.ArithmeticAddition: (np.add, "Addition"),
    functions.ArithmeticSubtraction: (np.subtract, "Subtraction"),
    functions.PixelWiseMultiplication: (np.multiply, "Multiplication"),
    functions.ArithmeticDivision: (np.divide, "Division"),
    functions.ElementwiseMax: (np.maximum, "Maximum"),
    functions.ElementwiseMin: (np.minimum, "Minimum"),
    functions.PReluLayer: (lambda a, b: np.where(a < 0, a * b, a), "Prelu"),
    functions.ElementwisePower: (np.float_power, ()),
    functions.ElementwiseSquaredDiff: (lambda a, b: (a - b) ** 2, ()),
}
INTEGER_OPERATIONS: dict[type[BinaryFunction], Callable[[int, int], int]] = {
    functions.ArithmeticAddition: operator.add,
    functions.ArithmeticSubtraction: operator.sub,
    functions.PixelWiseMultiplication: operator.mul,
    functions.ArithmeticDivision: lambda a, b: b and math.trunc(Fraction(a, b)),
    functions.ElementwiseMax: max,
    functions.ElementwiseMin: min,
    functions.ElementwisePower: lambda a, b: pow(a, abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0,
    functions.ElementwiseSquaredDiff: lambda a, b: (a - b) ** 2,
    functions.BitwiseAnd: operator.and_,
    functions.BitwiseOr: operator.or_,
    functions.BitwiseXor: operator.xor,
}
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "to_zero": math.trunc,
    "to_nearest_up": lambda value: math.floor(value + Fraction(1, 2)),
    "to_nearest_even": round,
}


@reference(*(OPERATIONS | INTEGER_OPERATIONS))
def arithmetic(layer: BinaryFunction, a: Array, b: Array) -> Array | Expected:
    if a.dtype.kind != "f":
        return integer_arithmetic(layer, a, b)
    formula, _ = OPERATIONS[type(layer)]
    result = formula(a, b) * getattr(layer, "scale", 1)
    return summed(activate(layer.activation, result), 1) if layer.activation else result


def integer_arithmetic(layer: BinaryFunction, a: Array, b: Array) -> Array:
    def element(x: int, y: int) -> int:
        result = INTEGER_OPERATIONS[type(layer)](x, y)
        if isinstance(layer, functions.PixelWiseMultiplication) and layer.scale != 1:
            return ROUNDINGS[layer.rounding](Fraction(result, round(1 / layer.scale)))
        return result

    results = np.asarray(np.frompyfunc(element, 2, 1)(a.astype(object), b.astype(object)), object)
    dtype = layer.output_dtype or np.result_type(a, b)
    return activate(layer.activation, fit(results, dtype, getattr(layer, "policy", "wrap")))


@reference(functions.ComplexPixelWiseMultiplication)
def complex_product(layer: functions.ComplexPixelWiseMultiplication, a: Array, b: Array) -> Expected:
    product = (a @ [1, 1j]) * (b @ [1, 1j])
    parts = activate(layer.activation, np.stack([product.real, product.imag], -1))
    return summed(parts, 2, np.abs(product)[..., None] + bool(layer.activation))


@reference(functions.AddMulAdd)
def add_mul_add(layer: functions.AddMulAdd, a: Array, b: Array, scale: Array, shift: Array) -> tuple[Any, ...]:
    result = summed(activate(layer.activation, (a + b) * scale + shift), 3)
    return (a + b, result) if layer.keep_sum else (result,)


@reference(functions.NormalizePlanarYUVLayer)
def normalize_planes(layer: functions.NormalizePlanarYUVLayer, x: Array, mean: Array, std: Array) -> Array:
    shape = (-1,) if layer.layout == "NHWC" else (-1, 1, 1)
    return np.asarray((x - mean.reshape(shape)) / std.reshape(shape))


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


@cases
def powers(draw: Draw) -> Iterator[Case]:
    layer, length = functions.ElementwisePower(), 20011 if draw.nightly else 1021
    for bases, exponents in (
        (uniform(-9, 9), integers(-39, 39)),
        (uniform(0.999, 1.001), uniform(-9e4, 9e4)),
        (whole_range(), uniform(-1.1, 1.1)),
    ):
        yield Case(layer, Operand((length,), values=bases), Operand((length,), values=exponents))
    sizes = [0.0, 0.5, 1.0, 2.0, 3.0, 2.0**24 - 1, 2.0**24, 1e30, math.inf]
    edges = given([math.nan, *sizes, *(-size for size in sizes)])
    yield Case(layer, Operand((19, 1), values=edges), Operand((19,), values=edges))
    for exponent in (2, 3, 0.5):
        yield Case(layer, Operand((length,), values=with_specials()), np.array(exponent, "float32"))


@cases
def integer_operations(draw: Draw) -> Iterator[Case]:
    for dtype in INTEGERS:
        edges = given([int(np.iinfo(dtype).min), -1, 0, 1, 2])
        operands = awkward_operand((509,), dtype), awkward_operand((509,), dtype)
        for kind in INTEGER_OPERATIONS:
            yield Case(kind(), *operands)
        for overflowing in (functions.ArithmeticAddition, functions.ArithmeticSubtraction):
            yield Case(overflowing(policy="saturate"), *operands)
        yield Case(functions.ArithmeticDivision(), Operand((5, 1), dtype, edges), Operand((5,), dtype, edges))
    for _ in draw.times(10, 2000):
        shape, dtype = draw.shape(size=1000), draw.one_of(*INTEGERS)
        layer = draw.one_of(*INTEGER_OPERATIONS)(activation=draw.one_of(None, None, "relu", "relu6"))
        yield Case(layer, *(awkward_operand(draw.broadcastable(shape), dtype) for _ in "ab"))


@cases
def mixed_and_scaled_integers(draw: Draw) -> Iterator[Case]:
    mixes = (
        ("uint8", "uint8", "int16"),
        ("uint8", "int16", None),
        ("int16", "uint8", None),
        ("int16", "int16", "int32"),
    )
    for _ in draw.times(8, 300):
        a, b, output = draw.one_of(*mixes)
        kind = draw.one_of(functions.ArithmeticAddition, functions.ArithmeticSubtraction)
        layer = kind(policy=draw.one_of("wrap", "saturate"), output_dtype=output)
        yield Case(layer, awkward_operand((7, 67), a), awkward_operand(draw.broadcastable((7, 67)), b))
    for _ in draw.times(30, 1500):
        a, b, output = draw.one_of(*mixes, *((name, name, None) for name in INTEGERS[:5]))
        product = functions.PixelWiseMultiplication(
            scale=draw.one_of(1.0, 1 / 255, 0.5, 0.5 ** draw.integer(2, 15)),
            rounding=draw.one_of(*ROUNDINGS),
            policy=draw.one_of("wrap", "saturate"),
            output_dtype=output,
        )
        yield Case(product, awkward_operand((509,), a), awkward_operand((509,), b))


@cases
def compound_arithmetic(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(12, 500):
        shape, activation = draw.shape(draw.integer(1, 4)), draw_activation(draw)
        factors = (draw.operand((*draw.broadcastable(shape), 2)) for _ in "ab")
        yield Case(functions.ComplexPixelWiseMultiplication(activation=activation), *factors)
        fused = functions.AddMulAdd(activation=activation, keep_sum=draw.chance())
        yield Case(fused, shape, shape, draw.operand(shape[-1:]), draw.operand(shape[-1:]))
        layout, shape = draw.one_of("NHWC", "NCHW"), draw.shape(4)
        channels = (shape[layout.index("C")],)
        statistics = draw.operand(channels), draw.operand(channels, values=uniform(0.1, 3))
        yield Case(functions.NormalizePlanarYUVLayer(layout=layout), shape, *statistics)
