"""A lattice Boltzmann solver for the lid-driven cavity, as a user's own Function."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import arm_compute_py as acl
from arm_compute_py.runtime import CustomFunction, OpenClCall, Operand, Tunable

SOURCE = Path(__file__).with_name("d2q9.cl").read_text()
DIRECTIONS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
PRECISIONS = {"single": np.dtype("float32"), "double": np.dtype("float64")}
LID_SPEED = 0.1  # in cells a step, well below the speed of sound
ROW_ALIGNMENT = 128  # in bytes
MAX_SIZE = 15_000  # the kernel's indices have 32 bits


@dataclass(frozen=True, kw_only=True)
class StreamAndCollide(CustomFunction):
    """One time step of a state of shape (9, size, pitch). What is None is left to the tuner."""

    reynolds: float = 100
    simplified: bool | None = None
    group: int | None = None

    def opencl(self, before: Operand, after: Operand) -> OpenClCall:
        _, size, pitch = before.shape
        viscosity = LID_SPEED * size / self.reynolds
        relaxation = 1 / (3 * viscosity + 0.5)
        macros = {
            "REAL": "double" if before.dtype == np.float64 else "float",
            "SIMPLIFIED": Tunable(True, False) if self.simplified is None else self.simplified,
        }
        arguments = [before, after, size, pitch, relaxation, LID_SPEED]
        return OpenClCall(
            SOURCE,
            "stream_and_collide",
            arguments,
            items=(pitch, size),
            group=self.group,
            macros=macros,
            checks_bounds=True,
        )


def fluid_at_rest(size: int, precision: str = "single", *, aligned: bool = True) -> np.ndarray:
    if not 2 <= size <= MAX_SIZE:
        raise acl.Error(f"size is {size}, expected 2 to {MAX_SIZE:,}")
    dtype = PRECISIONS[precision]
    padding = -size % (ROW_ALIGNMENT // dtype.itemsize) if aligned else 0
    return np.zeros((len(DIRECTIONS), size, size + padding), dtype)


class PingPong:
    """Applies a Function again and again, between two Tensors that stay on the device."""

    def __init__(self, function: acl.Function, state: acl.Tensor, context: acl.Context) -> None:
        self.layer = function.configure(state.info, context=context)
        self.state = state
        self._spare = acl.Tensor.allocate(state.info, context=context)

    def advance(self, steps: int) -> None:
        """Enqueues the steps. Reading the state waits for them."""
        for _ in range(steps):
            self.layer.run(self.state, out=self._spare)
            self.state, self._spare = self._spare, self.state


def velocity(state: acl.Tensor) -> np.ndarray:
    """Its two components, as fractions of the lid's speed. Row zero is at the bottom."""
    populations = state.numpy()[:, :, : state.shape[1]].astype(np.float64)
    return np.tensordot(DIRECTIONS.T, populations, 1) / (1 + populations.sum(axis=0)) / LID_SPEED
