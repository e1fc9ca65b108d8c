"""The kernels of a plan that there is something to tune in."""

from collections.abc import Iterator, Sequence

from arm_compute_py.core.kernel import Kernel
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.planner import CommandPlanner
from arm_compute_py.runtime.program import Step
from arm_compute_py.runtime.tuning.choices import AnyVariant, alternatives, ranked_variants


class _Recorder(CommandPlanner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.kernels: list[Kernel] = []

    def run(self, kernel: Kernel, variant: AnyVariant | None = None) -> None:
        if any(view.size for view in kernel.writes):
            self.kernels.append(kernel)


def opened_steps(context: Context, steps: Sequence[Step]) -> Iterator[Step]:
    """A kernel whose only way to run is as other kernels, such as attention, gives way to those."""
    device = context.backend.device
    for step in steps:
        only, *others = ranked_variants(step.kernel, device)
        recorder = _Recorder(context)
        if not others and not any(alternatives(only, step.kernel, device)):
            only.emit(step.kernel, recorder)
        if recorder.kernels and not recorder.entries:
            yield from opened_steps(context, [Step(step.layer, kernel) for kernel in recorder.kernels])
        else:
            yield step
