"""Races models on this machine's CPU, each against its format's own runtime: ONNX Runtime, LiteRT or ncnn.

With no model, it fetches MiniLM from Hugging Face. The two sides take turns, each in a fresh process,
and a side's figure is the median of its best round, from NumPy inputs to NumPy outputs.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from race_engines import OWN_RUNTIMES, Arrays, Entry, Run, arm_compute_py

import arm_compute_py as acl
from arm_compute_py.core.cpu_info import allowed_cores
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.tools.timing import seeded_inputs

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_SHAPES = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), (1, 128))
MIN_RUNS = 5

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Round:
    milliseconds: float
    outputs: Arrays


def time_round(engine: Callable[[Entry], Run], entry: Entry, inputs: Arrays, seconds: float) -> Round:
    run = engine(entry)
    outputs = dict(run(inputs))
    durations: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(durations) < MIN_RUNS:
        run(inputs)
        durations.append(time.perf_counter() - start)
    return Round(statistics.median(durations) * 1e3, outputs)


def in_own_process(*arguments: object) -> Round:
    """So that one side's idle threads do not spin beside the other."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(time_round, *arguments).result()


def largest_difference(ours: Arrays, theirs: Arrays) -> float:
    """Relative to the size of each output. Detectors may not even agree on how many rows random input has."""
    differences = []
    for name, expected in theirs.items():
        if ours[name].size != expected.size:
            return float("inf")
        distance = np.linalg.norm(ours[name].ravel().astype(float) - expected.ravel())
        differences.append(distance and distance / np.linalg.norm(expected.astype(float)))
    return float(np.max(differences))


def race(name: str, model: Path, shapes: Shapes, options: argparse.Namespace) -> float:
    graph = read_graph(model)
    network = graph.finalize(input_shapes={key: shape for key, shape in shapes.items() if key in graph.inputs})
    inputs = seeded_inputs(network.inputs)
    entry = Entry(model, options.threads, {key: array.shape for key, array in inputs.items()}, list(network.outputs))
    sides = (arm_compute_py, OWN_RUNTIMES[model.suffix.lower()])
    rounds = [[in_own_process(side, entry, inputs, options.seconds) for side in sides] for _ in range(options.rounds)]
    ours, theirs = (min(side, key=lambda found: found.milliseconds) for side in zip(*rounds, strict=True))
    speedup = theirs.milliseconds / ours.milliseconds
    print(
        f"{speedup:5.2f}x  {ours.milliseconds:8.3f} ms, {sides[1].__name__:14} {theirs.milliseconds:8.3f} ms, "
        f"outputs differ by {largest_difference(ours.outputs, theirs.outputs):.0e}  {name}"
    )
    return speedup


def parse_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, extents = text.rpartition("=")
    return name, tuple(map(int, extents.split(",")))


def fetch(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, "onnx/model.onnx"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--input-shape", action="append", type=parse_shape, default=[], metavar="NAME=1,3,224,224")
    parser.add_argument("--threads", type=int, default=len(allowed_cores()))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.7, help="of each side in each round")
    options = parser.parse_args()

    entrants = [(str(model), model, dict(options.input_shape)) for model in options.models]
    entrants = entrants or [(MINILM, fetch(MINILM), MINILM_SHAPES)]
    try:
        speedups = [race(*entrant, options) for entrant in entrants]
    except (acl.Error, ModuleNotFoundError) as error:
        parser.exit(1, f"{error}\n")
    print(f"geometric mean {statistics.geometric_mean(speedups):.2f}x, worst {min(speedups):.2f}x")


if __name__ == "__main__":
    main()
