"""Finds GELU, SiLU and hard-swish in their exported pieces. As one operation, the layer before can take each over."""

import math
from dataclasses import replace
from typing import Any

from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.passes.patterns import (
    Constant,
    Found,
    Op,
    Pattern,
    Rule,
    activation,
    add,
    number,
    over,
    rewrite,
    times,
)
from arm_compute_py.runtime.functions import ActivationLayer, ElementwisePower, Erf

LOGISTIC = ActivationLayer("logistic")


def _gated(gate: Pattern, divisor: float) -> Pattern:
    """x * gate / divisor, in any order."""

    def divided(pattern: Pattern) -> Pattern:
        return [over(pattern, divisor), times(pattern, 1 / divisor)]

    return [divided(times("x", gate)), times(divided("x"), gate), times("x", divided(gate))]


def _swish(found: Found) -> tuple[Any, ...]:
    return replace(found["gate"], kind="swish", alpha=number(found["alpha"]) if "alpha" in found else None), found["x"]


_CUBE: Pattern = [Op(ElementwisePower, "x", 3.0), times("x", times("x", "x"))]
_ERF = Op(Erf, [over("x", math.sqrt(2)), times("x", math.sqrt(0.5))])
_TANH = activation(times(math.sqrt(2 / math.pi), add("x", times(0.044715, _CUBE))), ActivationLayer("tanh"))

RULES: list[Rule] = [
    (_gated(add(_ERF, 1.0), 2), lambda found: (ActivationLayer("gelu"), found["x"])),
    (_gated(add(_TANH, 1.0), 2), lambda found: (ActivationLayer("gelu_tanh"), found["x"])),
    (times("x", activation(["x", times("x", Constant("alpha"))], LOGISTIC, name="gate")), _swish),
    (
        _gated(activation(add("x", 3.0), ActivationLayer("relu6")), 6),
        lambda found: (ActivationLayer("hard_swish"), found["x"]),
    ),
    (
        times("x", Op(ActivationLayer, "x", name="gate", where=lambda gate: gate.kind == "hard_sigmoid")),
        lambda found: (replace(found["gate"], kind="hard_swish"), found["x"]),
    ),
]


def fuse_activations(model: Model) -> Model:
    return rewrite(model, RULES)
