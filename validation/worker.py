"""Checks cases in another process, so that a crash or a hang costs one case and not the run."""

import faulthandler
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from arm_compute_py.core.errors import Error
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.report import Report, Result, Settings
from arm_compute_py.validation.selection import offered_cases, selected_cases
from arm_compute_py.validation.variants import registered_variants

# Drivers keep built programs too. A variable that is already set stands.
NO_DRIVER_CACHES = {"POCL_KERNEL_CACHE": "0", "CUDA_CACHE_DISABLE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
# To import the library, open the device and list the cases, on a slow board.
START_SECONDS = 600
# A process that is stuck in a driver may never die.
KILL_SECONDS = 10
STDERR = 2


class Session:
    """Checks cases in this process."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._checker = Checker(settings)
        self._remaining = offered_cases(settings)

    def plan(self) -> tuple[Report, list[str]]:
        """A report with no results, and the ids of the cases to check."""
        device = self._checker.device
        ids = [case.id for case in selected_cases(self._settings, device)]
        return Report(self._settings, self._checker.environment, registered_variants(device), len(ids)), ids

    def check(self, case_id: str) -> Result:
        """Ids come in the order of the plan, so no case is kept once it has run."""
        return self._checker.check(next(case for case in self._remaining if case.id == case_id))

    def close(self) -> None:
        """There is nothing to end."""


class _LostError(Error):
    """The worker has crashed or hung."""


class Worker:
    """A `Session` in a child process, which is replaced if it dies or takes over `timeout` seconds for a case."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        self._settings = settings
        self.timeout = timeout
        self._start()

    def plan(self) -> tuple[Report, list[str]]:
        planned: tuple[Report, list[str]] = self._ask(None, START_SECONDS)
        return planned

    def check(self, case_id: str) -> Result:
        if self._connection.closed:
            self._start()
        try:
            result: Result = self._ask(case_id, self.timeout)
        except _LostError as error:
            return Result(case_id, [str(error)])
        return result

    def close(self) -> None:
        self._connection.close()
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(KILL_SECONDS)

    def _start(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"]
        environment = NO_DRIVER_CACHES | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            with theirs:
                # What a driver prints must not mix with a report on standard output.
                self.process = subprocess.Popen(command, env=environment, stdout=STDERR, pass_fds=[theirs.fileno()])
        except OSError as error:
            raise Error(f"cannot start {sys.executable} ({error.strerror}): --in-process needs no worker") from error
        try:
            self._ask(self._settings, START_SECONDS)
        except BaseException:
            self.close()
            raise

    def _ask(self, request: object, timeout: float) -> Any:
        try:
            self._connection.send(request)
            if not self._connection.poll(timeout):
                self.close()
                raise _LostError(f"the worker hung: it gave no answer in {timeout:g} seconds")
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(KILL_SECONDS)
            self.close()
            status = self.process.returncode or 0
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise _LostError(f"the worker crashed: {cause}") from None
        if isinstance(answer, Error):
            raise answer
        return answer


def serve(descriptor: int) -> None:
    """The child's side. After the settings, None asks for the plan and an id for that case's result."""
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    with Connection(descriptor) as connection, suppress(EOFError, ConnectionError):
        try:
            session = Session(connection.recv())
            connection.send("ready")
            while True:
                case_id = connection.recv()
                connection.send(session.plan() if case_id is None else session.check(case_id))
        except Error as error:
            connection.send(error)
