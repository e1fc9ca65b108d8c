"""Reports on standard output, and problems on standard error."""

import json
import sys
from collections.abc import Iterable, Sequence

PROGRAM = "arm-compute"


def print_error(problem: object) -> None:
    print(f"{PROGRAM}: error:", *map(printable, str(problem).splitlines()), file=sys.stderr)


def print_json(report: object) -> None:
    print(json.dumps(report, indent=2))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns, a line to a row however narrow the terminal."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def printable(text: str) -> str:
    """Control characters, which a name or a label could send to the terminal, are spelled out."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
