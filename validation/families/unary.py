"""Functions of one tensor, and casts."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.block_formats import block_format
from arm_compute_py.core.data_types import Array, data_type
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions import Cast, DepthConvertLayer
from arm_compute_py.runtime.functions.unary import UnaryFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.blocks import decode, encoded
from arm_compute_py.validation.families.activation import activate
from arm_compute_py.validation.values import given, normal, uniform, values, whole_range, with_specials

INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
EVERY_TYPE = ("bool", *INTEGERS, "float16", "float32", "float64")

# Each Function's formula, and its Arm NN workloads.
FORMULAS: dict[type[UnaryFunction], tuple[Callable[[Array], Array | Expected], str | tuple[()]]] = {
    functions.AbsLayer: (lambda x: exact(np.abs(x)), "Abs"),
    functions.NegLayer: (lambda x: exact(-x), "Neg"),
    functions.Sign: (lambda x: exact(np.sign(x)), ()),
    functions.BitwiseNot: (np.invert, ()),
    functions.RoundLayer: (lambda x: exact(np.rint(x)), ()),
    functions.Floor: (lambda x: exact(np.floor(x)), "FloorFloat"),
    functions.Ceil: (lambda x: exact(np.ceil(x)), ()),
    functions.Reciprocal: (np.reciprocal, ()),
    functions.RsqrtLayer: (lambda x: 1 / np.sqrt(x), "Rsqrt"),
    functions.ExpLayer: (np.exp, "Exp"),
    functions.LogLayer: (np.log, "Log"),
    functions.SinLayer: (np.sin, "Sin"),
    functions.CosLayer: (np.cos, ()),
    functions.Erf: (np.vectorize(math.erf, otypes=[float]), ()),
    functions.Mish: (lambda x: activate("mish", x), ()),
}


@values
def awkward(rng: Generator, shape: Shape, dtype: str) -> Array:
    """Magnitudes of every size that the type holds, and often those next to a power of two."""
    if dtype == "bool":
        return rng.random(shape) < 0.5
    if "float" in dtype:
        powers = rng.choice([-1.0, 1.0], shape) * 2.0 ** rng.integers(-27, 16 if dtype == "float16" else 66, shape)
        # Among these are ties of float16 and float32, and their neighbours.
        nudges = rng.choice([0, -(2.0**-24), 2.0**-24, 2.0**-11, 3 * 2.0**-11, 2.0**-11 + 2.0**-40, 0.25], shape)
        finite = powers * (1 + np.where(rng.random(shape) < 0.5, nudges, 0.99 * rng.random(shape)))
        return np.where(rng.random(shape) < 0.1, with_specials(1).make(rng, shape), finite)
    shifts = rng.integers(0, np.iinfo(dtype).bits, shape, np.uint64)
    edges = np.add(np.uint64(1) << shifts, rng.integers(-1, 2, shape).astype(np.uint64))
    sizes = np.where(rng.random(shape) < 0.5, edges, rng.integers(0, 2**64, shape, np.uint64) >> (63 - shifts))
    return np.asarray(np.where(rng.random(shape) < 0.5, sizes, np.negative(sizes)).astype(dtype))


def awkward_operand(shape: Shape, dtype: str) -> Operand:
    return Operand(shape, dtype, awkward(dtype))


def fit(numbers: Array, dtype: object, policy: str) -> Array:
    """Python's own integers, wrapped or saturated into a type."""
    limits = np.iinfo(str(dtype))
    span = limits.max - limits.min + 1
    if policy == "saturate":
        fitted = [min(max(number, limits.min), limits.max) for number in np.ravel(numbers).tolist()]
    else:
        fitted = [(number - limits.min) % span + limits.min for number in np.ravel(numbers).tolist()]
    return np.array(fitted, limits.dtype).reshape(np.shape(numbers))


@reference(*FORMULAS)
def unary(layer: UnaryFunction, x: Array) -> Array | Expected:
    formula, _ = FORMULAS[type(layer)]
    return formula(x)


@reference(Cast, DepthConvertLayer)
def cast(layer: Cast, x: Array) -> Expected:
    x = decode(x) if x.dtype.names else x
    if blocks := block_format(layer.dtype):
        return encoded(x, blocks.dtype)
    dtype = data_type(layer.dtype)
    if dtype.kind not in "iu":
        return exact(x.astype(dtype))
    if x.dtype.kind != "f":
        return exact(fit(x, dtype, layer.policy))
    whole = np.frompyfunc(math.trunc, 1, 1)(np.nan_to_num(x))
    return exact(fit(np.asarray(whole, object), dtype, "saturate"))


@cases
def unary_functions(draw: Draw) -> Iterator[Case]:
    length = 20011 if draw.nightly else 1021
    ties = given([-8388607.5, -2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 4194304.5, 8388607.5, 8388609])
    for kind, (_, workload) in FORMULAS.items():
        types = [name for name in (*INTEGERS, "float32") if np.dtype(name) in kind.types]
        for dtype in types:
            yield Case(kind(), awkward_operand((length,), dtype), serves=workload)
        if "float32" in types:
            for spread in (uniform(-4, 4), uniform(-85, 85), uniform(-3e6, 3e6), whole_range(), ties):
                yield Case(kind(), Operand((length,), values=spread))
        for _ in draw.times(2, 200):
            dtype = draw.one_of(*types)
            yield Case(kind(), Operand(draw.shape(), dtype, normal(3) if dtype == "float32" else None))


@cases
def casts(draw: Draw) -> Iterator[Case]:
    for source in EVERY_TYPE:
        for target in EVERY_TYPE:
            operand = awkward_operand((5003 if draw.nightly else 509,), source)
            yield Case(Cast(target), operand, serves="Cast")
            if source in INTEGERS and target in INTEGERS and not np.can_cast(source, target):
                yield Case(Cast(target, policy="saturate"), operand)
    yield Case(DepthConvertLayer("float32"), awkward_operand((3, 3001), "float16"), serves="ConvertFp16ToFp32")
    yield Case(DepthConvertLayer("float16"), awkward_operand((3, 3001), "float32"), serves="ConvertFp32ToFp16")
    for _ in draw.times(10, 1000):
        layer = draw.one_of(Cast, DepthConvertLayer)(draw.one_of(*EVERY_TYPE), policy=draw.one_of("wrap", "saturate"))
        yield Case(layer, awkward_operand(draw.shape(size=1000), draw.one_of(*EVERY_TYPE)))
