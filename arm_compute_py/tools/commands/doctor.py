"""Check the CPU, OpenCL and the cache folder, and say how to fix each problem.

The exit status is 1 if something that is installed does not work. A machine with no OpenCL is healthy.
"""

import argparse
from dataclasses import asdict

from arm_compute_py.tools.doctor import diagnose
from arm_compute_py.tools.options import add_json_option
from arm_compute_py.tools.printing import print_json, print_table

EXAMPLES = ("", "--json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    findings = diagnose()
    problems = sum(finding.status == "problem" for finding in findings)
    if arguments.json:
        print_json({"problems": problems, "findings": [asdict(finding) for finding in findings]})
    else:
        rows: list[tuple[str, str, str]] = []
        for finding in findings:
            rows.append((finding.status, finding.subject, finding.detail))
            if finding.fix:
                rows.append(("", "", f"fix: {finding.fix}"))
        print_table(rows)
        print(f"\n{problems} problem{'s' * (problems != 1)}")
    return min(problems, 1)
