"""Elementwise arithmetic on several tensors, which broadcast as in NumPy."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, INT64, INTEGER_TYPES, DataType, data_type
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.complex_product import ComplexProductKernel
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD, Operand, Operation, cast
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activated
from arm_compute_py.runtime.functions.checks import require_float, require_shape, require_types
from arm_compute_py.runtime.functions.scalars import PairwiseFunction, with_one_type
from arm_compute_py.runtime.functions.spatial import channel_axis
from arm_compute_py.runtime.functions.unary import ARITHMETIC_TYPES, POLICIES
from arm_compute_py.runtime.program import Program, broadcast_shapes

__all__ = [
    "AddMulAdd",
    "ArithmeticAddition",
    "ArithmeticDivision",
    "ArithmeticSubtraction",
    "BitwiseAnd",
    "BitwiseOr",
    "BitwiseXor",
    "ComplexPixelWiseMultiplication",
    "ElementwiseMax",
    "ElementwiseMin",
    "ElementwisePower",
    "ElementwiseSquaredDiff",
    "NormalizePlanarYUVLayer",
    "PReluLayer",
    "PixelWiseMultiplication",
]

ROUNDINGS = ("to_zero", "to_nearest_up", "to_nearest_even")
MAX_SCALE_SHIFT = 15


@dataclass(frozen=True, kw_only=True)
class BinaryFunction(PairwiseFunction):
    operation: ClassVar[str]
    types: ClassVar[frozenset[DataType]] = ARITHMETIC_TYPES

    activation: Activation = None

    def lower(self, program: Program, a: View, b: View) -> View:
        a, b = with_one_type(a, b)
        dtype = self.result_type(a, b)
        return program.compute(activated(self.expression(cast(a, dtype), cast(b, dtype)), self.activation))

    def result_type(self, a: View, b: View) -> DataType:
        require_types(self.types, a=a, b=b)
        return a.dtype

    def expression(self, a: Operand, b: Operand) -> Operand:
        return Operation(self.operation)(a, b)


@dataclass(frozen=True, kw_only=True)
class OverflowingFunction(BinaryFunction):
    policy: str = "wrap"

    def result_type(self, a: View, b: View) -> DataType:
        require_choice("policy", self.policy, POLICIES)
        if {a.dtype, b.dtype} <= INTEGER_TYPES:
            dtype = b.dtype if np.can_cast(a.dtype, b.dtype) else a.dtype
        else:
            dtype = super().result_type(a, b)
        if self.output_dtype is not None and dtype in INTEGER_TYPES:
            dtype = data_type(self.output_dtype)
        if dtype not in self.types or not all(_holds(dtype, view.dtype) for view in (a, b)):
            raise Error(f"a is {a.dtype} and b is {b.dtype}, expected types that the output's {dtype} holds")
        return dtype

    def expression(self, a: Operand, b: Operand) -> Operand:
        saturates = self.policy == "saturate" and a.dtype in INTEGER_TYPES
        return Operation(f"{self.operation}_saturate" if saturates else self.operation)(a, b)


def _holds(wide: DataType, narrow: DataType) -> bool:
    return (wide.kind == "f") == (narrow.kind == "f") and np.can_cast(narrow, wide)


class ArithmeticAddition(OverflowingFunction):
    """a + b, and then the `activation`, for float32 or integers.

    An integer that overflows wraps, or with `policy="saturate"` stops at its type's limit. Integer types may be
    mixed where one holds the other, such as uint8 with int16. The result has the wider type, or a still wider
    `output_dtype`. A Python number takes the type of the tensor beside it.
    """

    operation = "add"


class ArithmeticSubtraction(OverflowingFunction):
    """a - b, with the types and attributes of `ArithmeticAddition`."""

    operation = "subtract"


@dataclass(frozen=True, kw_only=True)
class PixelWiseMultiplication(OverflowingFunction):
    """a * b * scale, with the types and attributes of `ArithmeticAddition`.

    For integers, `scale` is 1/255 or 1/2^n with n from 0 to 15, and the exact product is rounded by `rounding`:
    "to_zero", "to_nearest_up" or "to_nearest_even". Scaling and saturating take types up to int32.
    """

    operation = "multiply"

    scale: float = 1.0
    rounding: str = "to_zero"

    def expression(self, a: Operand, b: Operand) -> Operand:
        require_choice("rounding", self.rounding, ROUNDINGS)
        if self.scale == 1 and (a.dtype == FLOAT32 or self.policy == "wrap"):
            return MULTIPLY(a, b)
        if a.dtype == FLOAT32:
            return Operation("linear", self.scale)(MULTIPLY(a, b))
        if not np.can_cast(a.dtype, INT32):
            raise Error(f"a product of {a.dtype} cannot be scaled or saturated, expected a type that int32 holds")
        wide = INT32 if np.can_cast(a.dtype, np.int16) else INT64
        product = MULTIPLY(cast(a, wide), cast(b, wide))
        return cast(self._scaled(product), a.dtype, saturate=self.policy == "saturate")

    def _scaled(self, product: Operand) -> Operand:
        if math.isclose(self.scale, 1 / 255, rel_tol=1e-6):
            return Operation("over_255_to_zero" if self.rounding == "to_zero" else "over_255_to_nearest")(product)
        for shift in range(MAX_SCALE_SHIFT + 1):
            if self.scale == 0.5**shift:
                return Operation(f"shift_{self.rounding}", shift)(product) if shift else product
        raise Error(f"scale is {self.scale}, expected 1/255 or 1/2^n with n up to {MAX_SCALE_SHIFT} for integers")


class ArithmeticDivision(BinaryFunction):
    """a / b, for float32 or integers. An integer quotient is rounded toward zero, and is 0 where b is."""

    operation = "divide"


class ElementwiseMax(BinaryFunction):
    """The larger of a and b, or NaN if either is, for float32 or integers."""

    operation = "maximum"


class ElementwiseMin(BinaryFunction):
    """The smaller of a and b, or NaN if either is, for float32 or integers."""

    operation = "minimum"


class ElementwisePower(BinaryFunction):
    """a to the power b.

    For float32 it has the special cases of C's `pow`, so a negative base takes whole exponents. Integers wrap,
    and with a negative exponent they give the reciprocal, rounded toward zero, or 0 where a is.
    """

    operation = "power"

    def expression(self, a: Operand, b: Operand) -> Operand:
        if isinstance(b, View) and b.is_constant and b.size == 1 and isinstance(a, View) and b.rank <= a.rank:
            if b.value.item() == 2:
                return MULTIPLY(a, a)
            if b.value.item() == 3:
                return MULTIPLY(MULTIPLY(a, a), a)
        return super().expression(a, b)


class ElementwiseSquaredDiff(BinaryFunction):
    """(a - b) * (a - b), for float32 or integers, which wrap."""

    operation = "squared_diff"


class PReluLayer(BinaryFunction):
    """a, but a * b where a is below zero, for float32."""

    operation = "prelu"
    types = frozenset({FLOAT32})


class BitwiseAnd(BinaryFunction):
    """a & b, for integers."""

    operation = "bitwise_and"
    types = INTEGER_TYPES


class BitwiseOr(BinaryFunction):
    """a | b, for integers."""

    operation = "bitwise_or"
    types = INTEGER_TYPES


class BitwiseXor(BinaryFunction):
    """a ^ b, for integers."""

    operation = "bitwise_xor"
    types = INTEGER_TYPES


@dataclass(frozen=True, kw_only=True)
class ComplexPixelWiseMultiplication(Function):
    """a * b for complex numbers, whose real and imaginary parts are a last axis of two float32.

    The `activation` is applied to each part.
    """

    activation: Activation = None

    def lower(self, program: Program, a: View, b: View) -> View:
        require_float(a=a, b=b)
        if a.shape[-1:] != (2,) or b.shape[-1:] != (2,):
            raise Error(f"a has shape {a.shape} and b {b.shape}, expected a last axis of 2 in both")
        product = View.empty(broadcast_shapes([a.shape, b.shape]))
        program.add(ComplexProductKernel(a, b, product))
        return program.compute(activated(product, self.activation))


@dataclass(frozen=True, kw_only=True)
class AddMulAdd(Function):
    """A residual sum and the batch normalization after it, for float32.

    Gives a + b, and the `activation` of that times `scale` plus `shift`, which are vectors along the last axis.
    With `keep_sum=False` it gives the second alone.
    """

    activation: Activation = None
    keep_sum: bool = True

    @property
    def output_count(self) -> int:
        return 2 if self.keep_sum else 1

    def lower(self, program: Program, a: View, b: View, scale: View, shift: View) -> tuple[View, ...]:
        require_float(a=a, b=b, scale=scale, shift=shift)
        total = program.compute(ADD(a, b))
        require_shape(total.shape[-1:], scale=scale, shift=shift)
        result = program.compute(activated(MULTIPLY_ADD(total, scale, shift), self.activation))
        return (total, result) if self.keep_sum else (result,)


@dataclass(frozen=True, kw_only=True)
class NormalizePlanarYUVLayer(Function):
    """(x - mean) / std for float32, where `mean` and `std` have a value for each channel of the `layout`."""

    layout: str = "NHWC"

    def lower(self, program: Program, x: View, mean: View, std: View) -> View:
        require_float(x=x, mean=mean, std=std)
        axis = channel_axis(self.layout, x)
        require_shape((x.shape[axis],), mean=mean, std=std)
        centred = Operation("subtract")(x.move_axis(axis, -1), mean)
        return program.compute(Operation("divide")(centred, std)).move_axis(-1, axis)
