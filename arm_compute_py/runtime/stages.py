"""A plan as a sequence of command lists, with users' Python between them."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.host import PythonCommand
from arm_compute_py.core.view import View
from arm_compute_py.runtime.backend import Data, DeviceArray, Entry

Slots = TypeVar("Slots")
"""The memory that one run brings, in a back end's own terms."""
Stage: TypeAlias = Callable[[Slots, list[float] | None], None]
Finder: TypeAlias = Callable[[Slots], Data]


def link_stages(
    entries: Sequence[Entry],
    link_commands: Callable[[Sequence[Entry]], Stage[Slots]],
    link_view: Callable[[View], Finder[Slots]],
) -> Stage[Slots]:
    """The back end links each run of its own commands, and says where a view's data will be."""
    stages: list[Stage[Slots]] = []
    for is_python, run in itertools.groupby(entries, lambda entry: isinstance(entry.command, PythonCommand)):
        if is_python:
            stages += [_python_stage(entry, link_view) for entry in run]
        else:
            stages.append(link_commands(list(run)))

    def run_all(slots: Slots, seconds: list[float] | None) -> None:
        for stage in stages:
            stage(slots, seconds)

    return stages[0] if len(stages) == 1 else run_all


def _python_stage(entry: Entry, link_view: Callable[[View], Finder[Slots]]) -> Stage[Slots]:
    command = cast(PythonCommand, entry.command)
    function, layer = command.function, entry.layer
    sources, targets = list(map(link_view, command.inputs)), list(map(link_view, command.outputs))

    def run(slots: Slots, seconds: list[float] | None) -> None:
        start = time.perf_counter()
        with naming(f"layer {layer!r}"):
            _call(function, [find(slots) for find in sources], [find(slots) for find in targets])
        if seconds is not None:
            seconds.append(time.perf_counter() - start)

    return run


def _call(function: Callable[..., object], inputs: Sequence[Data], outputs: Sequence[Data]) -> None:
    # Copies, which the function may keep or change: the arena is soon reused, and inputs may have other readers.
    arrays = [data.read() if isinstance(data, DeviceArray) else data.copy() for data in inputs]
    try:
        returned = function(*arrays)
    except Exception as error:
        raise Error(f"its Python function raised {type(error).__name__}: {error}") from error
    results = returned if isinstance(returned, tuple | list) else (returned,)
    if len(results) != len(outputs):
        raise Error(f"its Python function returned {len(results)} results, expected {len(outputs)}")
    for result, output in zip(results, outputs, strict=True):
        if isinstance(output, DeviceArray):
            output.write(_checked(result, output))
        else:
            output[...] = _checked(result, output)


def _checked(result: Any, output: Data) -> Array:
    """Floats are rounded to the output's width, since NumPy so readily widens them."""
    expected = f"expected {output.dtype}{output.shape}"
    if not hasattr(result, "__array__"):
        raise Error(f"its Python function returned a {type(result).__name__}, {expected}")
    array = np.asarray(result)
    same_type = array.dtype == output.dtype or array.dtype.kind == output.dtype.kind == "f"
    if array.shape != output.shape or not same_type:
        raise Error(f"its Python function returned {array.dtype}{array.shape}, {expected}")
    return array.astype(output.dtype, copy=False)
