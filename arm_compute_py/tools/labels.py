"""Files of class names."""

import ast
import csv
import itertools
import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.hub import local_file

NUMBERED_LINE = re.compile(r'"?(\d{1,9})(?:\.0)?"?(?:\s*[:,;]\s*|\.?\s+)(\S.*)')
TABLE_ROW = re.compile(r'"?\d{1,9}(?:\.0)?"? *[:,;\t]')
INDEX_HEADING = re.compile(r"(class|label|category)?[ _]?(id|index|number)", re.IGNORECASE)
NAME_HEADING = re.compile(r"(class|label|category|display)?[ _]?(name|label)|class|category", re.IGNORECASE)
WORDNET_ID = re.compile(r"^n\d{8}[\s:,;]+")
QUOTED = re.compile(r"""(["'])(.*)\1,?""")


def read_labels(path: str | os.PathLike[str]) -> dict[int, str]:
    """Names by class index.

    The file has a name on each line, perhaps after its index or WordNet id. Or it is a JSON or Python list, an object
    by index, or a Hugging Face `config.json`.
    """
    with naming(path):
        try:
            text = local_file(path).read_text(encoding="utf-8-sig").strip()
        except OSError as error:
            raise Error(f"cannot be read: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise Error(f"is not UTF-8 text: {error}") from error
        is_literal = Path(path).suffix.lower() == ".json" or text[:1] + text[-1:] in ("{}", "[]")
        labels = _from_literal(_parse_literal(text)) if is_literal else _from_lines(text)
        if not labels:
            raise Error("holds no labels")
        return labels


def _from_lines(text: str) -> dict[int, str]:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    rows = [row for line in lines if (row := line.rstrip(",; \t"))]  # without a spreadsheet's empty cells
    try:
        rows = _without_headings(rows)
    except csv.Error as error:
        raise Error(f"cannot be read as a table: {error}") from error
    numbered = [(int(match[1]), match[2]) for row in rows if (match := NUMBERED_LINE.fullmatch(row))]
    # Names such as "20 km/h" begin with a number too, but indices start at 0 or 1 and never repeat.
    is_indexed = len(dict(numbered)) == len(rows) > 0 and min(numbered)[0] <= 1
    entries = numbered if is_indexed else enumerate(lines)
    if not is_indexed and _is_table(rows):
        raise Error(f"is a table of indices and names, but {_fault_of(rows, [index for index, _ in numbered])}")
    return {index: " ".join(_unquoted(WORDNET_ID.sub("", _unquoted(name))).split()) for index, name in entries}


def _is_table(rows: list[str]) -> bool:
    """Whether most are an index, a separator and a name. Aspect ratios and times are not."""
    entries = [match for row in rows if TABLE_ROW.match(row) and (match := NUMBERED_LINE.fullmatch(row))]
    return 2 * sum(not entry[2][0].isdigit() for entry in entries) > len(rows)


def _without_headings(rows: list[str]) -> list[str]:
    """Named columns become an index and a name. Any other title must be above index 0, as it could be that class."""
    first = next((place for place, row in enumerate(rows) if TABLE_ROW.match(row)), 0)
    for place, delimiter in itertools.product(range(min(first + 1, len(rows))), ",;\t"):
        if columns := _named_columns(rows[place].split(delimiter)):
            table = csv.reader(rows[place + 1 :], delimiter=delimiter, skipinitialspace=True)
            return [",".join(cells[column] for column in columns if column < len(cells)) for cells in table]
    return rows[first:] if _is_table(rows[first:]) and re.match(r'"?0\D', rows[first]) else rows


def _named_columns(headings: list[str]) -> list[int] | None:
    """Those of the index and the name."""
    found = [
        [column for column, heading in enumerate(headings) if pattern.fullmatch(heading.strip('" '))]
        for pattern in (INDEX_HEADING, NAME_HEADING)
    ]
    return [columns[0] for columns in found] if all(found) else None


def _fault_of(rows: list[str], indices: list[int]) -> str:
    if odd := [row for row in rows if not NUMBERED_LINE.fullmatch(row)]:
        return f"has the line {odd[0]!r:.80}"
    [(index, count)] = Counter(indices).most_common(1)
    return f"has the index {index} more than once" if count > 1 else f"starts at {min(indices)}, expected 0 or 1"


def _unquoted(name: str) -> str:
    """Spreadsheets quote a name that contains a comma."""
    match = QUOTED.fullmatch(name)
    return match[2].replace('""', '"') if match else name


def _parse_literal(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as json_error:
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            raise Error(f"is neither JSON nor a Python literal: {json_error}") from json_error


def _from_literal(table: Any) -> dict[int, str]:
    if isinstance(table, dict):
        table = table.get("id2label", table)
    if isinstance(table, list):
        table = dict(enumerate(table))
    if not isinstance(table, dict) or not all(re.fullmatch(r"\d{1,9}", str(index)) for index in table):
        raise Error('expected a list of names, names by index, or a config.json with "id2label"')
    return {int(index): _name_of(index, entry) for index, entry in table.items()}


def _name_of(index: object, entry: object) -> str:
    """Keras pairs each name with its WordNet id."""
    name = entry[-1] if isinstance(entry, list) and entry else entry
    if not isinstance(name, str | int):
        raise Error(f"label {index} is {entry!r}, expected a name")
    return str(name)
