"""`arm-compute validate MODEL`."""

import argparse
import json
import sys
from dataclasses import asdict

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.files import is_same_file, write_atomically
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.runtime import Context
from arm_compute_py.tools.array_files import read_inputs
from arm_compute_py.tools.model_options import input_shapes_from, preprocess_from
from arm_compute_py.tools.printing import print_json, printable
from arm_compute_py.tools.timing import seeded_inputs
from arm_compute_py.validation.models import validate_model
from arm_compute_py.validation.models.report import LayerResult, ModelReport

REPORT_VERSION = 1
STAGES = {"alone": "alone", "fused": "only once the network is fused", "planned": "only in the planned network"}
LISTED_FAILURES = 5


def check_model(arguments: argparse.Namespace) -> int:
    if arguments.report and is_same_file(arguments.report, arguments.model):
        raise Error(f"{arguments.report}: is the model itself, expected another file to write")
    report = _validate(arguments)
    first = report.first_failure
    document = {
        "version": REPORT_VERSION,
        "model": arguments.model,
        **asdict(report),
        "first_failure": first and first.name,
        "counts": report.counts,
    }
    if arguments.report:
        write_atomically(arguments.report, json.dumps(document, indent=2).encode())
    if arguments.json:
        print_json(document)
    else:
        _print(report)
    print(report.summary, file=sys.stderr if arguments.json else sys.stdout)
    return int(first is not None)


def _validate(arguments: argparse.Namespace) -> ModelReport:
    options = {name: getattr(arguments, name) for name in ("threads", "tuner_file", "instruction_set")}
    context, graph = Context(arguments.target, **options), read_graph(arguments.model)
    with naming(arguments.model):
        shapes = input_shapes_from(arguments, graph)
        infos = {name: info for name, info in graph.resized_inputs(shapes).items() if name not in graph.carried}
        inputs = read_inputs(arguments.inputs, infos, preprocess_from(arguments))
        inputs |= seeded_inputs({name: info for name, info in infos.items() if name not in inputs}, arguments.seed)
        return validate_model(
            graph, inputs, outputs=arguments.output, input_shapes=shapes, context=context, precision=arguments.precision
        )


def _print(report: ModelReport) -> None:
    failed = [layer for layer in report.layers if layer.failure]
    lines = [f"SKIPPED {layer.name}: {layer.skipped}" for layer in report.layers if layer.status == "skipped"]
    lines += [line for layer in failed[:LISTED_FAILURES] for line in _failure_lines(layer)]
    if len(failed) > LISTED_FAILURES:
        lines.append(f"and {len(failed) - LISTED_FAILURES} more, which --json lists")
    lines.append(f"device: {report.device}")
    if failed:
        lines.append(f"first to diverge: {failed[0].name}")
    elif worst := max(report.layers, key=lambda layer: layer.error, default=None):
        lines.append(f"largest error: {worst.error:.2g} of the tensor's root mean square, in {worst.name}")
    print(*map(printable, lines), sep="\n")


def _failure_lines(layer: LayerResult) -> list[str]:
    return [
        f"FAILED {layer.name}, {STAGES[layer.stage or '']}",
        f"  its result {layer.failure}",
        *([f"  fused with: {', '.join(layer.fused_with)}"] if layer.fused_with else []),
        *([f"  kernels: {', '.join(layer.variants)}"] if layer.variants else []),
    ]
