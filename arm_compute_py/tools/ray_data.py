"""Actors for Ray Data's `map_batches`. Each loads its model once, and runs it on the CPUs that Ray gave it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, import_extra
from arm_compute_py.graph import Preprocess, load
from arm_compute_py.graph.preprocess import open_picture
from arm_compute_py.tools.classification import Guess, classify
from arm_compute_py.tools.labels import read_labels

NO_GUESS = Guess(-1, None, 0.0)


def assigned_threads() -> int:
    """This actor's or task's whole CPUs, and at least one. Ray only counts CPUs, so a process still sees them all."""
    resources = import_extra("ray", "ray").get_runtime_context().get_assigned_resources()
    return max(int(resources.get("CPU", 1)), 1)


class Predictor:
    """Runs a model on the columns that are named after its inputs, and puts its outputs in their place.

    A row is one sample, without the batch axis.

    Args:
        model: A path that every node can read, or an `hf://` name.
        **options: Those of `acl.load`.
    """

    def __init__(self, model: str | os.PathLike[str], **options: Any) -> None:
        if options.get("state"):
            raise Error("state is given, but Ray Data hands out rows in no order")
        if not options.keys() & {"context", "threads"}:
            options["threads"] = assigned_threads()
        self.network = load(model, **options)

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Any]:
        infos = self.network.inputs
        if missing := [name for name in infos if name not in batch]:
            raise Error(f"input {missing[0]!r} has no column: there are {list(batch)}")
        others = {name: column for name, column in batch.items() if name not in infos}
        if all(self._takes_whole(batch[name], name) for name in infos):
            return others | self.network.run({name: batch[name] for name in infos})
        rows = [self._run_row(dict(zip(infos, row, strict=True))) for row in zip(*map(batch.get, infos), strict=True)]
        return others | {name: [row[name] for row in rows] for name in rows[0]}

    def _takes_whole(self, column: Array, name: str) -> bool:
        """Rows that differ in shape come as objects."""
        shape = self.network.inputs[name].shape
        return column.dtype != object and column.ndim == len(shape) and isinstance(shape[0], str)

    def _run_row(self, row: Mapping[str, Any]) -> dict[str, Array]:
        is_batched = all(np.ndim(row[name]) < len(info.shape) for name, info in self.network.inputs.items())
        self.network.reset()
        outputs = self.network.run({name: np.asarray(x)[None] if is_batched else x for name, x in row.items()})
        return {name: y[0] if is_batched and y.shape[:1] == (1,) else y for name, y in outputs.items()}


class Classifier:
    """Puts each picture's likeliest `class`, with its `label` and `probability`, in the picture's place.

    A picture that cannot be read keeps its row, with the class -1 and the cause in `error`.

    Args:
        model: A path that every node can read, or an `hf://` name.
        column: That holds the pictures, as their files' bytes, their paths, or arrays of pixels.
        preprocess: By default ImageNet's.
        labels: The classes' names, or a file of them.
        **options: Those of `acl.load`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        column: str = "bytes",
        preprocess: Preprocess | None = None,
        labels: str | os.PathLike[str] | Mapping[int, str] | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        self._column = column
        self._labels = read_labels(labels) if isinstance(labels, str | os.PathLike) else labels
        self.network = Predictor(model, preprocess=preprocess or Preprocess.imagenet(), **options).network

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Any]:
        if self._column not in batch:
            raise Error(f"column is {self._column!r}, expected one of {list(batch)}")
        guesses, errors = zip(*map(self._best_guess, batch[self._column]), strict=True)
        return {name: column for name, column in batch.items() if name != self._column} | {
            "class": [guess.index for guess in guesses],
            "label": [guess.label or "" for guess in guesses],
            "probability": [guess.probability for guess in guesses],
            "error": list(errors),
        }

    def _best_guess(self, picture: Any) -> tuple[Guess, str]:
        """Any other fault would meet every row, so it ends the job."""
        try:
            opened = open_picture(picture)
        except Error as error:
            return NO_GUESS, str(error)
        return classify(self.network, opened, labels=self._labels, top=1)[0], ""
