"""A case: one Function and a description of its operands. It holds no data until it is run."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from arm_compute_py.core.block_formats import type_label
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.validation.blocks import random_blocks
from arm_compute_py.validation.rounding import quantize
from arm_compute_py.validation.values import Values, default_values, given


@dataclass(frozen=True)
class Operand:
    """By default floats are standard normal, integers cover their type, and blocks are random bytes."""

    shape: Shape
    dtype: DTypeLike = "float32"
    values: Values | None = None
    _: KW_ONLY
    constant: bool = False
    """Whether `configure` gets its values, or only `run`."""
    quantization: QuantizationInfo | None = None
    """With it, `values` are real numbers, and what is generated is a Tensor."""

    @cached_property
    def info(self) -> TensorInfo:
        return TensorInfo(self.shape, self.dtype, self.quantization)

    def generate(self, rng: Generator) -> Any:
        dtype = self.info.dtype
        if dtype.names:
            return random_blocks(rng, self.info)
        elements = np.asarray((self.values or default_values(dtype)).make(rng, self.info.static_shape))
        if self.quantization is None:
            with np.errstate(over="ignore"):
                return elements.astype(dtype)
        elements = quantize(elements, dtype, self.quantization) if self.values else elements.astype(dtype)
        return Tensor(elements, quantization=self.quantization)

    def __str__(self) -> str:
        described = f"{'const:' * self.constant}{type_label(self.info.dtype)}[{'x'.join(map(str, self.shape))}]"
        described += _spelled(self.quantization) if self.quantization else ""
        return f"{described}~{self.values.name}" if self.values else described


def constant(shape: Shape, dtype: DTypeLike = "float32", values: Values | None = None) -> Operand:
    return Operand(shape, dtype, values, constant=True)


class Case:
    """An operand is an `Operand`, a shape for a float32 input, a small array for a given constant, or None.

    `serves` names the Arm NN workloads that the case stands for. Every sample for a CPU keeps a `tile_edge`.
    `precision` is that of the `Context`.
    """

    reference: Callable[..., Any] | None = None
    """Of the operands, where the Function has none of its own."""
    skipped: str | None = None
    """Why it cannot be checked anywhere."""

    def __init__(
        self,
        function: Function,
        *operands: Operand | Shape | Array | None,
        serves: str | Sequence[str] = (),
        tile_edge: bool = False,
        precision: str | None = None,
    ) -> None:
        self.function = function
        self.operands = tuple(map(_as_operand, operands))
        self.tile_edge = tile_edge
        self.precision = precision
        self.serves = (serves,) if isinstance(serves, str) else tuple(serves)

    @cached_property
    def id(self) -> str:
        """The same on every machine, with every seed, and after the Function gains an attribute."""
        return f"{_spelled(self.function)}({','.join(map(str, self.operands))})" + (
            f"@{self.precision}" if self.precision else ""
        )

    @cached_property
    def digest(self) -> int:
        return int(short_id(self.id), 16)

    @cached_property
    def name(self) -> str:
        """Of the Function."""
        return type(self.function).__name__

    def matches(self, texts: Iterable[str]) -> bool:
        """Whether any is part of its id, in either case, or is its short id."""
        return any(text.lower() in self.id.lower() or text == f"{self.digest:016x}" for text in texts)

    def __repr__(self) -> str:
        return self.id


def short_id(case_id: str) -> str:
    """Sixteen hexadecimal digits, which are easier to type."""
    return hashlib.blake2b(case_id.encode(), digest_size=8).hexdigest()


def _as_operand(operand: Operand | Shape | Array | None) -> Operand | None:
    if isinstance(operand, np.ndarray):
        return constant(operand.shape, operand.dtype, given(operand.ravel().tolist()))
    return Operand(operand) if isinstance(operand, tuple) else operand


def _spelled(value: object) -> str:
    """With no spaces, and without the attributes that have their defaults."""
    if isinstance(value, QuantizationInfo):
        per_channel = f",{len(value.scales)}@{value.axis}" * value.per_channel
        return f"Q({value.scales[0]:.4g},{value.zero_points[0]}{per_channel})"
    if is_dataclass(value) and not isinstance(value, type):
        changed = [field.name for field in fields(value) if field.default != getattr(value, field.name)]
        attributes = ",".join(f"{name}={_spelled(getattr(value, name))}" for name in sorted(changed))
        return f"{type(value).__name__}({attributes})"
    if isinstance(value, tuple):
        return f"({','.join(map(_spelled, value))})"
    return value.__name__ if isinstance(value, type) else str(value)
