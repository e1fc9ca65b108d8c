"""The GGUF container: metadata, and where each tensor lies.

The `gguf` package's reader makes several arrays for every string, which takes seconds and hundreds of megabytes for a
vocabulary. This one passes over arrays, and reads them only when they are asked for.
"""

import itertools
import mmap
import os
import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.stored import WeightFile
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.window import round_up

MAGIC = b"GGUF"
VERSIONS = (2, 3)
DEFAULT_ALIGNMENT = 32
MAX_AXES = 4
# Several times what any model has, and few enough to go through in a second or two.
MAX_ENTRIES, MAX_STRINGS = 2**16, 2**22

# The types of metadata, by their numbers in the file. Those of fixed size are in `struct`'s spelling.
STRING, ARRAY = 8, 9
NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
TENSOR_TYPES = {
    0: "float32",
    1: "float16",
    2: "q4_0",
    3: "q4_1",
    6: "q5_0",
    7: "q5_1",
    8: "q8_0",
    10: "q2_k",
    11: "q3_k",
    12: "q4_k",
    13: "q5_k",
    14: "q6_k",
    16: "iq2_xxs",
    17: "iq2_xs",
    18: "iq3_xxs",
    19: "iq1_s",
    20: "iq4_nl",
    21: "iq3_s",
    22: "iq2_s",
    23: "iq4_xs",
    29: "iq1_m",
    30: "bfloat16",
}
_LENGTH = struct.Struct("<Q")
_KIND_NAMES = {int: "an integer", float: "a number", bool: "true or false", str: "a string"}

T = TypeVar("T", int, float, bool, str)


@dataclass(frozen=True)
class StoredArray:
    kind: int
    count: int
    run: range

    def __repr__(self) -> str:
        return f"an array of {self.count} {'strings' if self.kind == STRING else 'numbers'}"


@dataclass(frozen=True)
class StoredTensor:
    info: TensorInfo
    start: int

    @property
    def run(self) -> range:
        """The places of its bytes."""
        return range(self.start, self.start + self.info.nbytes)

    @cached_property
    def row_bytes(self) -> int:
        return TensorInfo(self.info.shape[1:], self.info.dtype).nbytes

    def rows(self, first: int, count: int) -> "StoredTensor":
        return StoredTensor(
            TensorInfo((count, *self.info.shape[1:]), self.info.dtype), self.start + first * self.row_bytes
        )


class GgufFile:
    """It stays open for as long as anything may read from it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not Path(path).is_file():
            raise Error("is a folder, expected a GGUF file" if Path(path).is_dir() else "no such file")
        self.metadata: dict[str, Any] = {}
        self.tensors: dict[str, StoredTensor] = {}
        try:
            with Path(path).open("rb") as file:
                if (magic := file.read(len(MAGIC))) != MAGIC:
                    problem = "is truncated" if MAGIC.startswith(magic) else "is not a GGUF file"
                    raise Error(f"{problem}: it starts with {magic!r}, expected {MAGIC!r}")
                self.contents = WeightFile(file)
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapping:
                    self._read_header(_Cursor(mapping, len(MAGIC)))
        except OSError as error:
            raise Error(f"cannot be read: {error.strerror}") from error

    def value(self, key: str, kind: type[T], default: T | None = None) -> T:
        """With no default, the key must be there."""
        found = self._entry(key) if default is None else self.metadata.get(key, default)
        if type(found) is not kind and (type(found), kind) != (int, float):
            raise Error(f"{key} is {found!r:.60}, expected {_KIND_NAMES[kind]}")
        return kind(found)

    def positive(self, key: str, default: float | None = None) -> float:
        if not 0 < (found := self.value(key, float, default)) <= float(np.finfo(np.float32).max):
            raise Error(f"{key} is {found}, expected a positive number")
        return found

    def count(self, key: str, default: int | None = None) -> int:
        if not 0 < (found := self.value(key, int, default)) < 2**31:
            raise Error(f"{key} is {found}, expected an integer from 1 to {2**31 - 1}")
        return found

    def strings(self, key: str) -> "Strings":
        stored = self._array(key, of_strings=True)
        return Strings(self.contents.read(stored.run).tobytes(), stored.count)

    def numbers(self, key: str) -> Array:
        stored = self._array(key, of_strings=False)
        return self.contents.read(stored.run).view(NUMBERS[stored.kind])

    def rows(self, tensor: StoredTensor, indices: Iterable[int]) -> Array:
        """Some of a matrix's rows, which are read from the file."""
        size = tensor.row_bytes
        starts = [tensor.start + index * size for index in indices]
        rows = self.contents.read(*[range(start, start + size) for start in starts])
        return rows.view(tensor.info.dtype).reshape(len(starts), -1)

    def _entry(self, key: str) -> Any:
        if key not in self.metadata:
            raise Error(f"the metadata lacks {key}")
        return self.metadata[key]

    def _array(self, key: str, *, of_strings: bool) -> StoredArray:
        stored = self._entry(key)
        if not isinstance(stored, StoredArray) or (stored.kind == STRING) != of_strings:
            raise Error(f"{key} is {stored!r:.60}, expected an array of {'strings' if of_strings else 'numbers'}")
        return stored

    def _read_header(self, cursor: "_Cursor") -> None:
        if (version := cursor.number("I")) not in VERSIONS:
            found = "is big-endian" if version and version % 2**24 == 0 else f"has version {version}"
            raise Error(f"{found}, expected a little-endian GGUF file of version 2 or 3")
        tensor_count, key_count = cursor.count("tensors", MAX_ENTRIES), cursor.count("metadata keys", MAX_ENTRIES)
        for _ in range(key_count):
            key = _new_name("the key", cursor.string(), self.metadata)
            with naming(f"key {key!r:.80}"):
                self.metadata[key] = cursor.value()
        relative: dict[str, StoredTensor] = {}
        for _ in range(tensor_count):
            name = _new_name("the tensor", cursor.string(), relative)
            with naming(f"tensor {name!r:.80}"):
                relative[name] = cursor.tensor()

        if (alignment := self.count("general.alignment", DEFAULT_ALIGNMENT)) % 8:
            raise Error(f"general.alignment is {alignment}, expected a multiple of 8")
        data_start, end = round_up(cursor.place, alignment), 0
        for name, tensor in sorted(relative.items(), key=lambda item: item[1].start):
            with naming(f"tensor {name!r:.80}"):
                if tensor.start % alignment or tensor.start < end:
                    raise Error(f"its offset is {tensor.start}, expected a multiple of {alignment} from {end} on")
                end = tensor.start + tensor.info.nbytes
                cursor.require(data_start + end)
            self.tensors[name] = StoredTensor(tensor.info, data_start + tensor.start)


class Strings(Sequence[str]):
    """Left as the file has them, each after its length. A list would take several times the memory."""

    def __init__(self, data: bytes, count: int) -> None:
        self._data, self._starts, start = data, array("q", [0]), 0
        for _ in range(count):
            start += _LENGTH.size + _LENGTH.unpack_from(data, start)[0]
            self._starts.append(start)

    @property
    def longest(self) -> int:
        """In bytes."""
        return int(np.diff(self._starts).max(initial=_LENGTH.size)) - _LENGTH.size

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: Any) -> str:
        return self._between(self._starts[index], self._starts[index + 1])

    def __iter__(self) -> Iterator[str]:
        return itertools.starmap(self._between, itertools.pairwise(self._starts))

    def _between(self, start: int, end: int) -> str:
        return self._data[start + _LENGTH.size : end].decode(errors="replace")


class _Cursor:
    def __init__(self, data: mmap.mmap, place: int) -> None:
        self._data = data
        self._strings_left = MAX_STRINGS
        self.place = place

    def skip(self, nbytes: int) -> int:
        """Gives where they start."""
        self.place += nbytes
        self.require(self.place)
        return self.place - nbytes

    def require(self, nbytes: int) -> None:
        if nbytes > (size := len(self._data)):
            raise Error(f"the file is truncated or damaged: it has {size:,} bytes, expected at least {nbytes:,}")

    def number(self, code: str) -> Any:
        return struct.unpack_from(f"<{code}", self._data, self.skip(struct.calcsize(f"<{code}")))[0]

    def count(self, what: str, limit: int) -> int:
        count: int = self.number("Q")
        if count > limit:
            raise Error(f"it claims {count:,} {what}, expected at most {limit:,}")
        return count

    def string(self) -> str:
        [length] = _LENGTH.unpack_from(self._data, self.skip(_LENGTH.size))
        return self._data[self.skip(length) : self.place].decode(errors="replace")

    def value(self) -> Any:
        kind = self._kind(STRING, ARRAY)
        if kind != ARRAY:
            return self.string() if kind == STRING else self.number(NUMBERS[kind])
        kind = self._kind(STRING)
        if kind == STRING:
            count = self.count("strings", self._strings_left)
            self._strings_left -= count
            nbytes = self._strings_end(count) - self.place
        else:
            count = self.number("Q")
            nbytes = count * struct.calcsize(f"<{NUMBERS[kind]}")
        return StoredArray(kind, count, range(self.skip(nbytes), self.place))

    def tensor(self) -> StoredTensor:
        if not 1 <= (rank := self.number("I")) <= MAX_AXES:
            raise Error(f"it has {rank} axes, expected 1 to {MAX_AXES}")
        fastest_first = [self.number("Q") for _ in range(rank)]
        if (kind := self.number("I")) not in TENSOR_TYPES:
            raise Error(f"its type is number {kind}, expected one of {', '.join(TENSOR_TYPES.values())}")
        return StoredTensor(TensorInfo(fastest_first[::-1], TENSOR_TYPES[kind]), self.number("Q"))

    def _kind(self, *others: int) -> int:
        kind: int = self.number("I")
        if kind not in NUMBERS and kind not in others:
            raise Error(f"its type is number {kind}, expected a number, a string, or a flat array of either")
        return kind

    def _strings_end(self, count: int) -> int:
        # Opening a file spends its time here, so the loop calls nothing of ours.
        data, place, last, length_at = self._data, self.place, len(self._data) - _LENGTH.size, _LENGTH.unpack_from
        for _ in range(count):
            if place > last:
                return place + _LENGTH.size
            place += _LENGTH.size + length_at(data, place)[0]
        return place


def _new_name(kind: str, name: str, taken: dict[str, Any]) -> str:
    if name in taken:
        raise Error(f"{kind} {name!r:.80} is there twice")
    return name
