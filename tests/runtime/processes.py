"""Fresh interpreters, for what a process settles once: its drivers, its devices and its built programs."""

import os
import subprocess
import sys
import textwrap

PREAMBLE = """
import numpy as np
import arm_compute_py as acl
from arm_compute_py.runtime.functions import ArithmeticAddition

def double(context):
    x = np.arange(5, dtype=np.float32)
    assert ArithmeticAddition()(x, x, context=context).tolist() == [0, 2, 4, 6, 8]
"""
TIMEOUT_SECONDS = 600


def start(code, *, preamble=PREAMBLE, **environment):
    """A variable that is None is unset."""
    variables = {name: str(value) for name, value in (os.environ | environment).items() if value is not None}
    command = [sys.executable, "-c", preamble + textwrap.dedent(code)]
    return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    """The lines that it printed. It must succeed."""
    try:
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    assert process.returncode == 0, output + errors
    return output.splitlines()


def run(code, **options):
    return finish(start(code, **options))
