"""The text of a `.param` file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias, TypeVar

from arm_compute_py.core.errors import Error, naming, require_choice

MAGIC = "7767517"
# An array's key is this less its id, and its first item is its length.
ARRAY_KEY_BASE = -23300
# Any layer may have these: its outputs' shapes, and which of ncnn's own optimizations to avoid.
HINT_KEYS = (30, 31)
INTEGER_LIMIT = 2**31
MAX_LAYERS = 2**18
# Stands for "none", "all" or "automatic" in many layers.
UNSET = -233
SETTING = re.compile(r'[^\s"]*"[^"]*"|\S+')

Number: TypeAlias = int | float
T = TypeVar("T")


@dataclass(frozen=True)
class NcnnLayer:
    """Remembers which parameters were asked for, so that none that matters is passed over."""

    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    settings: list[str]
    line: int
    _read: set[int] = field(default_factory=lambda: set(HINT_KEYS))

    @cached_property
    def _parameters(self) -> dict[int, tuple[Number, ...] | str]:
        """Parsed late: layers that are not supported may have other forms, and are reported as a whole."""
        return dict(map(_parse_parameter, SETTING.findall(" ".join(self.settings))))

    @property
    def spatial_rank(self) -> int:
        return {"1D": 1, "3D": 3}.get(self.kind[-2:], 2)

    @property
    def output(self) -> str:
        if len(self.outputs) != 1:
            raise Error(f"has {len(self.outputs)} outputs, expected 1")
        return self.outputs[0]

    def integer(self, key: int, default: int = 0) -> int:
        value = self._scalar(key, default)
        if not isinstance(value, int):
            raise Error(f"parameter {key} is {value}, expected an integer")
        return value

    def count(self, key: int, default: int = 0) -> int:
        if (value := self.integer(key, default)) < 1:
            raise Error(f"parameter {key} is {value}, expected at least 1")
        return value

    def real(self, key: int, default: float = 0.0) -> float:
        return float(self._scalar(key, default))

    def reals(self, key: int) -> tuple[float, ...]:
        return tuple(map(float, self._values(key)))

    def integers(self, key: int) -> tuple[int, ...]:
        values = self._values(key)
        if not all(isinstance(value, int) for value in values):
            raise Error(f"parameter {key} is {values}, expected integers")
        return tuple(map(int, values))

    def text(self, key: int) -> str:
        self._read.add(key)
        if not isinstance(value := self._parameters.get(key, ""), str):
            raise Error(f"parameter {key} is {value}, expected text in quotes")
        return value

    def choice(self, key: int, meaning: str, choices: Mapping[int, T], default: int = 0) -> T:
        require_choice(f"the {meaning} (parameter {key})", self.integer(key, default), choices)
        return choices[self.integer(key, default)]

    def per_axis(self, keys: Sequence[int], default: int = 0, *, minimum: int = 1) -> tuple[int, ...]:
        """From the keys of depth, height and width, for the axes that the layer has. All default to the width."""
        width = self.integer(keys[-1], default)
        values = {key: self.integer(key, width) for key in reversed(keys[-self.spatial_rank :])}
        for key, value in values.items():
            if value < minimum:
                raise Error(f"parameter {key} is {value}, expected at least {minimum}")
        return tuple(reversed(values.values()))

    def sides(self, keys: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
        """Padding before and after, from the keys of depth, height and width."""
        left = self.integer(keys[-1][0])
        befores = [(self.integer(before, left), after) for before, after in keys[-self.spatial_rank :]]
        return tuple((before, self.integer(after, before)) for before, after in befores)

    def attributes(self) -> dict[str, Number | tuple[Number, ...] | str]:
        """For a user's Function: parameter 0 is p0, and so on."""
        return {f"p{key}": values[0] if len(values) == 1 else values for key, values in self._parameters.items()}

    def ignore(self, *keys: int) -> None:
        self._read.update(keys)

    def refuse(self, key: int, meaning: str) -> None:
        if any(self._values(key)):
            raise Error(f"{meaning} (parameter {key}) is not supported")

    def refuse_unread(self) -> None:
        for key in self._parameters.keys() - self._read:
            self.refuse(key, "an unknown option")

    def _values(self, key: int, default: tuple[Number, ...] = ()) -> tuple[Number, ...]:
        self._read.add(key)
        if isinstance(values := self._parameters.get(key, default), str):
            raise Error(f"parameter {key} is {values!r:.40}, expected numbers")
        return values

    def _scalar(self, key: int, default: Number) -> Number:
        values = self._values(key, (default,))
        if len(values) != 1:
            raise Error(f"parameter {key} is {values}, expected one number")
        return values[0]


def parse_layers(text: str) -> list[NcnnLayer]:
    lines = [(number, words) for number, line in enumerate(text.splitlines(), 1) if (words := line.split())]
    if not lines or lines[0][1] != [MAGIC]:
        raise Error(f"is not an ncnn .param file, whose first line is {MAGIC}")
    if len(lines) < 2 or len(lines[1][1]) != 2 or not all(word.isdecimal() for word in lines[1][1]):
        raise Error("is truncated or damaged: the counts of layers and blobs should follow the first line")
    declared = _number(lines[1][1][0])
    if declared > len(lines) - 2:  # ncnn's own files sometimes count too few
        raise Error(f"is truncated or damaged: it declares {declared} layers and has {len(lines) - 2}")
    if len(lines) - 2 > MAX_LAYERS:
        raise Error(f"has {len(lines) - 2:,} layers, over the limit of {MAX_LAYERS:,}")
    return [_parse_layer(number, words) for number, words in lines[2:]]


def _parse_layer(line: int, words: list[str]) -> NcnnLayer:
    with naming(f"line {line}"):
        if len(words) < 4 or not (words[2].isdecimal() and words[3].isdecimal()):
            raise Error("is truncated or damaged: expected a type, a name, and counts of inputs and outputs")
        kind, name, input_count, output_count, *rest = words
        inputs_end = int(_number(input_count))
        outputs_end = inputs_end + int(_number(output_count))
        if len(rest) < outputs_end:
            raise Error(f"is truncated or damaged: expected {outputs_end} blob names")
        return NcnnLayer(kind, name, rest[:inputs_end], rest[inputs_end:outputs_end], rest[outputs_end:], line)


def _parse_parameter(word: str) -> tuple[int, tuple[Number, ...] | str]:
    key_text, equals, value_text = word.partition("=")
    if not equals or not isinstance(key := _number(key_text), int):
        raise Error(f"{word!r} is not a parameter, expected key=value")
    if len(value_text) > 1 and value_text[0] == value_text[-1] == '"':
        return key, value_text[1:-1]
    if value_text[:1].isalpha() and "(" in value_text:  # ncnn needs no quotes round text that starts with a letter
        return key, value_text
    values = tuple(map(_number, value_text.split(",")))
    if key > ARRAY_KEY_BASE:
        return key, values
    if values[0] != len(values) - 1:
        raise Error(f"parameter {key} declares {values[0]} values and has {len(values) - 1}")
    return ARRAY_KEY_BASE - key, values[1:]


def _number(text: str) -> Number:
    try:
        number = int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError as error:
        raise Error(f"{text[:40]!r} is not a number") from error
    if isinstance(number, int) and not -INTEGER_LIMIT <= number < INTEGER_LIMIT:
        raise Error(f"{text[:40]} does not fit in 32 bits")
    return number
