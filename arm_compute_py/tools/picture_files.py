"""Commands that take many files: folders and globs of them, of which some may be bad."""

import glob
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error
from arm_compute_py.core.progress import tracked
from arm_compute_py.graph.samples import SUFFIXES, files_in
from arm_compute_py.tools.printing import print_error, print_json

# When this many fail for one cause before any succeeds, the fault is the model's or an option's.
MAX_LIKE_FAILURES = 20


def find_files(names: Iterable[str], suffixes: Collection[str] = SUFFIXES) -> list[str]:
    """Folders and globs give their files that have these suffixes, in order. Any other name stands for itself."""
    return [file for name in names for file in _files_named(name, suffixes)]


def _files_named(name: str, suffixes: Collection[str]) -> list[str]:
    if Path(name).is_dir():
        return list(map(str, files_in(Path(name), suffixes)))
    if Path(name).exists() or glob.escape(name) == name:
        return [name]
    matches = map(Path, glob.glob(name, recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
    if files := sorted(path for path in matches if path.suffix.lower() in suffixes and not path.is_dir()):
        return list(map(str, files))
    raise Error(f"{name}: matches no file that ends in {', '.join(suffixes)}")


def report_each(
    files: Sequence[str],
    find: Callable[[str], Sequence[Any]],
    show: Callable[[str, Any], None],
    *,
    json_key: str | None,
) -> int:
    """Shows what `find` gives for each file, or with `json_key` prints it all as JSON. Returns the exit status."""
    reports: list[dict[str, object]] = []
    causes: list[str] = []
    with tracked(files, "Pictures") as each:
        for count, file in enumerate(each, 1):
            try:
                found = find(file)
            except Error as error:
                causes.append(str(error))
                print_error(error if str(Path(file)) in str(error) else f"{file}: {error}")
                reports.append({"picture": file, "error": str(error)})
                if count == MAX_LIKE_FAILURES == causes.count(causes[0]) < len(files):
                    print_error(f"the first {count} files failed alike, so {len(files) - count} more were not tried")
                    break
                continue
            if json_key:
                reports.append({"picture": file, json_key: list(map(asdict, found))})
            else:
                show(file, found)
    if json_key:
        print_json({"pictures": reports})
    return int(bool(causes))
