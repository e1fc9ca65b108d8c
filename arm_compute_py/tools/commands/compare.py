"""Run two models on your data, and compare their answers and speeds. Fails beyond a given drop."""

import argparse
from dataclasses import asdict

from arm_compute_py.graph import Network
from arm_compute_py.graph.comparison import DEFAULT_MIN_SCORE, Comparison, compare
from arm_compute_py.graph.comparison.agreement import TASKS
from arm_compute_py.tools.data_options import add_data_arguments, data_from, share, stated_preprocess
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.model_options import add_model_options, add_precision_option, network_from
from arm_compute_py.tools.options import add_json_option
from arm_compute_py.tools.printing import print_json, print_table, printable

EXAMPLES = (
    "model.onnx int8.onnx photos/ --preprocess imagenet --max-drop 1%",
    "model.onnx model.onnx samples/ --precision bf16",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("candidate", help="the model to judge against the first")
    add_data_arguments(parser)
    add_precision_option(parser, "for the candidate alone")
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument("--labels", metavar="FILE", help="each file's true class (default: its subfolder)")
    labels.add_argument("--no-labels", action="store_true", help="subfolders are not classes")
    parser.add_argument("--classes", metavar="FILE", help="the model's class names, for labels that are not indices")
    parser.add_argument("--task", choices=("auto", *TASKS), default="auto", help="what the output holds")
    parser.add_argument(
        "--min-score", type=float, default=DEFAULT_MIN_SCORE, help="of the boxes that count (default: %(default)s)"
    )
    parser.add_argument(
        "--max-drop", type=share, metavar="SHARE", help="fail if accuracy, or else agreement, falls by more, as 1%%"
    )
    parser.add_argument("--max-error", type=share, metavar="SHARE", help="fail if an output's relative error is more")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    def load(model: str, precision: str | None) -> Network:
        return network_from(argparse.Namespace(**vars(arguments) | {"model": model}), precision)

    result = compare(
        load(arguments.model, None),
        load(arguments.candidate, arguments.precision),
        data_from(arguments),
        preprocess=stated_preprocess(arguments),
        labels=False if arguments.no_labels else arguments.labels,
        classes=read_labels(arguments.classes) if arguments.classes else None,
        task=arguments.task,
        min_score=arguments.min_score,
        max_drop=arguments.max_drop,
        max_error=arguments.max_error,
    )
    if arguments.json:
        report = asdict(result)
        for figures in report["errors"].values():  # JSON has no infinity
            figures.update({name: None for name, value in figures.items() if value == float("inf")})
        print_json(report | {"drop": result.drop, "passed": result.passed})
    else:
        _print(result)
    return 0 if result.passed else 1


def _print(result: Comparison) -> None:
    rows: list[tuple[str, object]] = [("samples", result.samples)]
    for name, error in result.errors.items():
        rows.append((f"error of {name}", f"{error.relative:.2%}, and at most {error.largest:.3g}"))
    if result.task != "none":
        agreement = "no boxes" if result.agreement is None else f"{result.agreement:.2%}"
        rows.append(("box agreement" if result.task == "detect" else "top-1 agreement", agreement))
    if result.accuracy:
        rows.append(("accuracy", f"{result.accuracy[0]:.2%} -> {result.accuracy[1]:.2%}"))
    before, after = result.milliseconds
    print_table([*rows, ("time", f"{before:.3f} ms -> {after:.3f} ms, {before / after:.2f} times the speed")])
    for failure in result.failures:
        print(f"failed: {printable(failure)}")
