"""How OpenCL kernels, which return nothing, fail a run: through a hidden output of the plan."""

from collections.abc import Sequence

import numpy as np

from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.runtime.backend import Data, Executable, Footprint

# Kernels lower the status to their own code, so the earliest failure is the one that stays.
NO_FAILURE = 2**31 - 1


class StatusChecked(Executable):
    """The last output of `executable` is a status, which indexes `failures`. To read it, a run waits for the device."""

    def __init__(self, executable: Executable, failures: Sequence[str]) -> None:
        self._executable = executable
        self._failures = failures

    @property
    def footprint(self) -> Footprint:
        return self._executable.footprint

    def run(self, inputs: Sequence[Data], outputs: Sequence[Data], seconds: list[float] | None = None) -> None:
        status = np.empty(1, INT32)
        self._executable.run(inputs, [*outputs, status], seconds)
        if (code := status.item()) != NO_FAILURE:
            raise Error(self._failures[code])
