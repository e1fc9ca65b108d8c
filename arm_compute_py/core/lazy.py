"""Names that a package offers, but imports only when they are asked for, so that programs start sooner."""

import importlib
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

EXPORT_LIST = re.compile(r"\n__all__ = \[([^]]*)\]")


def lazy_exports(package: str, /, **modules: str) -> tuple[Callable[[str], Any], Callable[[], Iterable[str]]]:
    """A package's `__getattr__` and `__dir__`, from the module within it that has each name."""
    namespace = vars(sys.modules[package])

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace.setdefault(name, getattr(importlib.import_module(f"{package}.{modules[name]}"), name))

    return find, lambda: {*namespace, *modules}


def listed_exports(folder: str) -> dict[str, str]:
    """The module of each name that is in some `__all__` there. No module is run."""
    lists = {path.stem: EXPORT_LIST.search(path.read_text("utf-8")) for path in Path(folder).glob("*.py")}
    return {name: module for module, found in lists.items() if found for name in re.findall(r"\w+", found[1])}
