"""Which variant runs a kernel: one that is forced, or else the tuned one, or else the cheapest by estimate."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

from arm_compute_py.core.errors import Error, require_choice, require_instance
from arm_compute_py.core.kernel import Device, Kernel, Variant, all_families
from arm_compute_py.runtime.tuning.file import Entries, TunerFile
from arm_compute_py.runtime.tuning.keys import device_key, signature

AnyVariant: TypeAlias = Variant[Any, Any]


def ranked_variants(kernel: Kernel, device: Device) -> list[AnyVariant]:
    """Those of the family's table that take the kernel. The first is the default."""
    able = kernel.able_variants(device)
    if not able:
        raise Error(f"no {kernel.family} kernel for {device.target} takes these operands")
    return able if len(able) == 1 else sorted(able, key=lambda variant: variant.cost(kernel, device))


def alternatives(variant: AnyVariant, kernel: Kernel, device: Device) -> Iterator[AnyVariant]:
    return (other for other in variant.alternatives(kernel, device) if other.accepts(kernel, device))


def checked_names(names: str | Iterable[str]) -> frozenset[str]:
    """Their methods and parameters must exist."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        require_instance("a name in variants", name, str)
        method, _, settings = name.partition("(")
        known = [variant for family in all_families() for variant in family.variants]
        require_choice("a method in variants", method, sorted({variant.method for variant in known}))
        related = [variant for variant in known if variant.method == method]
        parameters = {field.name for variant in related for field in fields(variant)}
        if "setting" in parameters:  # a user's kernel names its own
            continue
        if not re.fullmatch(r"\w+(\(\w+=.*\))?", name):
            raise Error(f"variants has {name!r}, expected a method or a full name, such as 'winograd(tile=2)'")
        for parameter, value in re.findall(r"([^,=]+)=(\([^)]*\)|[^,)]*)", settings):
            require_choice(f"a parameter of {method} in variants", parameter, sorted(parameters))
            _check_value(related, parameter, value)
    return frozenset(listed)


def _check_value(related: Sequence[AnyVariant], parameter: str, value: str) -> None:
    """A parameter that tells a table's entries apart has only their values. Those of others depend on the kernel."""
    listed = {str(found) for variant in related if (found := getattr(variant, parameter, None)) is not None}
    if len(listed) > 1:
        require_choice(f"{parameter} of {related[0].method} in variants", value, sorted(listed))


def named_variant(names: Set[str], ranked: Sequence[AnyVariant], kernel: Kernel, device: Device) -> AnyVariant | None:
    """The best with one of these methods or full names, which may be those of alternatives."""
    related = _related(names, ranked, kernel, device)
    return next((variant for variant in related if variant.name in names or variant.method in names), None)


def exact_variant(name: str, kernel: Kernel, device: Device) -> AnyVariant | None:
    """The one with this full name, if it takes the kernel."""
    related = _related({name}, kernel.able_variants(device), kernel, device)
    return next((variant for variant in related if variant.name == name), None)


def _related(names: Set[str], ranked: Sequence[AnyVariant], kernel: Kernel, device: Device) -> Iterator[AnyVariant]:
    """The variants that share a method with one of these names, and then their alternatives."""
    related = [variant for variant in ranked if any(name.startswith(variant.method) for name in names)]
    yield from related
    for variant in related:
        yield from alternatives(variant, kernel, device)


class TunedChoices:
    """One device's tuning results."""

    def __init__(self, device: Device, file: TunerFile | None) -> None:
        self._device = device
        self._file = file
        stored = file.read() if file else {}
        self._entries: Entries = stored.get(device_key(device), {}) if stored else {}

    def find(self, kernel: Kernel) -> AnyVariant | None:
        """None too if the entry names a variant that is gone, or that no longer takes the kernel."""
        entry = self._entries.get(signature(kernel)) if self._entries else None
        return exact_variant(entry["variant"], kernel, self._device) if entry else None

    def record(self, entries: Mapping[str, dict[str, Any]]) -> Path | None:
        """Returns the file that now holds them, if there is one."""
        self._entries = self._entries | dict(entries)
        return self._file.path if self._file and self._file.merge(device_key(self._device), entries) else None
