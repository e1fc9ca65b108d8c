"""Operators that an importer lacks: reporting all of them at once, and taking users' own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from arm_compute_py.core.errors import Error, require_instance
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.program import Program

CustomOperators: TypeAlias = Mapping[str, Function | Callable[..., Function]]


class UnsupportedOperators(Error):
    layers: dict[str, list[str]]
    """Their names, by operator."""


@dataclass(frozen=True, kw_only=True)
class Placeholder(Function):
    """Stands for an unsupported operator, so that the rest of a model can be looked at. It cannot be run."""

    operator: str
    count: int = 1

    @property
    def output_count(self) -> int:
        return self.count

    def lower(self, program: Program, *operands: View) -> View:
        raise Error(f"{self.operator} is not supported")


def refuse_unsupported(layers: Iterable[tuple[str, str]]) -> None:
    """Takes the operator and the name of each layer that cannot be translated."""
    by_operator = defaultdict(list)
    for operator, layer in layers:
        by_operator[operator].append(layer)
    if by_operator:
        listed = (
            f"{operator} ({names[0]!r}{f' and {len(names) - 1} more' if len(names) > 1 else ''})"
            for operator, names in sorted(by_operator.items())
        )
        refusal = UnsupportedOperators(f"unsupported operators: {', '.join(listed)}")
        refusal.layers = dict(sorted(by_operator.items()))
        raise refusal


def checked_operators(operators: CustomOperators | None) -> CustomOperators:
    if operators is None:
        return {}
    if not (isinstance(operators, Mapping) and all(map(callable, operators.values()))):
        raise Error(f"operators is {operators!r:.60}, expected a dict of Functions, or of callables that make them")
    return operators


def custom_function(
    given: Function | Callable[..., Function], attributes: Mapping[str, Any], output_count: int
) -> Function:
    """The Function that a user gave for an operator, or the one that their callable makes of a layer's attributes."""
    if isinstance(given, Placeholder):
        return replace(given, count=output_count)
    if isinstance(given, Function):
        return given
    try:
        function = given(**attributes)
    except TypeError as error:
        raise Error(f"its entry in operators= does not take the attributes {list(attributes)}: {error}") from error
    require_instance("what its entry in operators= made", function, Function)
    return function
