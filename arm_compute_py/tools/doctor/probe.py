"""Running code that a bad driver could crash or hang."""

import signal
import subprocess
import sys

from arm_compute_py.core.errors import Error

TIMEOUT_SECONDS = 60


def probe(code: str, *arguments: str) -> str:
    """The last line that a new interpreter prints. An `Error` says how it failed."""
    command = [sys.executable, "-P", "-c", code, *arguments]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise Error(f"it hung for {TIMEOUT_SECONDS} s") from None
    if done.returncode < 0:
        raise Error(f"it crashed ({signal.strsignal(-done.returncode)})")
    if done.returncode:
        raise Error(_last_line(done.stderr) or f"it exited with status {done.returncode}")
    return _last_line(done.stdout)


def _last_line(text: str) -> str:
    """Drivers print lines of their own."""
    return text.strip().rpartition("\n")[2]
