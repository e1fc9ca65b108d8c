"""Reads a CSV file whose rows are an operator and its parameters, as llama.cpp's test-backend-ops prints them."""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.runtime.functions import Copy
from arm_compute_py.validation.case import Case, Operand
from arm_compute_py.validation.ggml.operators import OPERATORS
from arm_compute_py.validation.ggml.parameters import Parameters, UnsupportedError
from arm_compute_py.validation.ggml.row import Computation, Row

MAX_FILE_BYTES = 2**23
# As the shorter table has them, and as llama.cpp's own does.
COLUMN_NAMES = (("op", "params"), ("op_name", "op_params"))


def read_cases(path: str | os.PathLike[str]) -> list[Case]:
    """A case for each row. One of an operator or a type that only ggml has is skipped, and a bad one is an `Error`."""
    cases: list[Case] = []
    seen: Counter[str] = Counter()
    with naming(path):
        for line, operator, text in _rows(_read_text(Path(path))):
            with naming(f"line {line}"):
                case = _case(operator, text)
            seen[case.id] += 1
            case.id += f"#{seen[case.id]}" * (seen[case.id] > 1)
            cases.append(case)
        if not cases:
            raise Error("has no rows, expected a header with the columns op and params, and then a row for each case")
    return cases


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Error(f"is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        if not path.is_file():
            raise Error("is not a regular file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise Error(f"is not UTF-8 text: {error}") from error


def _rows(text: str) -> Iterator[tuple[int, str, str]]:
    """Each one's line, and its operator and parameters in lower case without spaces."""
    # Where a comma is the decimal point, spreadsheets put semicolons between the cells.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    tidied = (["".join(cell.split()).lower() for cell in cells] for cells in reader)
    rows = (cells for cells in tidied if any(cells))
    try:
        if (header := next(rows, None)) is None:
            return
        if not (names := next((pair for pair in COLUMN_NAMES if set(pair) <= set(header)), None)):
            raise Error(f"the header is {','.join(header)!r:.80}, expected the columns op and params")
        operator, parameters = map(header.index, names)
        for cells in rows:
            if len(cells) <= max(operator, parameters) or any(cells[len(header) :]):
                raise Error(
                    f"line {reader.line_num}: has {len(cells)} cells, expected {len(header)}, with params in quotes"
                )
            if (cells[operator], cells[parameters]) != names:  # the header again, where files were joined
                yield reader.line_num, cells[operator], cells[parameters]
    except csv.Error as error:
        raise Error(f"line {reader.line_num}: {error}") from error


def _case(operator: str, text: str) -> Row:
    name = operator.upper()
    if not (name.isascii() and name.isidentifier()):
        raise Error(f"op is {operator!r:.60}, expected the name of an operator, such as GET_ROWS")
    try:
        if name not in OPERATORS:
            raise UnsupportedError(f"the operator {name:.60} is not one of the {len(OPERATORS)} that are checked")
        with naming(name):
            parameters = Parameters(text)
            case = Row(name, text, OPERATORS[name](parameters))
            parameters.require_all_read()
    except UnsupportedError as error:
        case = Row(name, text, Computation(Copy(), [Operand(())], np.asarray))
        case.skipped = str(error)
    return case
