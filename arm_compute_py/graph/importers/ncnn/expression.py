"""Shape expressions: "-1,*(0h,2)" is -1, and then twice the height of input 0."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.adapters import extents
from arm_compute_py.graph.importers.ncnn.param import INTEGER_LIMIT

EXTENT = re.compile(r"([0-9])([whdc])")
FLOAT_NAMES = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "reciprocal")


def _floor_divide(a: Any, b: Any) -> Any:
    """Two integers divide as in C."""
    return int(a / b) if isinstance(a, int) and isinstance(b, int) else np.floor(a / b)


def _in_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function(*map(np.float32, values))


# Numbers are int or float32, as in ncnn.
UNARY: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "neg": operator.neg,
    "sign": lambda a: int(np.sign(a)),
    "square": lambda a: a * a,
    "trunc": int,
    "ceil": lambda a: int(np.ceil(a)),
    "floor": lambda a: int(np.floor(a)),
    "round": lambda a: int(a + np.copysign(0.5, a)),
    "rsqrt": _in_floats(lambda a: 1 / np.sqrt(a)),
    **{name: _in_floats(getattr(np, name)) for name in FLOAT_NAMES},
    **{f"a{name}": _in_floats(getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
BINARY: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": _floor_divide,
    "max": max,
    "min": min,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lshift": lambda a, b: a << min(b, 32),
    "rshift": operator.rshift,
    "/": _in_floats(np.divide),
    "atan2": _in_floats(np.arctan2),
    "pow": _in_floats(np.power),
    **{name: _in_floats(getattr(np, name)) for name in ("fmod", "remainder", "logaddexp")},
}


def evaluate(expression: str, blobs: Sequence[View]) -> tuple[int, ...]:
    """Each operator has a fixed number of operands, so a stack reads the words from the last, without the brackets."""
    stack: list[Any] = []
    try:
        if expression.count("(") != expression.count(")"):
            raise ValueError("the brackets do not match")
        with np.errstate(all="raise", under="ignore"):
            for word in reversed(re.findall(r"[^(),\s]+", expression)):
                stack.append(_value(word, stack, blobs))
                if not -INTEGER_LIMIT <= stack[-1] <= INTEGER_LIMIT:
                    raise ValueError(f"{stack[-1]} does not fit in 32 bits")
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Error(f"the expression {expression!r:.80} cannot be evaluated: {error}") from error
    return tuple(int(value) for value in reversed(stack))


def _value(word: str, stack: list[Any], blobs: Sequence[View]) -> Any:
    if match := EXTENT.fullmatch(word):
        if int(match[1]) >= len(blobs):
            raise ValueError(f"there is no input {match[1]}")
        return extents(blobs[int(match[1])])[match[2]]
    for arity, functions in enumerate((UNARY, BINARY), 1):
        if word in functions:
            if len(stack) < arity:
                raise ValueError(f"{word} lacks an operand")
            return functions[word](*(stack.pop() for _ in range(arity)))
    number = float(word)
    return int(number) if number.is_integer() else np.float32(number)
