"""The true class of each sample."""

import csv
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.samples import SUFFIXES, Sample, files_in

ClassNames: TypeAlias = Mapping[int, str] | Sequence[str]

INDEX = re.compile(r"\d{1,9}(\.0)?")
FILE_THEN_LABEL = re.compile(rf'"?(.+?(?:{"|".join(map(re.escape, SUFFIXES))}))"?[\s,;:]+(.+)', re.IGNORECASE)
HEADINGS = ("label", "labels", "class", "target")


class Truth:
    """Hands out labels as the samples come."""

    def __init__(self, labels: Any, classes: ClassNames | None, data: Any) -> None:
        self._indices = _indices_by_name(classes or ())
        self._folder = Path(data) if isinstance(data, str | os.PathLike) and Path(data).is_dir() else None
        self._subfolders: list[str] = []
        self._by_file: dict[str, Any] = {}
        self._in_order: list[Any] = []
        self._used = 0
        self.is_given = labels is not None and labels is not False
        if isinstance(labels, str | os.PathLike):
            with naming(labels):
                labels = _read(Path(labels))
        if isinstance(labels, Mapping):
            self._by_file = {_file_key(str(name)): label for name, label in labels.items()}
        elif isinstance(labels, Iterable):
            self._in_order = [label for batch in labels for label in np.ravel(batch).tolist()]
        elif labels is None and self._folder:
            paths = [path.relative_to(self._folder) for path in files_in(self._folder)]
            if all(len(path.parts) > 1 for path in paths):
                self._subfolders = sorted({path.parts[0] for path in paths})
        if self.is_given and not (self._by_file or self._in_order):
            raise Error("the labels are empty, expected a list of classes, a dict of them by file name, or a file")

    def of(self, sample: Sample, rows: int, class_count: int) -> list[int]:
        """For each row of its batch. Empty if there are no labels."""
        if self._in_order:
            labels, self._used = self._in_order[self._used : self._used + rows], self._used + rows
            if len(labels) < rows:
                raise Error(f"there are only {len(self._in_order)} labels, expected one for each sample")
        elif self._by_file:
            labels = [self._of_file(sample)] * rows
        elif self._folder and self._subfolders:
            return [self._of_subfolder(Path(sample.name).relative_to(self._folder).parts[0], class_count)] * rows
        else:
            return []
        return [self._index(label, class_count) for label in labels]

    def require_all_used(self) -> None:
        if self._used < len(self._in_order):
            raise Error(f"there are {len(self._in_order)} labels for {self._used} samples, expected one for each")

    def _of_file(self, sample: Sample) -> Any:
        """By as much of the end of its path as the labels give, with or without its suffix."""
        parts = PurePosixPath(_file_key(str(Path(sample.name).absolute()))).parts
        for ending in (PurePosixPath(*parts[start:]) for start in range(len(parts))):
            for key in (str(ending), str(ending.with_suffix(""))):
                if key in self._by_file:
                    return self._by_file[key]
        raise Error(f"has no label: they are for files such as {next(iter(self._by_file))!r}")

    def _of_subfolder(self, name: str, class_count: int) -> int:
        are_indices = all(INDEX.fullmatch(other) and float(other) < class_count for other in self._subfolders)
        are_known = all(_name_key(other) in self._indices for other in self._subfolders)
        if len(self._subfolders) == class_count and not (are_indices or are_known):
            return self._subfolders.index(name)  # as torchvision's ImageFolder numbers them
        with naming(f"the {len(self._subfolders)} subfolders are taken as classes, unless labels are turned off"):
            return self._index(name, class_count)

    def _index(self, label: Any, class_count: int) -> int:
        key = _name_key(str(label))
        indices = [int(float(key))] if INDEX.fullmatch(key) else self._indices.get(key, [])
        if len(indices) > 1:
            raise Error(f"the label {label!r} names the classes {indices}, expected one")
        if not indices or indices[0] >= class_count:
            names = "one of the class names" if self._indices else "a name, with the model's class names given too"
            raise Error(f"the label is {label!r}, expected an index from 0 to {class_count - 1} or {names}")
        return indices[0]


def _indices_by_name(classes: ClassNames) -> dict[str, list[int]]:
    """A class such as "tench, Tinca tinca" goes by each of its names too, unless that is another's whole name."""
    whole: dict[str, list[int]] = {}
    synonyms: dict[str, list[int]] = {}
    for index, name in classes.items() if isinstance(classes, Mapping) else enumerate(classes):
        whole.setdefault(_name_key(name), []).append(index)
        for synonym in set(map(_name_key, name.split(","))):
            synonyms.setdefault(synonym, []).append(index)
    return synonyms | whole


def _name_key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _file_key(name: str) -> str:
    return str(PurePosixPath(name.strip().replace("\\", "/").casefold()))


def _read(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
        return _from_lines([row for line in text.splitlines() if (row := line.strip().rstrip(",; \t"))])
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError, csv.Error) as error:
        raise Error(f"is not UTF-8 text with a label on each line, nor JSON: {error}") from error


def _from_lines(lines: list[str]) -> dict[str, str] | list[str]:
    if lines and re.split(r"[\s,;]+", lines[0])[-1].strip('"').casefold() in HEADINGS:
        del lines[0]
    matches = [FILE_THEN_LABEL.fullmatch(line) for line in lines]
    if not any(matches):
        return list(map(_unquoted, lines))
    labels: dict[str, str] = {}
    for line, match in zip(lines, matches, strict=True):
        if match is None and line is lines[0]:
            continue  # a heading
        if match is None:
            raise Error(f"has the line {line!r}, expected a file's name and its label")
        if labels.setdefault(_file_key(match[1]), _unquoted(match[2])) != _unquoted(match[2]):
            raise Error(f"has two labels for {match[1]!r}")
    return labels


def _unquoted(cell: str) -> str:
    return ",".join(next(csv.reader([cell])))
