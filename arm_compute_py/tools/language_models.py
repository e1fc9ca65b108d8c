"""Loading a language model for a command, and timing one."""

import argparse
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.llm import LanguageModel
from arm_compute_py.tools.options import context_from, positive_integer
from arm_compute_py.tools.printing import print_json, print_table

PROMPT_TOKENS, STEPS, RUNS = 256, 64, 5


class Rates(NamedTuple):
    """In tokens a second."""

    prompt: float
    decode: float


def is_language_model(path: str) -> bool:
    return Path(path).suffix.lower() == ".gguf"


def add_context_length_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--context-length", type=positive_integer, metavar="N", help="in tokens (default: the file's, up to 8192)"
    )


def language_model_from(arguments: argparse.Namespace, tuner_file: str | None = None) -> LanguageModel:
    context = context_from(arguments, tuner_file=tuner_file)
    return LanguageModel(arguments.model, context=context, context_length=arguments.context_length)


def time_tokens(model: LanguageModel, prompt: Sequence[int], steps: Sequence[int]) -> Rates:
    """Starts afresh, feeds the prompt at once, and then the others one by one."""
    model.reset()
    start = time.perf_counter()
    model.feed(prompt)
    middle = time.perf_counter()
    for token in steps:
        model.feed([token])
    return Rates(len(prompt) / (middle - start), len(steps) / (time.perf_counter() - middle))


def add_bench_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "GGUF files",
        f"A run is a prompt and then single tokens. There is always one to warm up, and then --runs, or {RUNS}.",
    )
    group.add_argument("--prompt-tokens", type=positive_integer, metavar="N", help=f"(default: {PROMPT_TOKENS})")
    group.add_argument("--steps", type=positive_integer, metavar="N", help=f"single tokens (default: {STEPS})")
    add_context_length_option(group)


def bench_language_model(arguments: argparse.Namespace) -> None:
    if arguments.inputs or arguments.input_shape or arguments.output:
        raise Error("a GGUF model is timed on seeded tokens, expected no input files, --input-shape or --output")
    start = time.perf_counter()
    model = language_model_from(arguments, arguments.tuner_file)
    load_milliseconds = (time.perf_counter() - start) * 1e3
    steps = arguments.steps or min(STEPS, max(model.context_length // 4, 1))
    length = arguments.prompt_tokens or min(PROMPT_TOKENS, model.context_length - steps)
    if length < 1 or length + steps > model.context_length:
        raise Error(f"the prompt and the steps are longer than the context of {model.context_length:,} tokens")
    tokens = np.random.default_rng(arguments.seed).integers(model.vocabulary_size, size=length + steps).tolist()
    _, *runs = (time_tokens(model, tokens[:length], tokens[length:]) for _ in range(1 + (arguments.runs or RUNS)))
    median = Rates(*map(statistics.median, zip(*runs, strict=True)))

    if arguments.json:
        print_json(
            {
                "model": arguments.model,
                "device": str(model.context.backend),
                "load_milliseconds": load_milliseconds,
                "prompt_tokens": length,
                "steps": steps,
                "runs": len(runs),
                "tokens_per_second": median._asdict(),
            }
        )
        return
    print_table(
        [
            ("device", model.context.backend),
            ("load", f"{load_milliseconds:.0f} ms"),
            ("runs", f"{len(runs)}, after 1 to warm up"),
            ("prompt", f"{median.prompt:.1f} tokens/s, for {length}"),
            ("decode", f"{median.decode:.1f} tokens/s, for the next {steps}"),
        ]
    )
