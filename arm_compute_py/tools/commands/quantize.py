"""Calibrate a float ONNX model on your data, and write it as int8 QDQ ONNX."""

import argparse
from dataclasses import asdict

from arm_compute_py.graph.importers import read_graph
from arm_compute_py.graph.quantizer import DEFAULT_PERCENTILE, DEFAULT_TOLERANCE, METHODS, quantize
from arm_compute_py.tools.data_options import add_data_arguments, data_from, share, stated_preprocess
from arm_compute_py.tools.model_options import add_input_shape_option, input_shapes_from
from arm_compute_py.tools.options import add_context_options, add_json_option, context_from
from arm_compute_py.tools.printing import print_json, print_table

EXAMPLES = (
    "model.onnx photos/ --preprocess imagenet -o int8.onnx",
    "model.onnx 'samples/*.npz' -o int8.onnx --keep-float conv1",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a float .onnx file")
    add_data_arguments(parser)
    parser.add_argument("-o", "--save", required=True, metavar="FILE", help="the .onnx file to write")
    parser.add_argument("--method", choices=METHODS, default="auto", help="for ranges (default: by measurement)")
    parser.add_argument(
        "--percentile", type=float, metavar="P", help=f"for that method (default: {DEFAULT_PERCENTILE})"
    )
    sensitive = parser.add_mutually_exclusive_group()
    sensitive.add_argument(
        "--tolerance",
        type=share,
        default=DEFAULT_TOLERANCE,
        metavar="SHARE",
        help="above this error, the most sensitive layers stay in float (default: %(default)s)",
    )
    sensitive.add_argument("--all-layers", action="store_true", help="quantize sensitive layers too")
    parser.add_argument(
        "--keep-float", action="append", default=[], metavar="LAYER", help="leave it in float; may be repeated"
    )
    add_input_shape_option(parser)
    add_context_options(parser)
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    report = quantize(
        arguments.model,
        arguments.save,
        data_from(arguments),
        preprocess=stated_preprocess(arguments),
        method=arguments.method,
        percentile=arguments.percentile,
        tolerance=None if arguments.all_layers else arguments.tolerance,
        keep_float=arguments.keep_float,
        input_shapes=input_shapes_from(arguments, read_graph(arguments.model)) if arguments.input_shape else None,
        context=context_from(arguments),
    )
    if arguments.json:
        print_json(asdict(report))
        return
    warning = ", which is over the tolerance" if report.error > arguments.tolerance else ""
    print_table(
        [
            ("wrote", f"{report.path}, {report.size:,} bytes"),
            ("samples", report.samples),
            ("ranges", f"percentile {report.percentile}" if report.percentile else "min-max"),
            ("int8 layers", len(report.integer_layers)),
            ("folded normalizations", report.folded_normalizations),
            ("error", f"{report.error:.2%} on calibration samples{warning}"),
        ]
    )
    if report.float_layers:
        print()
        rows = [(layer.name, layer.operator, layer.reason) for layer in report.float_layers]
        print_table([("kept in float", "operator", "because"), *rows])
