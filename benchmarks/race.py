"""Races models on this machine's CPU, each against its format's own runtime: ONNX Runtime, LiteRT or ncnn.

With no model, it fetches MiniLM from Hugging Face. The two sides take turns, each in a fresh process,
and a side's figure is the median of its best round, from NumPy inputs to NumPy outputs.
"""

import argparse
import multiprocessing
import os
import statistics
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from race_engines import AVX2_RUNTIMES, OWN_RUNTIMES, Arrays, Engine, Entry, arm_compute_py

import arm_compute_py as acl
from arm_compute_py.core.cpu_info import allowed_cores
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.tools.timing import Timing, seeded_inputs, time_runs

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_SHAPES = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), (1, 128))
AVX2_ENVIRONMENT = {"ARM_COMPUTE_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}

Shapes = dict[str, tuple[int, ...]]


class PeerFailure(acl.Error):
    """The other side cannot run the model."""


def time_round(engine: Engine, entry: Entry, inputs: Arrays, seconds: float) -> Timing:
    timing = time_runs(engine(entry), inputs, warmup=2, seconds=seconds)
    return replace(timing, outputs=dict(timing.outputs))


def in_own_process(*arguments: object) -> Timing:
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


def random_inputs(model: Path, shapes: Shapes) -> Arrays:
    graph = read_graph(model)
    return seeded_inputs(graph.resized_inputs({name: shape for name, shape in shapes.items() if name in graph.inputs}))


def peer_for(model: Path, options: argparse.Namespace) -> Engine | None:
    return (AVX2_RUNTIMES if options.avx2 else OWN_RUNTIMES).get(model.suffix.lower())


def race(name: str, model: Path, inputs: Arrays, options: argparse.Namespace) -> float:
    """Prints a line, and gives how many times as fast as the peer we are."""
    if not (peer := peer_for(model, options)):
        raise acl.Error(f"{model}: its format's runtime cannot be held to AVX2")
    if options.avx2:
        os.environ.update(AVX2_ENVIRONMENT)  # for the rounds' processes
    entry = Entry(model, options.threads, {key: array.shape for key, array in inputs.items()})
    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(in_own_process(arm_compute_py, entry, inputs, options.seconds))
        try:
            theirs.append(in_own_process(peer, replace(entry, outputs=list(ours[0].outputs)), inputs, options.seconds))
        except RuntimeError as error:
            raise PeerFailure(f"{name}: {peer.__name__} failed: {' '.join(str(error).split()):.160}") from error
    our_time, their_time = (min(timing.statistics["p50"] for timing in side) for side in (ours, theirs))
    print(
        f"{their_time / our_time:5.2f}x  {our_time:8.3f} ms, {peer.__name__:14} {their_time:8.3f} ms, "
        f"outputs differ by {largest_difference(ours[0].outputs, theirs[0].outputs):.0e}  {name}",
        flush=True,
    )
    return their_time / our_time


def summary(speedups: Mapping[str, float]) -> str:
    worst = min(speedups, key=speedups.__getitem__)
    return f"geometric mean {statistics.geometric_mean(speedups.values()):.2f}x, worst {speedups[worst]:.2f}x ({worst})"


def add_race_options(parser: argparse.ArgumentParser, *, rounds: int, seconds: float) -> None:
    parser.add_argument("--threads", type=int, default=len(allowed_cores()))
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--seconds", type=float, default=seconds, help="of each side in each round")
    parser.add_argument(
        "--avx2",
        action="store_true",
        help="hold both sides to AVX2. ONNX Runtime, LiteRT, ncnn and MNN have no such setting, so the peer is then "
        "OpenVINO, which reads ONNX and TFLite",
    )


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
    add_race_options(parser, rounds=3, seconds=0.7)
    options = parser.parse_args()

    entrants = [(str(model), model, dict(options.input_shape)) for model in options.models]
    entrants = entrants or [(MINILM, fetch(MINILM), MINILM_SHAPES)]
    try:
        speedups = {name: race(name, model, random_inputs(model, shapes), options) for name, model, shapes in entrants}
    except (acl.Error, ModuleNotFoundError) as error:
        parser.exit(1, f"{error}\n")
    print(summary(speedups))


if __name__ == "__main__":
    main()
