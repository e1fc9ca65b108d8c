"""Finds a tree of nodes by its description, and puts one node in the place of its root.

The other nodes stay, so a tensor that something else reads is still computed. The rest are left dead.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from arm_compute_py.core.data_types import FLOAT16, FLOAT32
from arm_compute_py.core.errors import Error
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import (
    ActivationLayer,
    ArithmeticAddition,
    ArithmeticDivision,
    PixelWiseMultiplication,
)

# How near an exported constant must be to the number that it stands for.
TOLERANCES = {FLOAT32: 1e-5, FLOAT16: 1e-3}
# With another value for one of these, a node does more than its name says.
PLAIN = {"activation": None, "output_quantization": None, "output_dtype": None, "scale": 1}

Found: TypeAlias = Mapping[str, Any]
Pattern: TypeAlias = "str | float | Constant | Output | Op | list[Pattern]"
"""A name is any value, and the same one wherever it recurs. A number is that scalar. A list has alternatives."""
Rule: TypeAlias = tuple[Pattern, Callable[[Found], tuple[Any, ...] | None]]
"""From what was found: a Function and its inputs, or None to leave it."""


@dataclass(frozen=True)
class Constant:
    """Floats of that rank."""

    name: str
    rank: int = 0


@dataclass(frozen=True)
class Output:
    """One result of a Function that has several."""

    name: str
    kind: type[Function]
    index: int


class Op:
    """A node, whose Function is found under `name`. If it is `costly`, nothing else may read its result."""

    def __init__(
        self,
        kind: type[Function],
        *operands: Pattern,
        name: str = "",
        costly: bool = False,
        where: Callable[[Any], bool] = lambda function: True,
    ) -> None:
        self.kind, self.operands, self.name, self.costly, self.where = kind, operands, name, costly, where


def add(a: Pattern, b: Pattern) -> Op:
    return Op(ArithmeticAddition, a, b)


def times(a: Pattern, b: Pattern) -> Op:
    return Op(PixelWiseMultiplication, a, b)


def over(a: Pattern, b: Pattern) -> Op:
    return Op(ArithmeticDivision, a, b)


def activation(x: Pattern, *kinds: ActivationLayer, name: str = "") -> Op:
    def is_one_of_them(found: ActivationLayer) -> bool:
        with suppress(Error):  # which lowering will raise, with the name of the layer
            return found.operation in [kind.operation for kind in kinds]
        return False

    return Op(ActivationLayer, x, name=name, where=is_one_of_them)


def number(value: Value) -> float:
    return float(value.constant.value.item()) if value.constant else math.nan


def rewrite(model: Model, rules: Sequence[Rule]) -> Model:
    """In the order of execution, so a rule sees what earlier ones made."""
    matcher, nodes = _Matcher(model), []
    for node in model.nodes:
        matcher.producers |= dict.fromkeys(node.outputs, node)
        if len(node.outputs) == 1:
            made = (make(found) for pattern, make in rules for found in matcher.match(pattern, node.outputs[0], {}))
            if fused := next(filter(None, made), None):
                node = matcher.producers[node.outputs[0]] = Node(fused[0], fused[1:], node.outputs, node.name)
        nodes.append(node)
    return replace(model, nodes=nodes)


class _Matcher:
    def __init__(self, model: Model) -> None:
        self.producers: dict[Value | None, Node] = {}
        self._uses = model.use_counts()

    def match(self, pattern: Pattern, value: Value | None, found: Found) -> Iterator[Found]:
        if isinstance(pattern, Op):
            yield from self._match_node(pattern, value, found)
        elif isinstance(pattern, list):
            for alternative in pattern:
                yield from self.match(alternative, value, found)
        elif isinstance(pattern, str):
            if found.get(pattern, value) is value:
                yield {**found, pattern: value}
        elif isinstance(pattern, Output):
            node = self.producers.get(value)
            if node and isinstance(node.function, pattern.kind) and node.outputs[pattern.index] is value:
                yield {**found, pattern.name: value}
        elif value and value.constant and value.constant.dtype in TOLERANCES:
            view = value.constant
            if isinstance(pattern, Constant):
                if view.rank == pattern.rank:
                    yield {**found, pattern.name: value}
            elif view.rank == 0 and math.isclose(number(value), pattern, rel_tol=TOLERANCES[view.dtype]):
                yield found

    def _match_node(self, pattern: Op, value: Value | None, found: Found) -> Iterator[Found]:
        node = self.producers.get(value)
        if not (node and isinstance(node.function, pattern.kind) and len(node.inputs) <= len(pattern.operands)):
            return
        function = node.function
        if any(getattr(function, name, plain) != plain for name, plain in PLAIN.items()) or not pattern.where(function):
            return
        if (pattern.costly and self._uses[value] > 1) or found.get(pattern.name, function) != function:
            return
        inputs = (*node.inputs, *[None] * (len(pattern.operands) - len(node.inputs)))
        commutes = isinstance(function, ArithmeticAddition | PixelWiseMultiplication)
        for order in itertools.permutations(inputs) if commutes else [inputs]:
            yield from self._match_all(
                pattern.operands, order, {**found, pattern.name: function} if pattern.name else found
            )

    def _match_all(self, patterns: Sequence[Pattern], values: Sequence[Value | None], found: Found) -> Iterator[Found]:
        if not patterns:
            yield found
            return
        for more in self.match(patterns[0], values[0], found):
            yield from self._match_all(patterns[1:], values[1:], more)
