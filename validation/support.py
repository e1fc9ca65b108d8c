"""Which Functions take which types on which back end, found by lowering them. It needs no device."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from arm_compute_py.core.data_types import DATA_TYPES, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.runtime.function import Function
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.registry import all_cases, public_functions
from arm_compute_py.validation.variants import family_variants, lowered_kernels

TARGETS = ("cpu", "opencl")
# Some types go only with some attributes, so several cases are tried.
CASES_PER_TYPE = 4


def support_table() -> dict[str, dict[str, list[str]]]:
    """For each Function and back end, the types of its main operand."""
    probes = probe_cases()
    table = {}
    for name, kind in public_functions().items():
        served = {dtype: _targets(cases) for dtype, cases in probes[kind].items()}
        types = sorted(served, key=lambda dtype: ("fiub".find(dtype.kind), dtype.itemsize))
        table[name] = {target: [dtype.name for dtype in types if target in served[dtype]] for target in TARGETS}
    return table


def probe_cases() -> dict[type[Function], dict[DataType, list[Case]]]:
    """A few of each Function's cases for each type: its own, or else those of other types with the type changed."""
    own: dict[type[Function], dict[DataType, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in all_cases():
        if len(alike := own[type(case.function)][_main_type(case)]) < CASES_PER_TYPE:
            alike.append(case)
    for by_type in own.values():
        models = [cases[0] for cases in by_type.values() if any(cases[0].operands)]
        for dtype in DATA_TYPES - by_type.keys():
            by_type[dtype] = [_retyped(case, dtype) for case in models]
    return own


def _main_type(case: Case) -> DataType:
    """Of the first operand that is not a condition. With no operands, of the output."""
    types = [operand.info.dtype for operand in case.operands if operand]
    if not types:
        output: TensorInfo = case.function.validate()
        return output.dtype
    return next((dtype for dtype in types if dtype.kind != "b"), types[0])


def _retyped(case: Case, dtype: DataType) -> Case:
    old = _main_type(case)
    operands = [replace(one, dtype=dtype) if one and one.info.dtype == old else one for one in case.operands]
    return Case(case.function, *operands)


def _targets(cases: Iterable[Case]) -> set[str]:
    """Those with a variant for every kernel of every case that the Function accepts."""
    families = set()
    for case in cases:
        try:
            families |= set(map(type, lowered_kernels(case)))
        except Error:
            continue
    return {target for target in TARGETS if families and all(family_variants(family, target) for family in families)}
