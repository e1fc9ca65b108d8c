"""Writing files that other processes may be reading."""

import os
from contextlib import suppress
from pathlib import Path

from arm_compute_py.core.errors import Error


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """A reader sees the old file or the whole new one. Missing folders are made, and a link is written through."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(8).hex()}.partial"
    try:
        if target.exists() and not target.is_file():
            raise Error(f"{path}: cannot be written: it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise Error(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def is_same_file(one: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Whether writing one would replace the other."""
    try:
        return Path(os.path.realpath(one)).samefile(os.path.realpath(other))
    except OSError:
        return False
