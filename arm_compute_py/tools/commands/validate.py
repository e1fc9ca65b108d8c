"""Check every Function on this machine, or each layer of a model, against its float64 reference.

Each case runs with every kernel variant that accepts it. A model's layers run alone, fused, and as the planned network,
and the first that diverges is named. The exit status is 1 if anything fails.
"""

import argparse
import sys
from collections import Counter
from dataclasses import fields
from pathlib import Path

from arm_compute_py.core.progress import progress_bar
from arm_compute_py.tools.model_check import check_model
from arm_compute_py.tools.model_options import add_input_arguments, add_loading_options, add_precision_option
from arm_compute_py.tools.options import add_json_option, positive_integer, whole_number
from arm_compute_py.tools.printing import print_json, printable
from arm_compute_py.validation import Report, Settings, compare_reports, validate
from arm_compute_py.validation.registry import MODES
from arm_compute_py.validation.regressions import SLOWDOWN_FACTOR
from arm_compute_py.validation.report import Result
from arm_compute_py.validation.suite import TIMEOUT_SECONDS

EXAMPLES = (
    "",
    "--target opencl --filter Convolution --report board.json",
    "--compare old.json new.json",
    "model.onnx photo.jpg --preprocess imagenet --target opencl",
    "model.tflite --precision fp16 --json",
)
MODEL_OPTIONS = ("input_shape", "output", "tuner_file", "precision")
CASE_OPTIONS = ("mode", "ggml_cases", "filters", "skips", "sample", "timeout", "junit", "resume", "compare", "slowdown")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", help="check its layers instead of the cases, on random inputs unless given")
    add_input_arguments(parser)
    model = parser.add_argument_group("a model", "It also takes --target, --threads, --seed, --report and --json.")
    add_loading_options(model)
    add_precision_option(model, "for convolutions and matrix products")

    add = parser.add_argument_group("cases").add_argument
    add("--mode", choices=MODES, help="how many cases (default: %(default)s)")
    add("--ggml-cases", metavar="FILE", help="check the rows of a CSV table of ggml's operators instead")
    add("--filter", dest="filters", action="append", metavar="TEXT", help="only the cases whose ids hold this text")
    add("--skip", dest="skips", action="append", metavar="TEXT", help="count the cases that hold it as skipped")
    add("--sample", type=positive_integer, metavar="N", help="only N cases for each Function and variant")
    add("--seed", type=whole_number, help="of the operands' values (default: %(default)s)")

    add = parser.add_argument_group("running").add_argument
    add("--target", help="cpu, opencl, or opencl:DEVICE (default: %(default)s)")
    add("--instruction-set", metavar="NAME", help="of the CPU's kernels (default: the best)")
    add(
        "--threads",
        type=positive_integer,
        metavar="N",
        help=f"CPU threads to compare with one (default: {Settings.threads}), or to run a model on",
    )
    add("--timeout", type=float, metavar="SECONDS", help="after which a case has hung (default: %(default)g)")
    add("--in-process", action="store_true", help="start no worker process, as suits a debugger or an emulator")

    add = parser.add_argument_group("reports").add_argument
    add("--report", type=Path, metavar="FILE", help="keep the JSON report here")
    add("--junit", type=Path, metavar="FILE", help="write a JUnit report")
    add("--resume", action="store_true", help="go on from the results in --report")
    add("--compare", nargs=2, type=Path, metavar=("OLD", "NEW"), help="run nothing, and list what got worse")
    add("--slowdown", type=float, metavar="FACTOR", help="that --compare lists (default: %(default)g)")
    add_json_option(parser)
    defaults: dict[str, object] = vars(Settings()) | {"filters": [], "skips": [], "threads": None}
    parser.set_defaults(**defaults, timeout=TIMEOUT_SECONDS, slowdown=SLOWDOWN_FACTOR, parser=parser)


def execute(arguments: argparse.Namespace) -> int:
    for name in CASE_OPTIONS if arguments.model else MODEL_OPTIONS:
        if getattr(arguments, name) != arguments.parser.get_default(name):
            option = "--" + name.replace("_", "-").removesuffix("s" if name in ("filters", "skips") else "")
            arguments.parser.error(
                f"{option} {'is for the cases, not a model' if arguments.model else 'needs a model'}"
            )
    if arguments.model:
        return check_model(arguments)
    arguments.threads = arguments.threads or Settings.threads
    return _compare(arguments) if arguments.compare else _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    settings = Settings(**{field.name: getattr(arguments, field.name) for field in fields(Settings)})
    shown: set[str] = set()

    def show(report: Report, result: Result) -> None:
        if result.failures and result.id not in shown and not arguments.json:
            shown.add(result.id)
            _print_failure(report, result)

    with progress_bar("Cases") as show_progress:

        def on_result(report: Report, result: Result) -> None:
            show(report, result)
            show_progress(len(report.results), report.planned)

        report = validate(
            settings,
            report_file=arguments.report,
            resume=arguments.resume,
            timeout=arguments.timeout,
            in_process=arguments.in_process,
            on_result=on_result,
        )
    for result in report.results:  # those from before it resumed
        show(report, result)
    if arguments.json:
        print_json(report.to_json())
    else:
        _print_setting(report)
    print(report.summary, file=sys.stderr if arguments.json else sys.stdout)
    if arguments.junit:
        report.save_junit(arguments.junit)
    return 1 if report.counts["failed"] else 0


def _compare(arguments: argparse.Namespace) -> int:
    old, new = map(Report.load, arguments.compare)
    comparison = compare_reports(old, new, slowdown=arguments.slowdown)
    found = {
        "new_failures": [vars(result) for result in comparison.new_failures],
        "new_skips": [vars(result) for result in comparison.new_skips],
        "slowdowns": [slowdown._asdict() for slowdown in comparison.slowdowns],
        "missing": [{"id": case_id} for case_id in comparison.missing],
    }
    if arguments.json:
        print_json(found)
        return int(comparison.is_worse)
    for name, value in new.environment.items():
        if old.environment.get(name) != value:
            print(printable(f"{name}: {old.environment.get(name)} -> {value}"))
    for result in comparison.new_failures:
        _print_failure(new, result)
    for result in comparison.new_skips:
        print(printable(f"SKIPPED {result.id}: {result.skipped}"))
    for case_id, before, after in comparison.slowdowns:
        print(printable(f"SLOWER {case_id}: {before * 1e6:.0f} us -> {after * 1e6:.0f} us"))
    print(", ".join(f"{len(items)} {name.replace('_', ' ')}" for name, items in found.items()))
    return int(comparison.is_worse)


def _print_failure(report: Report, result: Result) -> None:
    details = [line for failure in result.failures for line in failure.splitlines()]
    lines = [f"FAILED {result.id}", *details, f"repeat with: {report.repeat_command(result)}"]
    print("\n  ".join(map(printable, lines)), flush=True)


def _print_setting(report: Report) -> None:
    for name, value in report.environment.items():
        if value:
            print(printable(f"{name.replace('_', ' ')}: {value}"))
    for reason, count in Counter(result.skipped for result in report.results if result.skipped).items():
        print(printable(f"skipped {count}: {reason}"))
    print(f"variants: {len(report.variants) - len(report.unreached_variants)} of {len(report.variants)} reached")
