"""One TFLite operator, as its translation sees it, and the table of translations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from arm_compute_py.core.data_types import FLOAT16, FLOAT32, INT8, UINT8
from arm_compute_py.core.errors import Error
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Movement
from arm_compute_py.graph.importers.tflite.file import Layer
from arm_compute_py.graph.importers.tflite.tensors import Tensor
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ActivationLayer, Cast, Copy
from arm_compute_py.runtime.program import Program

if TYPE_CHECKING:
    from arm_compute_py.graph.importers.tflite.scope import Scope

Translation: TypeAlias = Callable[["TfliteNode"], None]
T = TypeVar("T")

OPERATORS: dict[str, Translation] = {}

RELU_N1_TO_1 = ActivationLayer("lu_bounded_relu", alpha=1, beta=-1)
CLAMPS: dict[int, Any] = {0: None, 1: "relu", 2: RELU_N1_TO_1, 3: "relu6"}
# They repeat what the tensors say, or choose among LiteRT's ways to round.
REDUNDANT_OPTIONS = frozenset(
    {"depth_multiplier", "num", "num_splits", "values_count", "validate_indices"}
    | {"idx_out_type", "in_data_type", "out_data_type", "out_type", "output_type", "quantized_bias_type"}
    | {"asymmetric_quantize_inputs", "pot_scale_int16"}
)


class Relabel(Movement):
    """The same integers, as steps of another scale or as plain numbers."""

    quantization: QuantizationInfo | None = None
    dtype: str | None = None
    """As the file declares it."""

    def lower(self, program: Program, x: View) -> View:
        if self.dtype not in (None, x.dtype.name):
            raise Error(f"its result is {x.dtype}, but its output is declared {self.dtype}")
        return replace(x, quantization=NarrowType(x.dtype, self.quantization).quantization)


class TfliteNode:
    """Remembers which options were asked for, so that none is passed over."""

    def __init__(self, scope: "Scope", layer: Layer) -> None:
        self.scope = scope
        self.layer = layer
        self._read = set(REDUNDANT_OPTIONS)

    def option(self, name: str, default: Any = 0) -> Any:
        """Without a table of options, LiteRT takes zeros."""
        self._read.add(name)
        if self.layer.options and name not in self.layer.options:
            raise Error(f"it has the options {', '.join(self.layer.options)}, expected those with {name}")
        return self.layer.options.get(name, default)

    def options(self, *names: str) -> dict[str, Any]:
        return {name: self.option(name) for name in names}

    def choice(self, name: str, meanings: Mapping[int, T]) -> T:
        if (number := self.option(name)) not in meanings:
            raise Error(f"the option {name} is {number}, which is not supported")
        return meanings[number]

    @property
    def activation(self) -> Any:
        return self.choice("fused_activation_function", CLAMPS)

    def refuse(self, *names: str) -> None:
        for name in names:
            if self.layer.options.get(name):
                raise Error(f"the option {name} is not supported")

    def refuse_unread(self) -> None:
        self.refuse(*(name for name in self.layer.options if name not in self._read))

    def has(self, index: int) -> bool:
        return index < len(self.layer.inputs) and self.layer.inputs[index] is not None

    def tensor(self, index: int) -> Tensor:
        if not (self.has(index) and (tensor := self.layer.inputs[index])):
            raise Error(f"input {index} is missing")
        return tensor

    def output(self, index: int = 0) -> Tensor:
        if index >= len(self.layer.outputs):
            raise Error(f"output {index} is missing")
        return self.layer.outputs[index]

    def input(self, index: int) -> Value | None:
        return self.scope.value(self.tensor(index)) if self.has(index) else None

    @property
    def inputs(self) -> list[Value | None]:
        return [self.input(index) for index in range(len(self.layer.inputs))]

    def weights(self, index: int) -> Value | None:
        """Early converters stored signed weights as UINT8 in layers that compute floats."""
        value = self.input(index)
        is_hybrid = value and self.tensor(index).dtype == UINT8 and self.output().dtype == FLOAT32
        if not (is_hybrid and value and (stored := value.constant) and (steps := stored.quantization)):
            return value
        symmetric = QuantizationInfo(steps.scales, axis=steps.axis)
        return self.scope.graph.constant(View.adopting(stored.value.view(INT8), symmetric))

    def real(self, index: int) -> Value | None:
        """An input as float32, whatever it is stored as."""
        value = self.weights(index)
        is_floats = value is None or self.tensor(index).dtype == FLOAT32
        return value if is_floats else self.step(Copy(output_dtype="float32"), value)

    def step(self, function: Function, *inputs: Any) -> Any:
        """An intermediate result, or a tuple of them."""
        graph = self.scope.graph
        names = [graph.unused_name(f"{self.layer.name}:{index}") for index in range(function.output_count)]
        return graph.add(function, *inputs, name=self.layer.name, outputs=names)

    def emit(self, function: Function, *inputs: Any) -> None:
        """Compute the outputs, in their declared quantization, from the node's own inputs unless others are given."""
        self._add(self.giving(self.output(), function), inputs or self.inputs, self._outputs(function.output_count))

    def move(self, function: Function, *inputs: Any) -> None:
        """As `emit`, for an operator that copies integers whatever they stand for."""
        outputs = self._outputs(function.output_count)
        if any(tensor.quantization for tensor in (*outputs, *filter(None, self.layer.inputs))):
            moved = self.step(function, *(inputs or self.inputs))
            self.relabel(*(moved if isinstance(moved, tuple) else (moved,)))
        else:
            self._add(function, inputs or self.inputs, outputs)

    def finish(self, *results: Any) -> None:
        """The outputs are these intermediate results: real numbers to be quantized, or indices of any width."""
        for tensor, result in zip(self._outputs(len(results)), results, strict=True):
            is_indices = tensor.dtype.kind in "iu" and not tensor.quantization
            self._add(Cast(tensor.dtype.name) if is_indices else self.giving(tensor, Copy()), [result], [tensor])

    def relabel(self, *results: Any) -> None:
        """The outputs have the elements of these intermediate results."""
        for tensor, result in zip(self._outputs(len(results)), results, strict=True):
            self._add(Relabel(quantization=tensor.quantization, dtype=tensor.dtype.name), [result], [tensor])

    def giving(self, tensor: Tensor, function: Function) -> Function:
        """The Function, with results of the tensor's type. One that needs no telling stays plain for the passes."""
        is_narrow = any(given.quantization or given.dtype == FLOAT16 for given in filter(None, self.layer.inputs))
        if tensor.quantization or (is_narrow and tensor.dtype in (FLOAT16, FLOAT32)):
            return replace(function, output_quantization=tensor.quantization, output_dtype=tensor.dtype.name)
        return function

    def _outputs(self, count: int) -> Sequence[Tensor]:
        if len(self.layer.outputs) != count:
            raise Error(f"it has {len(self.layer.outputs)} outputs, expected {count}")
        return self.layer.outputs

    def _add(self, function: Function, inputs: Sequence[Any], outputs: Sequence[Tensor]) -> None:
        scope = self.scope
        added = scope.graph.add(function, *inputs, name=self.layer.name, outputs=scope.names_for(outputs))
        scope.values.update(zip(outputs, added if isinstance(added, tuple) else (added,), strict=True))


def translates(*operators: str) -> Callable[[Translation], Translation]:
    def enter(translation: Translation) -> Translation:
        OPERATORS.update(dict.fromkeys(operators, translation))
        return translation

    return enter


def computes(**functions: Function) -> None:
    """Enters operators that are one Function of their inputs, and have no options."""
    OPERATORS.update({operator: methodcaller("emit", function) for operator, function in functions.items()})


def moves(**functions: Function) -> None:
    """As `computes`, for those that only copy."""
    OPERATORS.update({operator: methodcaller("move", function) for operator, function in functions.items()})
