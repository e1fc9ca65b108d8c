"""The parameters of a row, such as `type=f16,ne_a=[128,2,2,2],v=0,split`."""

import re
from collections.abc import Mapping
from typing import TypeVar

from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.tensor_info import Shape

T = TypeVar("T")

# So that the reference of any row takes seconds.
MAX_ELEMENTS = 10**7
FLOAT_TYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}
ROW_TYPES = FLOAT_TYPES | {"i32": "int32"} | {name: name for name in BLOCK_FORMATS}


class UnsupportedError(Exception):
    """The row is good, but asks for what only ggml has."""


def require_size(subject: str, count: int, limit: int = MAX_ELEMENTS, unit: str = "elements") -> None:
    if count > limit:
        raise Error(f"{subject} has {count:,} {unit}, over the limit of {limit:,}")


class Parameters:
    """Each is read once, as the type that its operator expects."""

    def __init__(self, text: str) -> None:
        self._unread: dict[str, str] = {}
        # A comma that is followed by a name parts two parameters, and any other two extents.
        for item in filter(None, re.split(r",(?=[a-z_]|$)", text)):
            name, _, value = item.partition("=")
            if name in self._unread:
                raise Error(f"{name:.60} is given twice")
            self._unread[name] = value

    def has_word(self, word: str) -> bool:
        """Whether it stands alone, with no value."""
        return self._unread.get(word) == "" and not self._take(word)

    def choice(self, name: str, meanings: Mapping[str, T]) -> T:
        value = self._take(name)
        require_choice(name, value[:60], meanings)
        return meanings[value]

    def flag(self, name: str) -> bool:
        return self.choice(name, {"0": False, "1": True})

    def dtype(self, name: str, types: Mapping[str, str] = FLOAT_TYPES) -> str:
        import gguf

        value = self._unread.get(name, "")
        if value not in types and value.upper() in gguf.GGMLQuantizationType.__members__:
            raise UnsupportedError(f"{name} is {value}, which is not checked")
        return self.choice(name, types)

    def integer(self, name: str, minimum: int = 1) -> int:
        return _integer(name, self._take(name), minimum)

    def pair(self, stem: str, minimum: int = 1) -> tuple[int, int]:
        """Height and width, which ggml numbers 1 and 0."""
        return self.integer(f"{stem}1", minimum), self.integer(f"{stem}0", minimum)

    def shape(self, name: str, rank: int = 4) -> Shape:
        """In NumPy's order, the reverse of ggml's."""
        value = self._take(name)
        if not (value.startswith("[") and value.endswith("]") and value.count(",") == rank - 1):
            raise Error(f"{name} is {value!r:.60}, expected {rank} extents in brackets")
        return tuple(_integer(f"an extent of {name}", extent, 1) for extent in reversed(value[1:-1].split(",")))

    def require_all_read(self) -> None:
        if self._unread:
            raise Error(f"there is no parameter named {next(iter(self._unread))!r:.60}")

    def _take(self, name: str) -> str:
        if name not in self._unread:
            raise Error(f"the parameter {name} is missing")
        return self._unread.pop(name)


def _integer(name: str, text: str, minimum: int) -> int:
    if not (re.fullmatch("[0-9]{1,18}", text) and minimum <= int(text) <= MAX_ELEMENTS):
        raise Error(f"{name} is {text!r:.60}, expected an integer from {minimum} to the limit of {MAX_ELEMENTS:,}")
    return int(text)
