"""A user's data, one sample at a time."""

import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.progress import tracked
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph.graph import read_array
from arm_compute_py.graph.preprocess import Preprocess

PICTURE_SUFFIXES = (".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
SUFFIXES = (*PICTURE_SUFFIXES, ".npy", ".npz")


class Sample(NamedTuple):
    name: str
    content: Any

    def inputs(self, infos: Mapping[str, TensorInfo], preprocess: Preprocess | None) -> dict[str, Array]:
        """What a network of these inputs runs on. They are copies, since an iterable may reuse its memory."""
        content = self.content
        if _has_suffix(content, ".npz"):
            content = read_archive(Path(content))
            content = next(iter(content.values())) if len(content) == len(infos) == 1 else content
        if not isinstance(content, Mapping):
            if len(infos) != 1:
                raise Error(f"the model has the inputs {list(infos)}, expected a dict or a .npz file of them by name")
            content = dict.fromkeys(infos, content)
        if missing := [name for name in infos if name not in content]:
            raise Error(f"input {missing[0]!r} is missing")
        return {name: _as_input(content[name], info, preprocess) for name, info in infos.items()}


def read_samples(data: Any, purpose: str) -> AbstractContextManager[Iterator[Sample]]:
    """From a folder, a file, or an iterable, which is read once. A terminal shows the purpose and the progress."""
    if isinstance(data, str | os.PathLike):
        data = files_in(Path(data)) if Path(data).is_dir() else [data]
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise Error(f"the data is a {type(data).__name__}, expected a folder or an iterable of inputs, such as a list")
    return tracked(_named(data), purpose, len(data) if isinstance(data, Sized) else None)


def _named(data: Iterable[Any]) -> Iterator[Sample]:
    count = 0
    for count, content in enumerate(data, 1):
        yield Sample(str(content) if isinstance(content, str | os.PathLike) else f"sample {count - 1}", content)
    if not count:
        raise Error("the data is empty, expected at least one sample")


def files_in(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The pictures and arrays, at any depth, in order of their paths. Hidden files and folders are passed over."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [name for name in folders if name[0] != "." and not here.is_relative_to((here / name).resolve())]
        files += [Path(parent, name) for name in names if name[0] != "." and _has_suffix(name, *suffixes)]
    if not files:
        raise Error(f"{folder}: holds no data, expected files that end in {', '.join(suffixes)}")
    return sorted(files)


def read_archive(path: Path) -> dict[str, Array]:
    """The arrays in a `.npz` file."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in members}
    except (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"{path}: cannot be read as a .npz file: {error}") from error


def _has_suffix(content: object, *suffixes: str) -> bool:
    return isinstance(content, str | os.PathLike) and Path(content).suffix.lower() in suffixes


def _as_input(value: Any, info: TensorInfo, preprocess: Preprocess | None) -> Array:
    if _has_suffix(value, ".npy"):
        value = read_array(Path(value))
    elif preprocess:
        value = preprocess.for_input(value, info)
    elif isinstance(value, str | os.PathLike) and not Path(value).exists():
        raise Error("no such file or folder")
    elif isinstance(value, str | os.PathLike) or hasattr(value, "getbands"):
        raise Error("a picture needs its preparation stated: give preprocess=, or --preprocess and its options")
    if not hasattr(value, "__array__"):
        raise Error(f"got a {type(value).__name__}, expected an array or a picture")
    array = np.asarray(value).copy()
    return array[None] if array.ndim == len(info.shape) - 1 else array
