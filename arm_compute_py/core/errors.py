"""The one exception that users can cause."""

import importlib
from collections.abc import Collection
from typing import Any


class Error(Exception):
    """A problem with a model, an argument or the machine. The message names it, and says what was expected."""


class naming:
    """Puts the file or layer in hand before the message of any `Error`. Running out of memory becomes one."""

    def __init__(self, subject: object) -> None:
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Error):
            error.args = (f"{self._subject}: {error}",)
        elif isinstance(error, MemoryError):
            raise Error(f"{self._subject}: {out_of_memory(error)}") from error


def out_of_memory(error: MemoryError) -> Error:
    """For hot paths, where even `naming` would take too long."""
    return Error(f"out of memory: {error}")


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise Error(f"{name} is {value!r}, expected one of {', '.join(map(repr, choices))}")


def require_instance(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise Error(f"{name} is {value!r:.60}, expected an instance of {kind.__name__}")


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Error(f"{module} cannot be imported ({error}): install this package with its [{extra}] extra") from error
