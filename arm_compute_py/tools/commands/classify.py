"""Print the likeliest classes of pictures."""

import argparse
from dataclasses import asdict

from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.classification import classify, print_guesses
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.model_options import add_model_options, add_picture_options, network_from, preprocess_from
from arm_compute_py.tools.options import add_json_option, positive_integer
from arm_compute_py.tools.printing import print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("pictures", nargs="+", metavar="picture", help="a picture, or a prepared .npy or .npz file")
    parser.add_argument(
        "--labels", metavar="FILE", help="class names: a line each, JSON, or a Hugging Face config.json"
    )
    parser.add_argument("--top", type=positive_integer, default=5, metavar="K", help="classes to print (default: 5)")
    parser.add_argument(
        "--softmax", action=argparse.BooleanOptionalAction, help="by default, only if the scores are not probabilities"
    )
    add_picture_options(parser, preset="imagenet")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    labels = read_labels(arguments.labels) if arguments.labels else None
    preprocess = preprocess_from(arguments)
    network = network_from(arguments)
    reports = []
    for picture in arguments.pictures:
        inputs = read_inputs([picture], network.inputs, preprocess)
        guesses = classify(network, inputs, labels=labels, top=arguments.top, softmax=arguments.softmax)
        if arguments.json:
            reports.append({"picture": picture, "classes": [asdict(guess) for guess in guesses]})
        else:
            print(printable(picture))
            print_guesses(guesses)
    if arguments.json:
        print_json({"pictures": reports})
