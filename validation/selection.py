"""Which cases a run checks."""

from collections import Counter
from collections.abc import Iterable, Iterator

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Device
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.registry import all_cases
from arm_compute_py.validation.report import Settings
from arm_compute_py.validation.variants import able_variants, lowered_kernels


def offered_cases(settings: Settings) -> Iterator[Case]:
    if settings.ggml_cases is None:
        return all_cases(settings.mode)
    from arm_compute_py.validation.ggml import read_cases  # it imports families, which import this package

    return iter(read_cases(settings.ggml_cases))


def selected_cases(settings: Settings, device: Device) -> Iterator[Case]:
    """In the order of `offered_cases`."""
    matching = (case for case in offered_cases(settings) if not settings.filters or case.matches(settings.filters))
    yield from matching if settings.sample is None else sampled(matching, settings.sample, device)


def sampled(cases: Iterable[Case], count: int, device: Device) -> list[Case]:
    """`count` cases for each pair of a Function and a variant that can run it, and on a CPU the tile edges."""
    listed = list(cases)
    taken = {case for case in listed if case.tile_edge and device.target == "cpu"}
    uses: Counter[tuple[str, str]] = Counter()
    for case in sorted(listed, key=lambda case: case.digest):
        pairs = {(case.name, label) for label in _variants_of(case, device)}
        if any(uses[pair] < count for pair in pairs):
            taken.add(case)
            uses.update(pairs)
    return [case for case in listed if case in taken]


def _variants_of(case: Case, device: Device) -> list[str]:
    try:
        return [label for kernel in lowered_kernels(case) for label in able_variants(kernel, device)] or ["none"]
    except Error:
        # Checking it will report that.
        return ["refused"]
