"""Show each layer's kernel, precision and time, and how near it comes to the device's measured limits."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict

from arm_compute_py.core.errors import Error
from arm_compute_py.core.files import is_same_file
from arm_compute_py.graph.profiling import DEFAULT_RUNS, Profile, profile
from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.model_options import (
    add_input_arguments,
    add_model_options,
    add_precision_option,
    network_from,
    preprocess_from,
)
from arm_compute_py.tools.options import add_json_option, positive_integer
from arm_compute_py.tools.printing import print_json, print_table
from arm_compute_py.tools.timing import seeded_inputs

# Longer names and lists of variants, as those of chains are, lose their middles. The JSON has them whole.
CELL_WIDTH = 56
EXAMPLES = ("model.onnx photo.jpg --preprocess imagenet --top 10", "model.onnx --precision bf16 --html profile.html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_input_arguments(parser)
    add_precision_option(parser, "for convolutions and matrix products, where it is faster")
    parser.add_argument(
        "--runs", type=positive_integer, default=DEFAULT_RUNS, metavar="N", help="timed runs (default: %(default)s)"
    )
    parser.add_argument("--top", type=positive_integer, metavar="K", help="print only the slowest layers")
    parser.add_argument("--trace", metavar="FILE", help="also write a Chrome trace, for Perfetto or chrome://tracing")
    parser.add_argument("--html", metavar="FILE", help="also write a page with the timeline, roofline and memory plan")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    network = network_from(arguments, arguments.precision)
    for path in filter(None, (arguments.trace, arguments.html)):
        if is_same_file(path, arguments.model):
            raise Error(f"{path}: is the model itself, expected another file to write")
    inputs = read_inputs(arguments.inputs, network.inputs, preprocess_from(arguments))
    inputs |= seeded_inputs({name: info for name, info in network.inputs.items() if name not in inputs})
    report = profile(network, inputs, runs=arguments.runs)
    if arguments.trace:
        report.save_trace(arguments.trace)
    if arguments.html:
        report.save_html(arguments.html, arguments.model)
    if arguments.json:
        print_json(asdict(report))
    else:
        _print(report, arguments.top)


def _print(report: Profile, top: int | None) -> None:
    layers = sorted(report.layers, key=lambda layer: -layer.milliseconds)[:top] if top else report.layers
    rows: list[Sequence[str]] = [("layer", "kernel", "device", "precision", "      ms", "of time", "of limit", "")]
    for layer in layers:
        what = (_shortened(layer.name), _shortened(", ".join(layer.variants)), layer.device, layer.precision)
        times = (f"{layer.milliseconds:8.3f}", f"{layer.milliseconds / (report.milliseconds or 1):7.1%}")
        rows.append((*what, *times, f"{layer.share_of_limit:4.0%} {layer.bound}", layer.note))
    print_table(rows)
    print()
    compute = (f"{rate / 1e9:.0f} GOP/s in {name}" for name, rate in report.operations_per_second.items())
    bandwidth = (f"{rate / 1e9:.0f} GB/s over {size / 2**20:g} MiB" for size, rate in report.bytes_per_second.items())
    print_table(
        [
            ("device", report.device),
            ("total", f"{report.milliseconds:.3f} ms, from the medians of {report.runs} runs"),
            ("compute", ", ".join(compute) or "-"),
            ("bandwidth", ", ".join(bandwidth) or "-"),
        ]
    )


def _shortened(text: str) -> str:
    half = CELL_WIDTH // 2
    return text if len(text) <= CELL_WIDTH else f"{text[: half - 3]}...{text[-half:]}"
