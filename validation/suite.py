"""A whole run of the validation suite."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arm_compute_py.core.errors import Error
from arm_compute_py.validation.report import Report, Result, Settings
from arm_compute_py.validation.worker import Session, Worker

TIMEOUT_SECONDS = 120.0
MAX_TIMEOUT_SECONDS = 1e6
# How much work a machine that stops dead may lose.
SAVE_SECONDS = 15


def validate(
    settings: Settings | None = None,
    *,
    report_file: str | os.PathLike[str] | None = None,
    resume: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    in_process: bool = False,
    on_result: Callable[[Report, Result], None] | None = None,
) -> Report:
    """Checks a back end against the references.

    Args:
        settings: The cases and the target. The default is the precommit cases on the CPU.
        report_file: Where the JSON report is kept, also while the run lasts and if it is interrupted.
        resume: Keeps the results that `report_file` already has, if it exists, and checks the other cases.
        timeout: A case that takes more seconds than this has hung.
        in_process: Starts no worker, as suits a debugger or an emulator. A crash or a hang then ends the run.
        on_result: Is called after each case.
    """
    settings = settings or Settings()
    if not 0 < timeout <= MAX_TIMEOUT_SECONDS:
        raise Error(f"timeout is {timeout!r}, expected more than 0 and at most {MAX_TIMEOUT_SECONDS:.0f} seconds")
    if resume and report_file is None:
        raise Error("there is no report file to resume from")

    def save() -> float:
        if report_file is not None:
            report.save(report_file)
        return time.monotonic()

    session = Session(settings) if in_process else Worker(settings, timeout)
    with closing(session):
        report, ids = session.plan()
        if not ids:
            raise Error(
                f"no {settings.ggml_cases or settings.mode} case matches {' or '.join(map(repr, settings.filters))}"
            )
        if resume and report_file is not None and Path(report_file).exists():
            report.results = _earlier_results(report_file, report, set(ids))
        done = {result.id for result in report.results}
        saved_at = save()
        try:
            for case_id in (case_id for case_id in ids if case_id not in done):
                report.results.append(session.check(case_id))
                if on_result:
                    on_result(report, report.results[-1])
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    saved_at = save()
        finally:
            save()
    return report


def _earlier_results(path: str | os.PathLike[str], report: Report, ids: set[str]) -> list[Result]:
    """The skips may differ, to get past a case that stops the machine."""
    earlier = Report.load(path)
    then, now = (vars(one.settings) | one.environment for one in (earlier, report))
    for name, value in now.items():
        if name != "skips" and then.get(name) != value:
            raise Error(f"{path}: cannot resume, since {name} was {then.get(name)!r} and is now {value!r}")
    return [result for result in earlier.results if result.id in ids and not result.skipped]
