"""Which Functions take which types on which back end, found by lowering them. It needs no device."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from arm_compute_py.core.block_formats import type_label
from arm_compute_py.core.data_types import DATA_TYPES, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.runtime.function import Function
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.registry import all_cases, public_functions
from arm_compute_py.validation.variants import family_variants, lowered_kernels


class MainType(NamedTuple):
    dtype: DataType
    is_quantized: bool = False

    @property
    def name(self) -> str:
        return "q" * self.is_quantized + type_label(self.dtype)


TARGETS = ("cpu", "opencl")
# Some types go only with some attributes, so several cases are tried.
CASES_PER_TYPE = 4


def support_table() -> dict[str, dict[str, list[str]]]:
    """For each Function and back end, the types of its main operand. "quint8" is quantized uint8."""
    probes = probe_cases()
    table = {}
    for name, kind in public_functions().items():
        served = {dtype: _targets(cases) for dtype, cases in probes[kind].items()}
        types = sorted(served, key=lambda main: (main.is_quantized, "fViub".find(main.dtype.kind), main.dtype.itemsize))
        table[name] = {target: [dtype.name for dtype in types if target in served[dtype]] for target in TARGETS}
    return table


def probe_cases() -> dict[type[Function], dict[MainType, list[Case]]]:
    """A few of each Function's cases for each type: its own, or else those of other types with the type changed."""
    own: dict[type[Function], dict[MainType, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in all_cases():
        if len(alike := own[type(case.function)][_main_type(case)]) < CASES_PER_TYPE:
            alike.append(case)
    for by_type in own.values():
        models = [cases[0] for main, cases in by_type.items() if any(cases[0].operands) and not main.is_quantized]
        for main in set(map(MainType, DATA_TYPES)) - by_type.keys():
            by_type[main] = [_retyped(case, main.dtype) for case in models]
    return own


def _main_type(case: Case) -> MainType:
    """Of the first operand that is not a condition. With no operands, of the output."""
    infos: list[TensorInfo] = [operand.info for operand in case.operands if operand] or [case.function.validate()]
    main = next((info for info in infos if info.dtype.kind != "b"), infos[0])
    return MainType(main.dtype, main.quantization is not None)


def _retyped(case: Case, dtype: DataType) -> Case:
    old = _main_type(case).dtype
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
