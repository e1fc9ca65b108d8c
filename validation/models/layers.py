"""One node of a model, by its reference or alone on a device. Tensors are constant views, which carry their scales."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from arm_compute_py.core.block_formats import block_format
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernel import views_in
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Repeated
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.graph.tracer import is_constant
from arm_compute_py.runtime import passes
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.program import Program, Truncated
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.validation.models.kernels import Memory, is_exact
from arm_compute_py.validation.models.operations import NoReferenceError
from arm_compute_py.validation.narrow import expected_in_any_types
from arm_compute_py.validation.registry import references
from arm_compute_py.validation.tolerances import TooCloseError


class Outcome(NamedTuple):
    tensors: list[View]
    is_exact: bool = False
    """Whether a device must give these very elements."""


class Call:
    """A node with its operands. `fixed` has the values that a network knows when it is planned."""

    def __init__(self, node: Node, tensors: Mapping[Value, View], fixed: Set[Value]) -> None:
        self.node = node
        self._operands = operands_of(node, tensors)
        self.varying = [
            place
            for place, value in enumerate(node.inputs)
            if value and not (value.constant or value in fixed or place in node.function.static_inputs)
        ]
        """The places of the operands that it gets only when it runs."""
        self._views = [
            View.of_info(operand.info) if operand and place in self.varying else operand
            for place, operand in enumerate(self._operands)
        ]
        self._is_loop = isinstance(node.function, Repeated)
        program = Program()
        self._results = () if self._is_loop else node.function.apply(program, self._views, node.name)
        self._kernels = [step.kernel for step in passes.optimize(program.steps, views_in(self._results), fuse=False)]

    @property
    def is_fixed(self) -> bool:
        """Whether its results follow from constants and shapes alone."""
        is_folded = not self.varying or all(map(is_constant, self._results))
        return is_folded and not self._is_loop and all(isinstance(result, View) for result in self._results)

    def arithmetic(self, precision: str | None) -> str:
        """How its products may round their operands, in a network of that precision."""
        if any(operand and block_format(operand.dtype) for operand in self._operands):
            return "blocks"
        has_product = self._is_loop or any(type(kernel) is ConvolutionKernel for kernel in self._kernels)
        return precision if precision and has_product else "fp32"

    def expected(self) -> Outcome:
        """By the Function's reference, or else by those of its kernels. It raises `NoReferenceError`."""
        if self._is_loop:
            raise NoReferenceError("a loop")
        # An integer product's bias may come in any steps, and its kernel has them in those of the sum.
        is_integer = any(isinstance(kernel, IntegerConvolutionKernel) for kernel in self._kernels)
        return (
            self._by_function() if type(self.node.function) in references() and not is_integer else self._by_kernels()
        )

    def run_alone(self, context: Context, precision: str | None) -> tuple[list[View], Network, dict[str, Any]]:
        """Its results, with the network that gave them and that one's inputs."""
        values = [None if view is None else _as_value(str(place), view) for place, view in enumerate(self._views)]
        sources = {value.name: value for value in values if value and value.info}
        inputs = {str(place): operand.value for place in self.varying if (operand := self._operands[place])}
        ends = {f"result {place}": Value(value.name) for place, value in enumerate(self.node.outputs)}
        model = Model(sources, [replace(self.node, inputs=tuple(values), outputs=tuple(ends.values()))], ends)
        infos = {name: value.info for name, value in sources.items() if value.info}
        network = Network(model, infos, context=context, precision=precision, optimize=False)
        arrays = list(network.run(inputs).values())
        return list(map(View.adopting, arrays)) if self._is_loop else self._described(arrays), network, inputs

    def _by_function(self) -> Outcome:
        operands = [None if view is None else _as_operand(view) for view in self._operands]
        try:
            expected = expected_in_any_types(self.node.function, operands)
        except TooCloseError:
            return self._by_kernels()  # which asks for no exact floats
        exact = all(one.terms == 0 or one.values.dtype.kind in "iub" for one in expected)
        return Outcome(
            self._described([one.values for one in expected]), exact and not any(one.steps for one in expected)
        )

    def _by_kernels(self) -> Outcome:
        memory = Memory()
        for view, operand in zip(self._views, self._operands, strict=True):
            if view and operand and not view.is_constant:
                memory[view][...] = operand.value
        memory.run(self._kernels)
        arrays = [
            memory[result.view][: memory[result.count].item()] if isinstance(result, Truncated) else memory[result]
            for result in self._results
        ]
        return Outcome(self._described(arrays), all(map(is_exact, self._kernels)))

    def _described(self, arrays: Sequence[Any]) -> list[View]:
        with np.errstate(all="ignore"):
            return [
                View.adopting(np.asarray(array, result.info.dtype), result.info.quantization)
                for array, result in zip(arrays, self._results, strict=True)
            ]


def operands_of(node: Node, tensors: Mapping[Value, View]) -> list[View | None]:
    return [None if value is None else value.constant or tensors[value] for value in node.inputs]


def _as_value(name: str, view: View) -> Value:
    return Value(name, constant=view) if view.is_constant else Value(name, view.info)


def _as_operand(view: View) -> Array | Tensor:
    return Tensor(np.array(view.value), quantization=view.quantization) if view.quantization else view.value
