"""Functions over users' own kernels."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.custom import CCall, CustomKernel, OpenClCall, Operand, Tunable
from arm_compute_py.core.kernels.custom.kernel import CFunction
from arm_compute_py.core.kernels.custom.settings import expand
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.program import Program

Call = TypeVar("Call")

__all__ = ["CCall", "CustomFunction", "OpenClCall", "Operand", "PythonFunction", "Tunable"]


@dataclass(frozen=True, kw_only=True)
class CustomFunction(Function):
    """The base of a user's own Function. A subclass is a frozen dataclass, with one or more of these methods:

    - `opencl(*inputs, *outputs)` gets `Operand`s and returns an `OpenClCall`, for the OpenCL target.
    - `c(*inputs, *outputs)` gets `Operand`s and returns a `CCall`, for the CPU target.
    - `python(*inputs)` gets arrays and returns the outputs, for a target that has neither.

    Each must write every element of its outputs, from its inputs alone. With several outputs, set `output_count`.
    """

    narrow_types = "own"
    is_foldable = False  # its kernel may exist only for OpenCL

    def infer(self, *inputs: Any, **unused: Any) -> TensorInfo | tuple[TensorInfo, ...]:
        """The outputs' infos, from the inputs' `TensorInfo`s. By default each is like the first input."""
        if not inputs:
            raise Error("got no inputs, expected one for the output to be like")
        return (inputs[0],) * self.output_count

    def lower(self, program: Program, *inputs: View) -> tuple[View, ...]:
        _require_dataclass(type(self))
        results = tuple(map(View.of_info, self._output_infos([view.info for view in inputs])))
        operands = [Operand(position, view.shape, view.dtype) for position, view in enumerate([*inputs, *results])]
        opencl, c = self._describe("opencl", OpenClCall, operands), self._describe("c", CCall, operands)
        python = getattr(self, "python", None)
        if not (opencl or c or python):
            raise Error("it has no kernel, expected a method named opencl, c or python")
        on_device = expand(opencl, operands) if opencl else None
        on_cpu = CFunction.of(c, operands) if c else None
        program.add(CustomKernel(inputs, results, on_device, on_cpu, python))
        return results

    def _output_infos(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        inferred = _call("infer", self.infer, inputs)
        infos = inferred if isinstance(inferred, tuple | list) else (inferred,)
        if len(infos) != self.output_count or not all(isinstance(info, TensorInfo) for info in infos):
            raise Error(
                f"infer returned {inferred!r}, expected as many TensorInfos as output_count, {self.output_count}"
            )
        return infos

    def _describe(self, method: str, kind: type[Call], operands: Sequence[Operand]) -> Call | None:
        call = _call(method, getattr(self, method), operands) if hasattr(self, method) else None
        if call is not None and not isinstance(call, kind):
            raise Error(f"{method} returned a {type(call).__name__}, expected {kind.__name__} or None")
        return call


@dataclass(frozen=True, kw_only=True)
class PythonFunction(CustomFunction):
    """A callable from arrays to an array, or to a tuple of `count` of them. It runs on the host.

    `outputs` is the result's `TensorInfo`, a tuple of them, or a callable that gives either from the inputs' infos.
    By default each result is like the first input.
    """

    function: Callable[..., Any] = field(kw_only=False)
    outputs: TensorInfo | tuple[TensorInfo, ...] | Callable[..., Any] | None = None
    count: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise Error(f"function is a {type(self.function).__name__}, expected a callable")

    def __hash__(self) -> int:
        """A callable object need not be hashable."""
        return id(self.function)

    @property
    def output_count(self) -> int:
        return len(self.outputs) if isinstance(self.outputs, tuple) else self.count

    def infer(self, *inputs: TensorInfo) -> TensorInfo | tuple[TensorInfo, ...]:
        if self.outputs is None:
            return super().infer(*inputs)
        return _call("outputs", self.outputs, inputs) if callable(self.outputs) else self.outputs

    def python(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def _call(name: str, method: Callable[..., Call], operands: Sequence[object]) -> Call:
    signature = inspect.signature(method)
    try:
        signature.bind(*operands)
    except TypeError as error:
        raise Error(f"{name} takes ({', '.join(signature.parameters)}), and got {len(operands)} operands") from error
    return method(*operands)


def _require_dataclass(kind: type) -> None:
    """Plans are cached by a Function's fields, so an attribute outside them would meet another value's plan."""
    for base in kind.__mro__[:-1]:
        if "__init__" in vars(base) and "__dataclass_fields__" not in vars(base):
            raise Error(f"{base.__name__} defines __init__, expected a frozen dataclass with its attributes as fields")
