"""Checks of operands and attributes that many Functions make."""

from collections.abc import Collection

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.view import View


def require_types(allowed: Collection[DataType], **operands: View | None) -> None:
    """Every operand that is there has the same type, which is one of those allowed."""
    present = {name: view for name, view in operands.items() if view is not None}
    for name, view in present.items():
        if view.dtype not in allowed:
            raise Error(f"{name} is {view.dtype}, expected {' or '.join(sorted(map(str, allowed)))}")
    if len({view.dtype for view in present.values()}) > 1:
        described = " and ".join(f"{name} is {view.dtype}" for name, view in present.items())
        raise Error(f"{described}, expected one type")


def require_float(**operands: View | None) -> None:
    require_types([FLOAT32], **operands)


def require_rank(rank: int, **operands: View) -> None:
    for name, view in operands.items():
        if view.rank != rank:
            raise Error(f"{name} has shape {view.shape}, expected {rank} axes")


def require_shape(shape: Shape, **operands: View | None) -> None:
    for name, view in operands.items():
        if view is not None and view.shape != shape:
            raise Error(f"{name} has shape {view.shape}, expected {shape}")


def checked_axis(axis: int, rank: int) -> int:
    """Counted from the front."""
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise Error(f"axis is {axis!r}, expected an integer from {-rank} to {rank - 1}")
    return axis % rank


def checked_axes(axes: int | tuple[int, ...] | None, rank: int) -> list[int]:
    """Distinct axes, counted from the front. None stands for all."""
    listed = range(rank) if axes is None else axes if isinstance(axes, tuple) else (axes,)
    checked = [checked_axis(axis, rank) for axis in listed]
    if len(set(checked)) < len(checked):
        raise Error(f"the axes {axes} name one axis twice")
    return checked


def checked_integers(name: str, value: object, count: int | None = None, minimum: int | None = None) -> tuple[int, ...]:
    """With a `count`, a single integer stands for that many."""
    values = (value,) * count if isinstance(value, int) and count is not None else value
    if not (
        isinstance(values, tuple)
        and count in (None, len(values))
        and all(isinstance(item, int) and (minimum is None or item >= minimum) for item in values)
    ):
        expected = "integers" if count is None else "an integer" if count == 1 else f"one or {count} integers"
        raise Error(f"{name} is {value!r}, expected {expected}{'' if minimum is None else f' of at least {minimum}'}")
    return values


def checked_numbers(
    name: str, value: object, count: int | None = None, *, positive: bool = False, finite: bool = True
) -> tuple[float, ...]:
    """With a `count`, a single number stands for that many. Finite means as a float32."""
    values = (value,) * count if isinstance(value, int | float) and count is not None else value
    limits = np.finfo(FLOAT32)
    lowest, highest = float(limits.tiny if positive else limits.min), float(limits.max)
    if not (
        isinstance(values, tuple)
        and count in (None, len(values))
        and all(isinstance(item, int | float) for item in values)
        and all(lowest <= item <= highest or not (finite or np.isfinite(float(item))) for item in values)
    ):
        amount = "" if count is None else "a " if count == 1 else f"one or {count} "
        kind = "positive " if positive else "finite " if finite else ""
        raise Error(f"{name} is {value!r}, expected {amount}{kind}number{'s' * (count != 1)}")
    return tuple(map(float, values))
