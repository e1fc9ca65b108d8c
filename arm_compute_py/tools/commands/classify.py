"""Print the likeliest classes of pictures.

A file that cannot be used is reported, and the others are still classified. The exit status is then 1.
"""

import argparse

from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.classification import Guess, classify, print_guesses
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.model_options import add_model_options, add_picture_options, network_from, preprocess_from
from arm_compute_py.tools.options import add_json_option, positive_integer
from arm_compute_py.tools.picture_files import find_files, report_each
from arm_compute_py.tools.printing import printable

EXAMPLES = ("model.onnx cat.jpg --labels imagenet.txt", "model.tflite photos/ 'more/**/*.jpg' --top 1 --json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "pictures", nargs="+", metavar="picture", help="a picture, a prepared .npy or .npz file, a folder or a glob"
    )
    parser.add_argument(
        "--labels", metavar="FILE", help="class names: a line each, JSON, or a Hugging Face config.json"
    )
    parser.add_argument("--top", type=positive_integer, default=5, metavar="K", help="classes to print (default: 5)")
    parser.add_argument(
        "--softmax", action=argparse.BooleanOptionalAction, help="by default, only if the scores are not probabilities"
    )
    add_picture_options(parser, preset="imagenet")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    pictures = find_files(arguments.pictures)
    labels = read_labels(arguments.labels) if arguments.labels else None
    preprocess, network = preprocess_from(arguments), network_from(arguments)

    def find(picture: str) -> list[Guess]:
        inputs = read_inputs([picture], network.inputs, preprocess)
        return classify(network, inputs, labels=labels, top=arguments.top, softmax=arguments.softmax)

    return report_each(pictures, find, _print, json_key="classes" if arguments.json else None)


def _print(picture: str, guesses: list[Guess]) -> None:
    print(printable(picture))
    print_guesses(guesses)
