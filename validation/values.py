"""Seeded ways to fill an operand. Their names are part of a case's id."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.tensor_info import Shape

P = ParamSpec("P")


@dataclass(frozen=True)
class Values:
    name: str
    make: Callable[[Generator, Shape], Array] = field(compare=False)
    """Its result is cast to the operand's type."""


def values(make: Callable[Concatenate[Generator, Shape, P], Array]) -> Callable[P, Values]:
    """Turns `make(rng, shape, *parameters)` into a function of the parameters alone, for `Operand(values=...)`."""

    @wraps(make)
    def with_parameters(*args: P.args, **kwargs: P.kwargs) -> Values:
        parameters = [*map(str, args), *(f"{name}={value}" for name, value in kwargs.items())]
        name = f"{make.__name__}({','.join(parameters)})".replace(" ", "")
        return Values(name, lambda rng, shape: make(rng, shape, *args, **kwargs))

    return with_parameters


@values
def normal(rng: Generator, shape: Shape, deviation: float = 1, mean: float = 0) -> Array:
    return rng.normal(mean, deviation, shape)


@values
def uniform(rng: Generator, shape: Shape, low: float, high: float) -> Array:
    return rng.uniform(low, high, shape)


@values
def integers(rng: Generator, shape: Shape, low: int, high: int) -> Array:
    """From `low` to `high`, both included."""
    return rng.integers(low, high, shape, np.int64 if low < 0 else np.uint64, endpoint=True)


@values
def whole_range(rng: Generator, shape: Shape, lowest: float = 1e-37, highest: float = 3e38) -> Array:
    """Both signs, and magnitudes whose logarithms are spread evenly."""
    magnitudes = np.exp(rng.uniform(np.log(lowest), np.log(highest), shape))
    return np.where(rng.random(shape) < 0.5, magnitudes, -magnitudes)


@values
def with_specials(rng: Generator, shape: Shape, share: float = 0.2) -> Array:
    """Normal values, with NaN, the infinities and the zeros in a share of the places."""
    specials = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
    return np.where(rng.random(shape) < share, specials, rng.normal(size=shape))


@values
def given(rng: Generator, shape: Shape, elements: ArrayLike) -> Array:
    """These elements in C order, repeated if there are too few."""
    return np.resize(elements, shape)


def default_values(dtype: DataType) -> Values:
    if dtype.kind == "b":
        return integers(0, 1)
    if dtype.kind in "iu":
        return integers(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    return normal()
