"""Builds one of the networks in `networks/`, runs it, and times it."""

import argparse
import sys
from pathlib import Path

import arm_compute_py as acl
from arm_compute_py.graph.samples import read_archive
from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.model_options import add_precision_option
from arm_compute_py.tools.options import add_context_options, positive_integer, whole_number
from arm_compute_py.tools.summary import print_summaries
from arm_compute_py.tools.timing import benchmark, seeded_inputs
from networks import NETWORKS
from networks.layers import Layers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("--weights", type=Path, metavar="FILE", help="a .npz file of them by name (default: seeded)")
    parser.add_argument("--input", metavar="FILE", help="a .npy file, or a picture to prepare as for ImageNet")
    parser.add_argument("--shape", type=positive_integer, nargs="+", metavar="N", help="another shape for the input")
    parser.add_argument("--seed", type=whole_number, default=0, help="of what is not given (default: 0)")
    add_context_options(parser, targets="cpu, opencl, or auto for the faster")
    add_precision_option(parser, "of convolutions and matrix products (default: fp32)")
    parser.add_argument("--runs", type=positive_integer, default=10, metavar="N", help="timed runs (default: 10)")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> None:
    architecture = NETWORKS[arguments.network]
    if arguments.shape and len(arguments.shape) != len(architecture.input_shape):
        raise acl.Error(f"--shape is {arguments.shape}, expected one like {architecture.input_shape}")
    layers = Layers(read_archive(arguments.weights) if arguments.weights else None, arguments.seed)
    network = architecture.graph(layers, arguments.shape).finalize(
        target=arguments.target, threads=arguments.threads, precision=arguments.precision
    )
    if arguments.input:
        inputs = read_inputs([arguments.input], network.inputs, acl.Preprocess.imagenet())
    else:
        inputs = seeded_inputs(network.inputs, arguments.seed)

    timing = benchmark(network, inputs, warmup=1, runs=arguments.runs)
    print_summaries(timing.outputs)
    print(f"{timing.statistics['p50']:.1f} ms, the median of {arguments.runs} runs on {network.context.backend}")


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except acl.Error as error:
        sys.exit(f"error: {error}")
