"""Find the fastest way to run each of a model's kernels on this device, for later runs to pick up."""

import argparse
from dataclasses import asdict

from arm_compute_py.graph import tune
from arm_compute_py.runtime.tuning.samples import sample_input
from arm_compute_py.runtime.tuning.search import MODES
from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.model_options import add_input_arguments, add_model_options, network_from, preprocess_from
from arm_compute_py.tools.options import add_json_option
from arm_compute_py.tools.printing import print_json, print_table, printable

EXAMPLES = ("model.onnx --target opencl", "model.onnx --mode rapid --tuner-file board.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_input_arguments(parser)
    budgets = ", ".join(f"{mode.budget} for {name}" for name, mode in MODES.items())
    parser.add_argument("--mode", choices=MODES, default="normal", help="how widely to search (default: %(default)s)")
    parser.add_argument("--budget", type=float, metavar="SECONDS", help=f"how long to take (default: {budgets})")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    network = network_from(arguments)
    inputs = read_inputs(arguments.inputs, network.inputs, preprocess_from(arguments))
    samples = {name: sample_input(info) for name, info in network.inputs.items() if info.is_static}
    report = tune(network, *([samples | inputs] if inputs else []), mode=arguments.mode, budget=arguments.budget)
    if arguments.json:
        print_json(asdict(report))
        return
    rows = [
        (
            kernel.layers[0] + (f" and {len(kernel.layers) - 1} more" if len(kernel.layers) > 1 else ""),
            kernel.default,
            f"{kernel.default_seconds * 1e3:.3f}",
            kernel.chosen,
            f"{kernel.chosen_seconds * 1e3:.3f}",
        )
        for kernel in report.improved
    ]
    if rows:
        print_table([("layer", "default", "ms", "tuned", "ms"), *rows])
        print()
    print(printable(str(report)))
    print(printable(f"saved in {report.file}" if report.file else "not saved: name a file with --tuner-file"))
