"""Choices of shapes and attributes that look random, and are the same everywhere."""

import math
import random
from collections.abc import Iterable, Iterator
from typing import TypeVar

from numpy.typing import DTypeLike

from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.validation.case import Operand
from arm_compute_py.validation.values import Values

T = TypeVar("T")

# Below, at and above one to four vectors of 4, 8 and 16 lanes, and the work-groups of GPUs.
TILE_EDGES = (1, 2, 3, *(tile + step for tile in (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256) for step in (-1, 0, 1)))


class Draw:
    """What a generator of cases is given. The suite's seed changes a case's data, never these choices."""

    def __init__(self, name: str, *, nightly: bool) -> None:
        self.nightly = nightly
        self._name = name
        self._loops = 0
        # Only `random()` is used, since Python promises the same sequence in every version for that alone.
        self._random = random.Random(name)

    def times(self, precommit: int, nightly: int) -> Iterator[int]:
        """Counts to the mode's number. Each round starts afresh, so it does not depend on the rounds before it."""
        self._loops += 1
        loop = self._loops
        for index in range(nightly if self.nightly else precommit):
            self._random.seed(f"{self._name} {loop} {index}")
            yield index

    def chance(self, probability: float = 0.5) -> bool:
        return self._random.random() < probability

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return low + int(self._random.random() * (high - low + 1))

    def one_of(self, *options: T) -> T:
        return options[self.integer(0, len(options) - 1)]

    def optional(self, value: T) -> T | None:
        return value if self.chance(0.7) else None

    def shuffled(self, items: Iterable[T]) -> tuple[T, ...]:
        return tuple(sorted(items, key=lambda _: self._random.random()))

    def pair(self, low: int, high: int) -> tuple[int, int]:
        return self.integer(low, high), self.integer(low, high)

    def extent(self, limit: int = 65) -> int:
        """Usually at the edge of a tile."""
        if self.chance(0.25):
            return self.integer(1, limit)
        return self.one_of(*(edge for edge in TILE_EDGES if edge <= limit))

    def shape(self, rank: int | None = None, *, size: int = 4000) -> Shape:
        """Of at most `size` elements, and by default of one to five axes, any of which may be long."""
        extents: list[int] = []
        for index in range(self.integer(1, 5) if rank is None else rank):
            limit = 257 if index == 0 else self.one_of(3, 5, 9, 33)
            extents.append(self.extent(min(limit, size // math.prod(extents))))
        return tuple(extents[::-1]) if self.chance() else self.shuffled(extents)

    def axis(self, rank: int) -> int:
        """Counted from either end."""
        return self.integer(-rank, rank - 1)

    def broadcastable(self, shape: Shape) -> Shape:
        """The shape, or one that broadcasts to it."""
        if self.chance(0.4):
            return shape
        kept = shape[self.integer(0, len(shape)) :] if self.chance() else shape
        return tuple(self.one_of(extent, extent, 1) for extent in kept)

    def operand(self, shape: Shape, dtype: DTypeLike = "float32", values: Values | None = None) -> Operand:
        """Such as weights: a constant or a run-time input."""
        return Operand(shape, dtype, values, constant=self.chance())
