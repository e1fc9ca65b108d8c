"""`acl.compare`: two models on the same data."""

import os
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming, require_choice, require_instance
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.graph.comparison.agreement import TASKS, Tally, guess_task
from arm_compute_py.graph.comparison.truth import ClassNames, Truth
from arm_compute_py.graph.deviation import Deviation
from arm_compute_py.graph.importers import load
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.preprocess import Preprocess
from arm_compute_py.graph.samples import read_samples

Subject: TypeAlias = Network | str | os.PathLike[str]

DEFAULT_MIN_SCORE = 0.3
MIN_TIMED_RUNS = 3
MAX_TIMED_RUNS = 50
TIMED_SECONDS = 1.0


@dataclass(frozen=True)
class OutputError:
    relative: float
    """The norm of the differences over the norm of the reference's values."""
    largest: float


@dataclass(frozen=True)
class Comparison:
    """Shares are from 0 to 1, and pairs are (reference, candidate)."""

    samples: int
    task: str
    errors: dict[str, OutputError]
    """By the reference's output. Detections have none, since their rows do not correspond."""
    agreement: float | None
    """The share of top classes that are the same, or of confident boxes that both models find."""
    accuracy: tuple[float, ...] | None
    milliseconds: tuple[float, ...]
    failures: tuple[str, ...] = ()

    @property
    def drop(self) -> float | None:
        """Of accuracy, or where there are no labels, of agreement."""
        if self.accuracy:
            return round(self.accuracy[0] - self.accuracy[1], 12)
        return None if self.agreement is None else round(1 - self.agreement, 12)

    @property
    def passed(self) -> bool:
        return not self.failures


def compare(
    reference: Subject,
    candidate: Subject,
    data: Any,
    *,
    preprocess: Preprocess | None = None,
    labels: Any = None,
    classes: ClassNames | None = None,
    task: str = "auto",
    min_score: float = DEFAULT_MIN_SCORE,
    max_drop: float | None = None,
    max_error: float | None = None,
) -> Comparison:
    """Run two models on the same data, and report how their answers and their speeds differ.

    Args:
        reference: A network, or the path of a model. It is usually the float one.
        candidate: The other. Outputs are paired by name, or else in order.
        data: A folder of pictures, `.npy` or `.npz` files, or any iterable of inputs, which is read once.
        preprocess: How pictures become inputs, for a network that has none of its own.
        labels: The true classes: a list in the data's order, a dict by file name, or a file of either. By default a
            folder's subfolders are its classes. False is none.
        classes: The names of the model's classes, for labels that are not indices.
        task: "classify" for rows of scores, "detect" for rows of label, score and box, or "none". "auto" goes by the
            output's shape.
        min_score: A box that scores this much must be found by the other model too.
        max_drop: The comparison has not `passed` if accuracy, or without labels agreement, falls by more. 0.01 is one
            percentage point.
        max_error: Nor if an output's relative error is more than this.
    """
    require_choice("task", task, ("auto", *TASKS))
    if preprocess is not None:
        require_instance("preprocess", preprocess, Preprocess)
    for name, value in (("min_score", min_score), ("max_drop", max_drop or 0), ("max_error", max_error or 0)):
        if not (isinstance(value, int | float) and value >= 0) or (name == "max_drop" and value > 1):
            raise Error(f"{name} is {value!r}, expected a share, such as 0.01 for 1%")
    networks = [subject if isinstance(subject, Network) else load(subject) for subject in (reference, candidate)]
    truth = Truth(labels, classes, data)
    deviations: dict[str, Deviation] = {}
    tally, count = None, 0
    with read_samples(data, "Comparing") as samples:
        for count, sample in enumerate(samples, 1):  # noqa: B007 - it is the total
            with naming(sample.name):
                inputs = [sample.inputs(network.inputs, network.preprocess or preprocess) for network in networks]
                expected, found = _paired(*map(_real_outputs, networks, inputs))
                if tally is None:
                    tally = Tally(guess_task(networks[0], expected) if task == "auto" else task, min_score)
                    _check_limits_apply(tally.task, truth.is_given, max_drop, max_error)
                for name in () if tally.task == "detect" else expected:
                    _require_same_shape(name, expected[name], found[name])
                    deviations.setdefault(name, Deviation()).add(expected[name], found[name])
                tally.add(sample, list(expected.values()), list(found.values()), truth)
    truth.require_all_used()
    assert tally  # there is no empty data

    errors = {name: OutputError(deviation.relative, deviation.largest) for name, deviation in deviations.items()}
    result = Comparison(count, tally.task, errors, tally.agreement, tally.accuracy, _milliseconds(networks, inputs))
    return replace(result, failures=tuple(_failures(result, max_drop, max_error)))


def _check_limits_apply(task: str, has_labels: bool, max_drop: float | None, max_error: float | None) -> None:
    if has_labels and task != "classify":
        raise Error(f"labels are for a classifier with one output of scores, and the task is {task!r}")
    if max_drop is not None and task == "none":
        raise Error("the outputs are neither class scores nor detections, so there is no drop: limit the error instead")
    if max_error is not None and task == "detect":
        raise Error("detections have no output error: limit the drop instead")


def _real_outputs(network: Network, inputs: Mapping[str, Array]) -> dict[str, Array]:
    outputs = network.run(inputs)
    for name, array in outputs.items():
        if array.dtype.kind in "iu" and (quantization := network.outputs[name].quantization):
            outputs[name] = NarrowType(array.dtype, quantization).widen_array(array)
    return outputs


def _paired(expected: dict[str, Array], found: dict[str, Array]) -> tuple[dict[str, Array], dict[str, Array]]:
    if len(expected) != len(found):
        raise Error(f"the reference has the outputs {list(expected)} and the candidate {list(found)}, expected as many")
    arrays = map(found.__getitem__, expected) if expected.keys() == found.keys() else found.values()
    return expected, dict(zip(expected, arrays, strict=True))


def _require_same_shape(name: str, expected: Array, found: Array) -> None:
    if np.squeeze(expected).shape != np.squeeze(found).shape:
        raise Error(f"output {name!r} has shape {expected.shape}, and the candidate's {found.shape}, expected the same")


def _milliseconds(networks: Sequence[Network], inputs: Sequence[Mapping[str, Array]]) -> tuple[float, ...]:
    """Medians. The networks take turns, so that a change in the machine's load meets both."""
    seconds: list[list[float]] = [[] for _ in networks]
    while (runs := len(seconds[0])) < MIN_TIMED_RUNS or (runs < MAX_TIMED_RUNS and sum(seconds[0]) < TIMED_SECONDS):
        for network, own_inputs, own_seconds in zip(networks, inputs, seconds, strict=True):
            network.run(own_inputs)  # brings its weights back into the caches, and wakes its workers
            start = time.perf_counter()
            network.run(own_inputs)
            own_seconds.append(time.perf_counter() - start)
    return tuple(statistics.median(own_seconds) * 1e3 for own_seconds in seconds)


def _failures(result: Comparison, max_drop: float | None, max_error: float | None) -> list[str]:
    failures = [
        f"output {name!r} has an error of {error.relative:.2%}, over the limit of {max_error:.2%}"
        for name, error in result.errors.items()
        if max_error is not None and error.relative > max_error
    ]
    if max_drop is None:
        return failures
    if result.drop is None:
        failures.append("neither model found a box with the minimum score, so agreement is unknown")
    elif result.drop > max_drop:
        measure = "accuracy" if result.accuracy else "agreement"
        failures.append(f"{measure} drops by {result.drop:.2%}, over the limit of {max_drop:.2%}")
    return failures
