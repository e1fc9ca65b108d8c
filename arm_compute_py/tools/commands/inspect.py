"""List a model's layers, shapes, operations and memory, and anything in it that is not supported.

The exit status is 1 if the model cannot be run.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from arm_compute_py.core.errors import naming
from arm_compute_py.core.files import write_atomically
from arm_compute_py.tools.diagram import dot_text
from arm_compute_py.tools.inspection import Inspection, inspect_model, read_partially
from arm_compute_py.tools.model_options import add_input_shape_option, add_model_argument, input_shapes_from
from arm_compute_py.tools.options import add_context_options, add_json_option, context_from
from arm_compute_py.tools.printing import print_json, print_table

DRAWING_SUFFIXES = (".dot", ".gv")
EXAMPLES = ("model.tflite --draw model.dot", "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx --json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_input_shape_option(parser)
    parser.add_argument("--draw", type=_drawing_file, metavar="FILE", help="write the layers to a Graphviz .dot file")
    add_context_options(parser)
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    context = context_from(arguments)
    model = read_partially(arguments.model)
    with naming(arguments.model):
        shapes = {} if model.problems else input_shapes_from(arguments, model.graph)
        report = inspect_model(model, input_shapes=shapes, context=context)
    if arguments.draw:
        write_atomically(arguments.draw, dot_text(report.layers).encode())
    if arguments.json:
        print_json(asdict(report))
    else:
        _print_layers(report)
        print()
        _print_totals(report)
    return int(bool(report.unsupported or report.problems))


def _print_layers(report: Inspection) -> None:
    rows = [
        (
            layer.name,
            layer.kind,
            " ".join(map(str, layer.outputs)),
            *(_count(number) for number in (layer.operations, layer.weight_bytes, layer.activation_bytes)),
        )
        for layer in report.layers
    ]
    print_table([("layer", "kind", "outputs", "operations", "weight bytes", "activation bytes"), *rows])


def _print_totals(report: Inspection) -> None:
    unknown = sum(layer.operations is None for layer in report.layers)
    caveat = f", leaving out {unknown} of the layers, whose shapes are unknown" if unknown else ""
    rows = [
        *(("input", f"{tensor.name} {tensor}") for tensor in report.inputs),
        *(("output", f"{tensor.name} {tensor}") for tensor in report.outputs),
        ("operations", f"{report.operations:,}{caveat}"),
        ("weights", f"{report.weight_bytes:,} bytes"),
        ("activations", f"{report.activation_bytes:,} bytes{caveat}"),
    ]
    if report.arena_bytes is not None:
        rows.append(("arena", f"{report.arena_bytes:,} bytes, once layers are fused and share memory"))
    if any(isinstance(extent, str) for tensor in report.inputs for extent in tensor.shape or ()):
        rows.append(("note", "an input's shape is open: fix it with --input-shape"))
    rows += [
        ("unsupported", f"{operator} in {', '.join(map(repr, names))}")
        for operator, names in report.unsupported.items()
    ]
    print_table([*rows, *(("problem", problem) for problem in report.problems)])


def _count(number: int | None) -> str:
    if number is None:
        return "?"
    return f"{number:,}" if number else ""


def _drawing_file(text: str) -> Path:
    if Path(text).suffix.lower() not in DRAWING_SUFFIXES:
        raise argparse.ArgumentTypeError(
            f"got {text!r}, expected a .dot or .gv file, which `dot -Tsvg` makes a picture of"
        )
    return Path(text)
