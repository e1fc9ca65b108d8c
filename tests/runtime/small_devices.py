"""Runs a few validation cases, each with one variant forced, on whichever OpenCL device this process sees."""

import json
import os
from pathlib import Path

from arm_compute_py.validation.checker import TRANSFORM_METHODS, Checker
from arm_compute_py.validation.registry import all_cases
from arm_compute_py.validation.report import Settings
from arm_compute_py.validation.trial import Trial


def watched_context():
    """It poisons its arenas, and notes the variants that planning chose."""
    return Checker(Settings(target="opencl"))._context


def main():
    """Prints the device's limits, and then the labels of the variants that ran."""
    subset = json.loads(Path(os.environ["SUBSET"]).read_text())
    wanted = {case_id for case_id, _ in subset}
    cases = {case.id: case for case in all_cases() if case.id in wanted}
    context, ran = watched_context(), set()
    for case_id, variant in subset:
        trial = Trial(cases[case_id], seed=0)
        context.precision = trial.case.precision
        try:
            outputs = trial.run(context.force(variant)).outputs
            transforms = any(method in label for label in context.chosen for method in TRANSFORM_METHODS)
            trial.verify(outputs, nans_may_spread=transforms)
        except Exception as error:
            error.add_note(f"in {case_id} with {variant}")
            raise
        ran |= context.chosen.keys()
    device = context.backend.device
    print(json.dumps({"name": device.name, "group": device.max_group_size, "local": device.local_memory_bytes}))
    print(json.dumps(sorted(ran)))
