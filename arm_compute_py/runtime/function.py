"""The one definition of an operator: the single layer, the graph node and what validation tests."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, cast

import numpy as np

from arm_compute_py.core.collector import collector_paused
from arm_compute_py.core.data_types import DataType, data_type
from arm_compute_py.core.errors import Error, naming, out_of_memory, require_instance
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.block_operands import decoded
from arm_compute_py.runtime.context import Context, given_or_default
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.narrow_operands import (
    can_move,
    is_real,
    leading_type,
    narrowed,
    result_type,
    tagged,
    widen_operands,
)
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.program import Program, Result
from arm_compute_py.runtime.tensor import Tensor, as_operand, constant_view

# What an attribute may hold, by its annotation. `lower` checks those of any other type.
_PLAIN_ATTRIBUTES: dict[object, tuple[Any, str]] = {float: (int | float, "a number"), bool: (int, "True or False")}


@dataclass(frozen=True, kw_only=True)
class Function(ABC):
    """An operator and its attributes. A subclass is a frozen dataclass that defines `lower`.

    Quantized and 16-bit float operands stand for float32, and the results are rounded to the type of the first operand,
    unless `output_quantization` or `output_dtype` say otherwise. An operand of a block format counts as float32.
    """

    narrow_types: ClassVar[str] = "widen"
    """What `lower` sees of those operands. With "widen" it sees float32, as above. "widen_inputs"
    leaves the results float32 by default. With "move" it sees them as they are, and results of the first operand's
    type get its quantization. With "own" it sees to everything itself."""

    block_operands: ClassVar[tuple[str, ...]] = ()
    """The operands that `lower` sees as blocks, if they have a block format. Others are decoded to float32."""

    is_foldable: ClassVar[bool] = True
    """Whether its results for constant operands may be computed ahead, on the CPU."""

    output_quantization: QuantizationInfo | None = None
    output_dtype: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            value = _hashable(value)
            accepted, expected = _PLAIN_ATTRIBUTES.get(field.type, (Hashable, "a number, a name or a tuple"))
            if not isinstance(value, accepted):
                raise Error(f"{type(self).__name__}: {field.name} is {value!r}, expected {expected}")
            object.__setattr__(self, field.name, value)
        if self.output_quantization is not None:
            require_instance(f"{type(self).__name__}: output_quantization", self.output_quantization, QuantizationInfo)
        if self.output_dtype is not None:
            with naming(f"{type(self).__name__}: output_dtype"):
                object.__setattr__(self, "output_dtype", data_type(self.output_dtype).name)

    @abstractmethod
    def lower(self, program: Program, /, *inputs: Any, **unused: Any) -> Result | tuple[Result, ...]:
        """Check the inputs, which are views, add the kernels to the program, and return the outputs."""

    @property
    def output_count(self) -> int:
        return 1

    @property
    def chooses_output_type(self) -> bool:
        return bool(self.output_quantization or self.output_dtype)

    @property
    def static_inputs(self) -> Sequence[int]:
        """The positions of the inputs whose values `lower` reads, such as a shape."""
        return ()

    def __call__(self, *inputs: Any, context: Context | None = None, out: Any = None) -> Any:
        """Run once. The plan is cached by the inputs' shapes and types, and their contents never are."""
        operands = [as_operand(operand) for operand in inputs]
        layer = self.layer_for(operands, given_or_default(context))
        return layer.run(*[operands[index] for index in layer.positions], out=out)

    def layer_for(self, operands: Sequence[Any], context: Context) -> Layer:
        """The cached layer that a call with these arrays or Tensors runs."""
        static = self.static_inputs
        key = (self, *[_signature(operand, index in static) for index, operand in enumerate(operands)])
        layer: Layer | None = context.layers.get(key)
        if layer is None:
            described = [
                operand if operand is None or index in static else _info_of(operand)
                for index, operand in enumerate(operands)
            ]
            layer = context.layers.put(key, self.configure(*described, context=context))
        return layer

    def validate(self, *inputs: Any) -> Any:
        """The output's `TensorInfo`, or a tuple of them, or else an `Error`. Inputs are infos or arrays."""
        views = [_described_view(operand, index in self.static_inputs) for index, operand in enumerate(inputs)]
        infos = tuple(result.info for result in self.apply(Program(), views))
        return infos[0] if self.output_count == 1 else infos

    def configure(self, *inputs: Any, context: Context | None = None) -> Layer:
        """Plan once, to run many times. Each `TensorInfo` is an input of `run`, and each array a constant."""
        try:
            return self._configure(inputs, given_or_default(context))
        except MemoryError as error:
            raise out_of_memory(error) from error

    @collector_paused()
    def _configure(self, inputs: Sequence[Any], context: Context) -> Layer:
        positions = [index for index, operand in enumerate(inputs) if isinstance(operand, TensorInfo)]
        views = [
            View.of_info(operand) if isinstance(operand, TensorInfo) else constant_view(operand) for operand in inputs
        ]
        program = Program(context.precision)
        results = self.apply(program, views)
        named_inputs = {_operand_name(type(self), index): view for index in positions if (view := views[index])}
        named_outputs = {f"result {index}": result for index, result in enumerate(results)}
        return Layer(Plan(context, program, named_inputs, named_outputs), positions)

    def bind(self, *operands: object, name: str | None = None) -> "Binding":
        """For a `Stream`. Operands are streams, arrays or `.npy` paths. With no stream, its tail comes first."""
        return Binding(self, operands, name)

    def apply(self, program: Program, inputs: Sequence[Result | None], name: str = "") -> tuple[Result, ...]:
        """Lower as one layer, which errors and profiles then name."""
        kind = type(self).__name__
        program.layer = name or kind
        with naming(f"{kind} {name!r}" if name else kind):
            _check_operands(type(self), inputs)
            operands = cast(list[View | None], list(inputs))
            for index, view in enumerate(operands):
                if view and view.dtype.names and _parameter(type(self), index).name not in self.block_operands:
                    operands[index] = decoded(program, view)
            return self._lower_any_types(program, operands)

    def default_quantization(self, dtype: DataType) -> QuantizationInfo | None:
        """Of a result of that integer type, where the first operand's would not suit its range."""
        return None

    def _lower_any_types(self, program: Program, operands: Sequence[View | None]) -> tuple[Result, ...]:
        if self.narrow_types == "own":
            return _as_tuple(self.lower(program, *operands))
        leading = leading_type(operands)
        if self.narrow_types == "move" and not self.chooses_output_type and can_move(operands):
            return tuple(tagged(result, leading) for result in _as_tuple(self.lower(program, *operands)))
        names = (_operand_name(type(self), index) for index in range(len(operands)))
        results = _as_tuple(self.lower(program, *widen_operands(program, names, operands)))
        asks_only_type = self.output_dtype and not self.output_quantization
        if asks_only_type and all(result.info.dtype.name == self.output_dtype for result in results):
            return results
        leading = None if self.narrow_types == "widen_inputs" else leading
        kind = result_type(leading, self.output_dtype, self.output_quantization, self.default_quantization)
        if self.chooses_output_type and not any(map(is_real, results)):
            raise Error("no result is a real number, expected no output_quantization or output_dtype")
        return tuple(narrowed(program, result, kind) for result in results)


@dataclass(frozen=True)
class Binding:
    function: Function
    operands: tuple[object, ...]
    name: str | None


def _as_tuple(results: Result | tuple[Result, ...]) -> tuple[Result, ...]:
    return results if isinstance(results, tuple) else (results,)


def _hashable(value: object) -> object:
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    return tuple(map(_hashable, value)) if isinstance(value, (list, tuple)) else value


def _signature(operand: Any, with_value: bool) -> object:
    if operand is None:
        return None
    if with_value:
        return operand.shape, operand.dtype, np.asarray(operand).tobytes()
    return operand.info if isinstance(operand, Tensor) else (operand.shape, operand.dtype)


def _info_of(operand: Any) -> TensorInfo:
    return operand.info if isinstance(operand, Tensor) else TensorInfo.of_stored(operand.shape, operand.dtype)


def _described_view(operand: Any, with_value: bool) -> View | None:
    if isinstance(operand, TensorInfo):
        return View.of_info(operand)
    return constant_view(operand) if with_value or operand is None else View.of_info(_info_of(as_operand(operand)))


@cache
def _parameters(kind: type[Function]) -> list[inspect.Parameter]:
    return list(inspect.signature(kind.lower).parameters.values())[2:]


@cache
def _is_variadic(kind: type[Function]) -> bool:
    return any(parameter.kind is parameter.VAR_POSITIONAL for parameter in _parameters(kind))


def _parameter(kind: type[Function], index: int) -> inspect.Parameter:
    parameters = _parameters(kind)
    return parameters[min(index, len(parameters) - 1)]


def _operand_name(kind: type[Function], index: int) -> str:
    parameter = _parameter(kind, index)
    return f"{parameter.name}[{index}]" if parameter.kind is parameter.VAR_POSITIONAL else parameter.name


def _check_operands(kind: type[Function], inputs: Sequence[Result | None]) -> None:
    parameters = _parameters(kind)
    variadic = _is_variadic(kind)
    if len(inputs) > len(parameters) and not variadic:
        raise Error(f"got {len(inputs)} inputs, expected {', '.join(parameter.name for parameter in parameters)}")
    for index in range(max(len(inputs), len(parameters) - variadic)):
        parameter = parameters[min(index, len(parameters) - 1)]
        operand = inputs[index] if index < len(inputs) else None
        if operand is None and parameter.default is parameter.empty:
            raise Error(f"{parameter.name} is missing")
        if operand is not None and not isinstance(operand, View):
            raise Error(f"{parameter.name} has a shape that depends on the data, which only a network's output may")
