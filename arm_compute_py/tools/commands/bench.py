"""Time a model, and report percentiles. Inputs that are not given are seeded random numbers."""

import argparse
import time
from dataclasses import asdict

from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.language_models import add_bench_options, bench_language_model, is_language_model
from arm_compute_py.tools.model_options import add_input_arguments, add_model_options, network_from, preprocess_from
from arm_compute_py.tools.options import add_json_option, positive_integer, whole_number
from arm_compute_py.tools.printing import print_json, print_table
from arm_compute_py.tools.summary import print_summaries, summarize
from arm_compute_py.tools.timing import benchmark, seeded_inputs

EXAMPLES = ("model.onnx --threads 2", "model.onnx --input-shape 8,3,224,224 --runs 100 --json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_input_arguments(parser)
    parser.add_argument("--warmup", type=whole_number, default=5, metavar="N", help="untimed runs (default: 5)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--runs", type=positive_integer, metavar="N", help="timed runs")
    length.add_argument("--seconds", type=float, default=2.0, help="run this long, and at least ten times (default: 2)")
    parser.add_argument("--seed", type=whole_number, default=0, help="of the random inputs (default: 0)")
    add_bench_options(parser)
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    if is_language_model(arguments.model):
        bench_language_model(arguments)
        return
    start = time.perf_counter()
    network = network_from(arguments)
    load_milliseconds = (time.perf_counter() - start) * 1e3
    inputs = read_inputs(arguments.inputs, network.inputs, preprocess_from(arguments))
    inputs |= seeded_inputs({name: info for name, info in network.inputs.items() if name not in inputs}, arguments.seed)
    timing = benchmark(network, inputs, warmup=arguments.warmup, runs=arguments.runs, seconds=arguments.seconds)

    if arguments.json:
        print_json(
            {
                "model": arguments.model,
                "device": str(network.context.backend),
                "input_shapes": {name: array.shape for name, array in inputs.items()},
                "load_milliseconds": load_milliseconds,
                "warmup": arguments.warmup,
                "runs": len(timing.milliseconds),
                "milliseconds": timing.statistics,
                "outputs": {name: asdict(summarize(array)) for name, array in timing.outputs.items()},
            }
        )
        return
    print_table(
        [
            ("device", network.context.backend),
            *(("input", f"{name} {array.dtype}{array.shape}") for name, array in inputs.items()),
            ("load", f"{load_milliseconds:.0f} ms"),
            ("runs", f"{len(timing.milliseconds)}, after {arguments.warmup} to warm up"),
            *((name, f"{value:.3f} ms") for name, value in timing.statistics.items()),
        ]
    )
    print()
    print_summaries(timing.outputs)
