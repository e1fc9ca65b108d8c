"""Races GGUF language models against llama.cpp on this machine's CPU: speed, peak memory and agreement.

Each side loads the file in a fresh process, tokenizes a text, feeds 256 tokens at once and then 64 one by one. Its
figures are the best of its rounds, and llama.cpp's the better of with and without flash attention. Build
llama-cpp-python from source, so that it uses this CPU's instructions.
"""

import argparse
import multiprocessing
import pydoc_data.topics
import resource
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

PROMPT, STEPS, REPEATS = 256, 64, 2
TEXT = " ".join(pydoc_data.topics.topics["objects"].split())
MAX_DIVERGENCE = 0.02
BANDWIDTH_BYTES = 512 << 20


class Engine(NamedTuple):
    tokens: list[int]
    reset: Callable[[], None]
    feed: Callable[[list[int]], np.ndarray]


@dataclass(frozen=True)
class Round:
    tokens: list[int]
    logits: np.ndarray
    load_seconds: float
    prompt_rate: float
    decode_rate: float
    peak_mebibytes: float


# Each library is imported only in its own process, whose memory is measured.
def ours(path: Path, threads: int, precision: str | None) -> Engine:
    from arm_compute_py import Context
    from arm_compute_py.llm import LanguageModel

    model = LanguageModel(path, context=Context(threads=threads, precision=precision))
    return Engine(model.tokenizer.encode(TEXT), model.reset, model.feed)


def llama(path: Path, threads: int, flash: bool) -> Engine:
    import llama_cpp

    model = llama_cpp.Llama(str(path), n_threads=threads, n_threads_batch=threads, flash_attn=flash, verbose=False)

    def feed(tokens: list[int]) -> np.ndarray:
        model.eval(tokens)
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),)).copy()

    return Engine(model.tokenize(TEXT.encode()), model.reset, feed)


def time_round(load: Callable[[Path, int], Engine], path: Path, threads: int) -> Round:
    start = time.perf_counter()
    tokens, reset, feed = load(path, threads)
    load_seconds, rates = time.perf_counter() - start, []
    for _ in range(REPEATS):
        reset()
        logits = []
        start = time.perf_counter()
        feed(tokens[:PROMPT])
        middle = time.perf_counter()
        logits += (feed([token]) for token in tokens[PROMPT : PROMPT + STEPS])
        rates.append((PROMPT / (middle - start), STEPS / (time.perf_counter() - middle)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Round(tokens, np.array(logits), load_seconds, *np.max(rates, axis=0), peak)


def read_bandwidth(threads: int) -> float:
    """In bytes a second, of the sums of the rows of a matrix that no cache holds."""
    import arm_compute_py as acl
    from arm_compute_py.runtime.functions import ReductionOperation

    context = acl.Context(threads=threads)
    matrix = acl.Tensor.allocate(acl.TensorInfo((BANDWIDTH_BYTES // 4096, 1024), "float32"), context=context)
    matrix.numpy().fill(1)
    layer = ReductionOperation("sum", axis=1).configure(matrix.info, context=context)
    return BANDWIDTH_BYTES / min(timeit.repeat(partial(layer.run, matrix), number=1, repeat=20))


def in_own_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def divergence(own: np.ndarray, peer: np.ndarray) -> float:
    """The mean Kullback-Leibler divergence of the distributions that rows of logits stand for."""
    pairs = ([row - np.logaddexp.reduce(row) for row in map(np.float64, rows)] for rows in zip(own, peer, strict=True))
    return float(np.mean([np.exp(theirs) @ (theirs - mine) for mine, theirs in pairs]))


def race(path: Path, threads: int, rounds: int, precision: str | None) -> None:
    engines = [partial(llama, flash=False), partial(llama, flash=True), partial(ours, precision=precision)] * rounds
    results = [in_own_process(time_round, engine, path, threads) for engine in engines]
    own = results[2::3]
    peer = [result for index, result in enumerate(results) if index % 3 < 2]
    if own[0].tokens != peer[0].tokens:
        raise SystemExit(f"{path}: the token ids differ")
    if not (difference := divergence(own[0].logits, peer[0].logits)) <= MAX_DIVERGENCE:
        raise SystemExit(f"{path}: the divergence is {difference:.3g}")

    def both(name: str, best: Callable[..., float]) -> list[float]:
        return [best(getattr(result, name) for result in side) for side in (own, peer)]

    prompt, decode = both("prompt_rate", max), both("decode_rate", max)
    cells = [
        path.stem,
        *(f"{mine:,.0f} / {theirs:,.0f} ({mine / theirs:.2f}x)" for mine, theirs in (prompt, decode)),
        " / ".join(f"{rate * path.stat().st_size / 1e9:.0f}" for rate in decode),
        " / ".join(f"{peak:.0f}" for peak in both("peak_mebibytes", min)),
        " / ".join(f"{seconds:.2f}" for seconds in both("load_seconds", min)),
        f"{difference:.1e}",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.gguf")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precision", choices=["fp16", "bf16"], help="of our products with 16-bit weights")
    options = parser.parse_args()
    print(f"Summing an array reads {in_own_process(read_bandwidth, options.threads) / 1e9:.0f} GB/s.")
    print("Each pair is ours / llama.cpp's.\n")
    print("| File | Prompt, tokens/s | Decode, tokens/s | Decode, GB/s of file | Peak MiB | Load, s | Divergence |")
    print("|---" * 7 + "|")
    for path in options.models:
        race(path, options.threads, options.rounds, options.precision)


if __name__ == "__main__":
    main()
