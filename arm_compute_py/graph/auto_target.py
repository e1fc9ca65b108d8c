"""`target="auto"`: times a network on both back ends, once, and remembers which was faster."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.files import write_atomically
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.program import Program, Result
from arm_compute_py.runtime.tuning.keys import device_key, digest
from arm_compute_py.runtime.tuning.samples import are_close, sample_input
from arm_compute_py.runtime.tuning.timing import in_turns, is_clearly_faster

Lowered: TypeAlias = tuple[Program, dict[str, View], dict[str, Result]]

TIMING_SECONDS = 0.3
# For a symbolic dimension other than the first, which is taken as 1.
STAND_IN_EXTENT = 256
# As a share of an output's largest value. It is there to catch a broken driver.
TOLERANCE = 1e-3


def faster_opencl(
    cpu: Context, lower: Callable[[Sequence[Shape]], Lowered], inputs: Mapping[str, TensorInfo]
) -> Context | None:
    """The default OpenCL device's context, if it beats the CPU. A failure is an `Error`, and is not remembered."""
    opencl = Context("opencl")
    lowered = partial(lower, [_stand_in_shape(info) for info in inputs.values()])
    kernels = [kernel for _, kernel in lowered()[0].steps]
    key = digest([kernels, device_key(cpu.backend.device), str(cpu.backend), device_key(opencl.backend.device)])
    record = opencl.cache_dir and opencl.cache_dir / "targets" / key

    winner = b""
    with suppress(OSError):
        winner = record.read_bytes().strip() if record else b""
    if winner not in (b"cpu", b"opencl"):
        winner = b"opencl" if _wins(Plan(opencl, *lowered()), Plan(cpu, *lowered())) else b"cpu"
        with suppress(Error):
            if record:
                write_atomically(record, winner + b"\n")
    return opencl if winner == b"opencl" else None


def _stand_in_shape(info: TensorInfo) -> Shape:
    stand_ins = [1, *[STAND_IN_EXTENT] * len(info.shape)]
    return tuple(extent if isinstance(extent, int) else stand_ins[axis] for axis, extent in enumerate(info.shape))


def _wins(challenger: Plan, holder: Plan) -> bool:
    """Whole calls are timed, with their inputs and outputs on the host."""
    inputs = [sample_input(info) for info in holder.inputs.values()]
    if not all(map(_agree, challenger.run(inputs), holder.run(inputs))):
        return False
    runs = [partial(_seconds, plan, inputs) for plan in (challenger, holder)]
    return is_clearly_faster(*in_turns(runs, TIMING_SECONDS))


def _agree(ours: Array, theirs: Array) -> bool:
    return ours.shape == theirs.shape and bool(are_close(ours, theirs, TOLERANCE).all())


def _seconds(plan: Plan, inputs: Sequence[Array]) -> float:
    started = time.perf_counter()
    plan.run(inputs)
    return time.perf_counter() - started
