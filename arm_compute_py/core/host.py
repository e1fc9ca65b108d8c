"""The command that every back end leaves to Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arm_compute_py.core.kernel import Command
from arm_compute_py.core.view import View


@dataclass(frozen=True)
class PythonCommand(Command):
    """A call that takes an array for each input, and returns an array or a tuple of them for the outputs."""

    function: Callable[..., object]
    inputs: Sequence[View]
    outputs: Sequence[View]
