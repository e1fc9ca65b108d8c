"""What an array holds, in a few numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.tools.printing import print_table


@dataclass(frozen=True)
class Summary:
    """The statistics cover the finite elements, and are None if there are none."""

    dtype: str
    shape: Shape
    minimum: float | None
    mean: float | None
    maximum: float | None
    not_finite: int


def summarize(array: Array) -> Summary:
    finite = array[np.isfinite(array)]
    if finite.size == 0:
        return Summary(str(array.dtype), array.shape, None, None, None, array.size)
    minimum, mean, maximum = float(finite.min()), float(finite.mean(dtype=np.float64)), float(finite.max())
    return Summary(str(array.dtype), array.shape, minimum, mean, maximum, array.size - finite.size)


def print_summaries(outputs: Mapping[str, Array]) -> None:
    rows: list[Sequence[object]] = [("output", "type", "shape", "min", "mean", "max", "not finite")]
    for name, array in outputs.items():
        summary = summarize(array)
        figures = [
            "-" if value is None else f"{value:.6g}" for value in (summary.minimum, summary.mean, summary.maximum)
        ]
        rows.append((name, summary.dtype, summary.shape, *figures, summary.not_finite))
    print_table(rows)
