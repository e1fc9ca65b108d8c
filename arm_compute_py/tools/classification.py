"""A classifier's best guesses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.graph import Network
from arm_compute_py.runtime.functions import SoftmaxLayer
from arm_compute_py.tools.printing import print_table

# How far from 1 the sum of probabilities may be, after rounding to 16 bits.
SUM_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Guess:
    index: int
    label: str | None
    probability: float


def classify(
    network: Network,
    picture: Any,
    *,
    labels: Mapping[int, str] | Sequence[str] | None = None,
    top: int = 5,
    softmax: bool | None = None,
) -> list[Guess]:
    """The likeliest classes of one picture, or of anything else that `network.run` takes, best first.

    Unless `softmax` says which, it is applied only to scores that are not probabilities already.
    """
    if top < 1:
        raise Error(f"top is {top}, expected at least 1")
    scores, rounding_step = _scores(network, picture)
    names = labels if isinstance(labels, Mapping) else dict(enumerate(labels or ()))
    if names and max(names) + 1 != scores.size:
        raise Error(
            f"the labels run from {min(names)} to {max(names)}, but the model's classes from 0 to {scores.size - 1}"
        )
    best = np.argsort(-scores, kind="stable")[:top].tolist()
    if softmax or (softmax is None and not _are_probabilities(scores, rounding_step)):
        scores = SoftmaxLayer()(scores, context=network.context)
    return [Guess(index, names.get(index), float(scores[index])) for index in best]


def print_guesses(guesses: Sequence[Guess]) -> None:
    print_table((f"{guess.probability:8.2%}", guess.index, guess.label or "") for guess in guesses)


def _scores(network: Network, picture: Any) -> tuple[Array, float]:
    """As real numbers, with the step that quantization rounded them to."""
    outputs = network.run(picture)
    if len(outputs) != 1:
        raise Error(f"the network has the outputs {list(outputs)}: choose the one that holds the scores")
    ((name, output),) = outputs.items()
    if output.size == 0 or output.size not in output.shape:
        raise Error(f"output {name!r} has shape {output.shape}, expected one score for each class")
    scores = np.ravel(output).astype(np.float32)
    if np.isnan(scores).any() or np.isinf(scores.max()):
        raise Error(f"output {name!r} holds NaN or infinity, expected scores")
    if output.dtype.kind in "iu" and (quantization := network.outputs[name].quantization):
        scales, zero_points = np.array([quantization.scales, quantization.zero_points], np.float32)
        return (scores - zero_points) * scales, max(quantization.scales)
    return scores, 0.0


def _are_probabilities(scores: Array, rounding_step: float) -> bool:
    tolerance = SUM_TOLERANCE + scores.size * rounding_step / 2
    return bool(scores.min() >= 0 and scores.max() <= 1 and abs(scores.sum() - 1) <= tolerance)
