"""The references and cases that the modules of `families` declare."""

import importlib
import inspect
import itertools
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from arm_compute_py.core.data_types import Array, is_bfloat16
from arm_compute_py.core.errors import require_choice
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.validation import families
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.draw import Draw
from arm_compute_py.validation.tolerances import Expected

MODES = ("precommit", "nightly")

Reference: TypeAlias = Callable[..., Any]
CaseGenerator: TypeAlias = Callable[[Draw], Iterable[Case]]
Derivation: TypeAlias = Callable[[Sequence[Case], bool], Iterable[Case]]
ReferenceT = TypeVar("ReferenceT", bound=Reference)

_references: dict[type[Function], Reference] = {}
_generators: list[CaseGenerator] = []
_derivations: list[Derivation] = []


def reference(*kinds: type[Function]) -> Callable[[ReferenceT], ReferenceT]:
    """Declares `compute(function, *operands)` as what these Functions must give. Floats arrive as float64."""

    def register(compute: ReferenceT) -> ReferenceT:
        for kind in kinds:
            if _references.setdefault(kind, compute) is not compute:
                raise TypeError(f"{kind.__name__} already has a reference, in {_references[kind].__module__}")
        return compute

    return register


def cases(generator: CaseGenerator) -> CaseGenerator:
    """Declares a generator of cases. Its name seeds its draws."""
    _generators.append(generator)
    return generator


def derived_cases(derive: Derivation) -> Derivation:
    """Declares `derive(cases, nightly)`, which makes more cases from those of each generator."""
    _derivations.append(derive)
    return derive


@cache
def _import_families() -> None:
    for module in pkgutil.iter_modules(families.__path__, f"{families.__name__}."):
        importlib.import_module(module.name)


def references() -> dict[type[Function], Reference]:
    _import_families()
    return _references


def expected_outputs(function: Function, operands: Iterable[Array | Tensor | None]) -> list[Expected]:
    """What the Function's reference says."""
    return evaluated(partial(references()[type(function)], function), operands)


def evaluated(compute: Reference, operands: Iterable[Array | Tensor | None]) -> list[Expected]:
    with np.errstate(all="ignore"):
        results = compute(*map(_widened, operands))
    several = results if isinstance(results, tuple) else (results,)
    return [one if isinstance(one, Expected) else Expected(np.asarray(one)) for one in several]


def _widened(array: Array | Tensor | None) -> Array | Tensor | None:
    """An array is always a copy, which a reference may change."""
    if array is None or isinstance(array, Tensor):
        return array
    return array.astype(np.float64 if array.dtype.kind == "f" or is_bfloat16(array.dtype) else array.dtype)


def _drawn(generator: CaseGenerator, nightly: bool) -> Iterator[Case]:
    originals = list(generator(Draw(generator.__name__, nightly=nightly)))
    yield from originals
    for derive in _derivations:
        yield from derive(originals, nightly)


def all_cases(mode: str = "precommit") -> Iterator[Case]:
    """Each distinct case once, made when it is asked for. Nightly includes precommit."""
    require_choice("mode", mode, MODES)
    _import_families()
    seen: set[int] = set()
    for generator in sorted(_generators, key=lambda generator: (generator.__module__, generator.__name__)):
        rounds = (_drawn(generator, nightly) for nightly in sorted({False, mode == "nightly"}))
        for case in itertools.chain.from_iterable(rounds):
            if case.digest not in seen:
                seen.add(case.digest)
                yield case


def public_functions() -> dict[str, type[Function]]:
    """Every Function that `runtime.functions` offers, by name."""
    members = inspect.getmembers(functions)
    return {name: kind for name, kind in members if isinstance(kind, type) and issubclass(kind, Function)}
