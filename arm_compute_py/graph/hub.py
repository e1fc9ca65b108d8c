"""Files on the Hugging Face Hub, named `hf://OWNER/REPOSITORY[@REVISION][/FILE]`."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from arm_compute_py.core.errors import Error, import_extra

SCHEME = "hf://"
ADDRESS = re.compile(r"hf://(?P<repository>[^/@]+/[^/@]+)(?:@(?P<revision>refs/pr/\d+|[^/]+))?(?:/(?P<file>.*))?")
USUAL_MODELS = ("onnx/model.onnx", "model.onnx")


def local_file(name: str | os.PathLike[str], suffixes: Collection[str] = ()) -> Path:
    """A path as it is, or the cached copy of a file on the Hub, with the files that hold its weights beside it.

    A repository alone stands for its one file with any of the `suffixes`, or for its usual ONNX model.
    """
    if not (isinstance(name, str) and name.startswith(SCHEME)):
        return Path(name)
    if not (address := ADDRESS.fullmatch(name)):
        raise Error("expected hf://OWNER/REPOSITORY/FILE, with any @REVISION after the repository")
    repository = _Repository(address["repository"], address["revision"] and unquote(address["revision"]))
    with _explaining_failures():
        return repository.fetch_with_weights(address["file"] or repository.only_model(suffixes))


class _Repository:
    def __init__(self, name: str, revision: str | None) -> None:
        self._hub = import_extra("huggingface_hub", "hub")
        self._name = name
        self._revision = revision

    def only_model(self, suffixes: Collection[str]) -> str:
        for file in USUAL_MODELS if ".onnx" in suffixes else ():
            # Trying them, unlike listing the files, works offline too.
            with suppress(import_extra("huggingface_hub.errors", "hub").EntryNotFoundError):
                self._fetch(file)
                return file
        files: list[str] = self._hub.list_repo_files(self._name, revision=self._revision)
        models = [file for file in files if PurePosixPath(file).suffix.lower() in suffixes]
        if len(models) != 1:
            raise Error(f"has the files {models or files!s:.400}, expected the name of one after the repository's")
        return models[0]

    def fetch_with_weights(self, file: str) -> Path:
        path, remote = self._fetch(file), PurePosixPath(file)
        if remote.suffix.lower() == ".param":
            self._fetch(str(remote.with_suffix(".bin")))
        elif remote.suffix.lower() == ".onnx" and (locations := _external_data(path)):
            # The Hub's cache is made of links, and ONNX refuses weights behind a link.
            cache = self._hub.cached_assets_path("arm_compute_py", self._name, quote(self._revision or "main", ""))
            for location in locations:
                self._fetch(str(remote.parent / location), local_dir=cache)
            return self._fetch(file, local_dir=cache)
        return path

    def _fetch(self, file: str, **options: Any) -> Path:
        if PurePosixPath(file).is_absolute() or ".." in PurePosixPath(file).parts:
            raise Error(f"names the file {file!r}, expected one inside the repository")
        return Path(self._hub.hf_hub_download(self._name, file, revision=self._revision, **options))


def _external_data(model: Path) -> list[str]:
    from arm_compute_py.graph.importers.onnx import parse  # here, since importers import this module
    from arm_compute_py.graph.importers.onnx.external_data import external_locations

    return sorted(external_locations(parse(model.read_bytes()).graph))


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # those of the Hub's client and of its HTTP library share no other base
        raise Error(f"cannot be fetched: {' '.join(str(error).split())}") from error
