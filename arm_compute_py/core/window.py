"""The rectangle of its output that a CPU kernel computes."""

import itertools
from typing import NamedTuple


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


class Window(NamedTuple):
    """Half-open ranges of rows and columns. Each kernel says what those are."""

    row_begin: int
    row_end: int
    column_begin: int
    column_end: int

    @classmethod
    def covering(cls, rows: int, columns: int) -> "Window":
        return cls(0, rows, 0, columns)

    def split_rows(self, parts: int, step: int = 1) -> list["Window"]:
        """At most `parts` bands of nearly equal height, cut at multiples of `step`."""
        cuts = _cut(self.row_begin, self.row_end, parts, step)
        return [Window(begin, end, self.column_begin, self.column_end) for begin, end in cuts]

    def split_columns(self, parts: int, step: int = 1) -> list["Window"]:
        cuts = _cut(self.column_begin, self.column_end, parts, step)
        return [Window(self.row_begin, self.row_end, begin, end) for begin, end in cuts]


def _cut(begin: int, end: int, parts: int, step: int) -> tuple[tuple[int, int], ...]:
    steps = ceil_div(end - begin, step)
    parts = max(1, min(parts, steps))
    return tuple(itertools.pairwise(min(begin + steps * part // parts * step, end) for part in range(parts + 1)))
