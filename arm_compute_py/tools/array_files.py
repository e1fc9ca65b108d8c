"""A network's inputs and outputs as files."""

import io
import os
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.files import write_atomically
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph import Preprocess
from arm_compute_py.graph.graph import read_array
from arm_compute_py.graph.samples import read_archive


def read_inputs(
    sources: Iterable[str], inputs: Mapping[str, TensorInfo], preprocess: Preprocess | None = None
) -> dict[str, Array]:
    """Arrays by input name, from sources that are each "FILE" or "NAME=FILE".

    A `.npy` file is taken as it is, a `.npz` file brings its arrays by name, and anything else is a picture. Those
    that have no name go to the remaining inputs, in order.
    """
    found: list[tuple[str | None, Array | Path]] = []
    for source in sources:
        found += _contents(*_split_source(source, inputs), inputs)
    names = [name for name, _ in found]
    remaining = [name for name in inputs if name not in names]
    if names.count(None) > len(remaining):
        raise Error(f"got {len(found)} inputs, expected {_listed(inputs)}")
    arrays = {}
    for name, content in found:
        name = remaining.pop(0) if name is None else name
        if name in arrays:
            raise Error(f"input {name!r} is given twice")
        with naming(f"input {name!r}"):
            arrays[name] = (preprocess or Preprocess())(content, inputs[name]) if isinstance(content, Path) else content
    return arrays


def save_arrays(path: str | os.PathLike[str], arrays: Mapping[str, Array]) -> None:
    """To a `.npz` file by name, or a lone array to a `.npy` file."""
    suffix = Path(path).suffix.lower()
    data = io.BytesIO()
    if suffix == ".npz":
        # np.savez takes the names as keywords, and keeps some for itself.
        with zipfile.ZipFile(data, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    elif suffix == ".npy" and len(arrays) == 1:
        np.save(data, next(iter(arrays.values())), allow_pickle=False)
    else:
        raise Error(f"{path}: cannot hold {_listed(arrays)}, expected a name that ends in .npz, or .npy for one array")
    write_atomically(path, data.getvalue())


def _split_source(source: str, inputs: Mapping[str, TensorInfo]) -> tuple[str | None, Path]:
    """Both a name and a path may contain "=", so the model's names decide."""
    for name in sorted(inputs, key=len, reverse=True):
        if source.startswith(f"{name}="):
            return name, Path(source.removeprefix(f"{name}="))
    if "=" in source and not Path(source).exists():
        raise Error(f"{source}: is neither a file nor NAME=FILE for one of the inputs {_listed(inputs)}")
    return None, Path(source)


def _contents(name: str | None, path: Path, inputs: Mapping[str, TensorInfo]) -> list[tuple[str | None, Array | Path]]:
    if path.suffix.lower() != ".npz":
        return [(name, read_array(path) if path.suffix.lower() == ".npy" else path)]
    arrays = read_archive(path)
    wanted = list(inputs) if name is None else [name]
    if matching := [key for key in wanted if key in arrays]:
        return [(key, arrays[key]) for key in matching]
    if len(arrays) != 1:
        raise Error(f"{path}: holds {_listed(arrays) or 'nothing'}, expected arrays named {_listed(wanted)}")
    return [(name, array) for array in arrays.values()]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
