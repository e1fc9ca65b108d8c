"""The options of commands that load a model and feed it."""

import argparse
import dataclasses
import re

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.graph import Graph, Network, Preprocess
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.graph.network import NetworkOptions
from arm_compute_py.graph.preprocess import CHANNEL_ORDERS, FITS, INTERPOLATIONS, LAYOUTS
from arm_compute_py.runtime.context import PRECISIONS
from arm_compute_py.tools.options import add_context_options, context_from, positive_integer

PRESETS = {"plain": Preprocess(), "imagenet": Preprocess.imagenet()}
NORMALIZATION = ("scale", "mean", "std")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_context_options(parser, targets="cpu, opencl, or auto for the faster")
    add_loading_options(parser)


def add_loading_options(parser: argparse._ActionsContainer) -> None:
    add_input_shape_option(parser)
    parser.add_argument(
        "--output", action="append", metavar="NAME", help="any tensor, instead of the model's outputs; may be repeated"
    )
    parser.add_argument("--tuner-file", metavar="FILE", help="for tuning results (default: one in the cache folder)")


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        help="an .onnx, .tflite or .gguf file, ncnn's .param with its .bin beside it, or hf://OWNER/REPOSITORY[/FILE]",
    )


def add_input_shape_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--input-shape",
        type=_named_shape,
        action="append",
        default=[],
        metavar="[NAME=]SHAPE",
        help="another shape for an input, such as 1,3,320,320; may be repeated",
    )


def add_precision_option(parser: argparse._ActionsContainer, scope: str) -> None:
    parser.add_argument("--precision", choices=[name for name in PRECISIONS if name], help=scope)


def network_from(arguments: argparse.Namespace, precision: str | None = None) -> Network:
    options: NetworkOptions = {"target": arguments.target, "threads": arguments.threads}
    if arguments.target != "auto" or arguments.tuner_file:
        options = {"context": context_from(arguments, tuner_file=arguments.tuner_file)}
    options["precision"] = precision
    graph = read_graph(arguments.model)
    with naming(arguments.model):
        return graph.finalize(outputs=arguments.output, input_shapes=input_shapes_from(arguments, graph), **options)


def input_shapes_from(arguments: argparse.Namespace, graph: Graph) -> dict[str, Shape]:
    if len(graph.inputs) != 1 and any(not name for name, _ in arguments.input_shape):
        raise Error(f"has the inputs {list(graph.inputs)}, expected --input-shape NAME=SHAPE")
    return {name or next(iter(graph.inputs)): shape for name, shape in arguments.input_shape}


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="[NAME=]FILE", help="a .npy file, a .npz file or a picture")
    add_picture_options(parser, preset="plain")


def add_picture_options(parser: argparse.ArgumentParser, *, preset: str) -> None:
    group = parser.add_argument_group(
        "pictures", "A picture is fitted to the input, and becomes (pixel * scale - mean) / std."
    )
    group.add_argument(
        "--preprocess", choices=PRESETS, default=preset, help="what the options below change (default: %(default)s)"
    )
    group.add_argument("--fit", choices=FITS, help="stretch, take the centre, or pad")
    group.add_argument("--size", type=_size, metavar="H,W", help="for an input that does not fix its size")
    group.add_argument("--crop-fraction", type=_number, metavar="F", help="how much of the centre a crop keeps")
    group.add_argument("--fill", type=int, metavar="PIXEL", help="a letterbox's border")
    group.add_argument("--interpolation", choices=INTERPOLATIONS)
    group.add_argument("--channels", type=str.upper, choices=CHANNEL_ORDERS, help="the order that the model wants")
    group.add_argument("--layout", type=str.upper, choices=LAYOUTS, help="where the input's shape does not show it")
    group.add_argument("--scale", type=_number, help="1/255 unless given")
    group.add_argument("--mean", type=_numbers, metavar="M[,M,M]", help="0 if --scale or --std is given")
    group.add_argument("--std", type=_numbers, metavar="S[,S,S]", help="1 if --scale or --mean is given")


def preprocess_from(arguments: argparse.Namespace) -> Preprocess:
    names = [field.name for field in dataclasses.fields(Preprocess)]
    changes = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    # The three make one formula, so a preset's std is not mixed with the user's mean.
    if any(name in changes for name in NORMALIZATION):
        changes = {name: getattr(PRESETS["plain"], name) for name in NORMALIZATION} | changes
    return dataclasses.replace(PRESETS[arguments.preprocess], **changes)


def _shape(text: str) -> Shape:
    return tuple(positive_integer(extent.strip()) for extent in re.split("[,xX]", text.strip("()[] ")))


def _named_shape(text: str) -> tuple[str, Shape]:
    name, _, shape = text.rpartition("=")
    return name, _shape(shape)


def _size(text: str) -> Shape:
    extents = _shape(text)
    return extents * 2 if len(extents) == 1 else extents


def _number(text: str) -> float:
    numerator, slash, denominator = text.partition("/")
    try:
        return float(numerator) / float(denominator if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise argparse.ArgumentTypeError(f"got {text!r}, expected a number or a fraction such as 1/255") from None


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(map(_number, text.strip("()[] ").split(",")))
