"""The precommit cases, a test for each Function."""

from collections import defaultdict
from functools import cache

import pytest

from arm_compute_py.core.cpu_info import supported_instruction_sets
from arm_compute_py.validation import Settings
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.registry import all_cases

CASES = defaultdict(list)
for case in all_cases("precommit"):
    CASES[case.name].append(case)


@cache
def checker(instruction_set):
    return Checker(Settings(instruction_set=instruction_set))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("instruction_set", supported_instruction_sets())
def test_cases_pass(instruction_set, name):
    check = checker(instruction_set).check
    failures = [f"{case}\n    {failure}" for case in CASES[name] for failure in check(case).failures]
    assert not failures, "\n".join([f"{len(failures)} failures, beginning with", *failures[:5]])
