"""A Function that is planned for inputs of fixed shapes."""

from collections.abc import Sequence
from typing import Any

from arm_compute_py.core.errors import Error, out_of_memory
from arm_compute_py.runtime.plan import Plan


class Layer:
    """What `Function.configure` returns. Several threads may run it at once."""

    def __init__(self, plan: Plan, positions: Sequence[int]) -> None:
        self.plan = plan
        self.positions = tuple(positions)
        """Of the run-time inputs, among the Function's."""

    def run(self, *inputs: Any, out: Any = None) -> Any:
        """Arrays in give arrays out, and Tensors give Tensors. Several outputs are a tuple, and so is their `out`."""
        direct_call = self.plan.direct_call
        try:
            if direct_call and out is None and (result := direct_call(inputs)) is not None:
                return result
        except MemoryError as error:
            raise out_of_memory(error) from error
        if len(inputs) != len(self.positions):
            raise Error(
                f"got {len(inputs)} inputs, expected {len(self.positions)}: one for each TensorInfo that was configured"
            )
        results = self.plan.run(inputs, out if out is None or isinstance(out, tuple | list) else (out,))
        return results[0] if len(results) == 1 else tuple(results)
