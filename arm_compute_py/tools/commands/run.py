"""Run a model on arrays or pictures, and summarize or save its outputs."""

import argparse
from dataclasses import asdict

from arm_compute_py.tools.array_files import read_inputs, save_arrays
from arm_compute_py.tools.model_options import add_input_arguments, add_model_options, network_from, preprocess_from
from arm_compute_py.tools.options import add_json_option
from arm_compute_py.tools.printing import print_json
from arm_compute_py.tools.summary import print_summaries, summarize

EXAMPLES = (
    "model.onnx input.npy",
    "model.onnx left=a.npy right=b.npy --save outputs.npz",
    "detector.param photo.jpg --size 320 --channels BGR --scale 1",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_input_arguments(parser)
    parser.add_argument("--save", metavar="FILE", help="write the outputs to a .npz file, or a lone one to a .npy file")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    network = network_from(arguments)
    outputs = network.run(read_inputs(arguments.inputs, network.inputs, preprocess_from(arguments)))
    if arguments.save:
        save_arrays(arguments.save, outputs)
    if arguments.json:
        print_json({"outputs": {name: asdict(summarize(array)) for name, array in outputs.items()}})
    else:
        print_summaries(outputs)
