"""Kernels, their variants, and the planner that variants emit commands to.

A `Kernel` says what to compute, on any back end. Its family's `Variant`s say how, each for one kind of device.
"""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, cast

from arm_compute_py.core import kernels
from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window

T = TypeVar("T")
_PLAIN_TYPES = frozenset({int, float, bool, str, type(None), Window})


@dataclass(frozen=True)
class Kernel:
    """One job over views. The fields named in `outputs` are written, and every other view is read."""

    family: ClassVar[str]
    outputs: ClassVar[tuple[str, ...]] = ("output",)
    takes_any_pitch: ClassVar[bool] = False
    """Whether all its variants allow gaps in any view, so long as a stride of one stays one."""
    variants: ClassVar[list["Variant[Any, Any]"]]

    def __init_subclass__(cls) -> None:
        cls.variants = []

    def able_variants(self, device: "Device") -> list["Variant[Any, Any]"]:
        """Those that may run this kernel there."""
        present = (
            variant for variant in self.variants if variant.target == device.target and variant.exists_on(device)
        )
        return [variant for variant in present if variant.accepts(self, device)]

    @cached_property
    def writes(self) -> list[View]:
        return views_in([getattr(self, name) for name in self.outputs])

    @cached_property
    def reads(self) -> list[View]:
        family: type = type(self)
        return views_in([getattr(self, name) for name in _field_names(family) if name not in self.outputs])


def all_families() -> Iterator[type[Kernel]]:
    """Those that nothing has needed yet are imported."""
    _import_families()
    return _families_under(Kernel)


@cache
def _import_families() -> None:
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)


def _families_under(base: type[Kernel]) -> Iterator[type[Kernel]]:
    for family in base.__subclasses__():
        if family.variants:
            yield family
        yield from _families_under(family)


class Device(Protocol):
    """The facts that variants decide by."""

    target: ClassVar[str]


@dataclass(frozen=True, kw_only=True)
class Command:
    """What a back end replays. The arena keeps all a command's `views` alive until it has run."""

    # An input and an output laid out alike, which may share memory if nothing reads that input later.
    in_place: Sequence[tuple[View, View]] = ()

    @property
    def views(self) -> list[View]:
        """Each as often as the command names it."""
        return views_in(self)


KernelT = TypeVar("KernelT", bound=Kernel)
DeviceT = TypeVar("DeviceT", bound=Device)
DeviceT_co = TypeVar("DeviceT_co", bound=Device, covariant=True)


class Planner(Protocol[DeviceT_co]):
    """What a variant can ask for while it emits."""

    @property
    def device(self) -> DeviceT_co: ...

    def add(self, command: Command) -> None: ...

    def run(self, kernel: Kernel) -> None:
        """Emit another kernel, with its own best variant."""

    def status_arguments(self, failure: str) -> list[Any]:
        """The STATUS of `cl_kernels/status.h`, for a launch that can find its data bad.

        If it reports that, the run raises an `Error` with the layer's name and `failure`. With none, it must not.
        """

    def contiguous(self, view: View) -> View:
        """The view, or a copy of it in C order, which is shared by all who ask."""

    def prepare(
        self,
        packing: str,
        source: View,
        shape: Sequence[int],
        write: Callable[["Planner[Any]", View, View], None],
        dtype: DataType | None = None,
    ) -> View:
        """A new tensor, by default of the source's type, that `write(planner, source, result)` fills.

        For a constant that happens now, and plans that name the same `packing` of it share the result.
        Otherwise it happens in every run.
        """


@dataclass(frozen=True)
class Variant(ABC, Generic[KernelT, DeviceT]):
    """One way to run a family's kernels. Its fields are the parameters that a tuner may set.

    A subclass that adds none is not decorated as a dataclass again, which would only slow the import.
    """

    target: ClassVar[str]
    method: ClassVar[str]

    @cached_property
    def name(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        settings = ",".join(f"{name}={value}" for name, value in values.items() if value is not None)
        return f"{self.method}({settings})" if settings else self.method

    def exists_on(self, device: DeviceT) -> bool:
        """Whether the device has the instructions that it needs."""
        return True

    def accepts(self, kernel: KernelT, device: DeviceT) -> bool:
        return True

    def cost(self, kernel: KernelT, device: DeviceT) -> float:
        """An estimate that ranks a family's variants on one device. It ignores the thread count, so results do too."""
        return 0.0

    def alternatives(self, kernel: KernelT, device: DeviceT) -> Iterator[Self]:
        """Other settings of its fields that a tuner may time for this kernel, the most promising first."""
        return iter(())

    @abstractmethod
    def emit(self, kernel: KernelT, planner: Planner[DeviceT]) -> None: ...


def views_in(value: object) -> list[View]:
    """Every view in nested lists, tuples, dicts and dataclasses."""
    found: list[View] = []
    _collect_views([value], found)
    return found


def _collect_views(values: Iterable[Any], found: list[View]) -> None:
    # Planning spends much of its time here, mostly on numbers.
    for value in values:
        kind: type = type(value)
        if kind in _PLAIN_TYPES:
            continue
        if kind is View:
            found.append(value)
        elif isinstance(value, (tuple, list)):
            _collect_views(value, found)
        elif isinstance(value, dict):
            _collect_views(value.values(), found)
        elif names := _field_names(kind):
            _collect_views([getattr(value, name) for name in names], found)


def map_views(value: T, change: Callable[[View], object]) -> T:
    """A kernel, or a part of one, with each view replaced."""
    kind: type = type(value)
    if kind in _PLAIN_TYPES:
        return value
    if isinstance(value, View):
        return cast(T, change(value))
    if kind is tuple:
        return cast(T, tuple(map_views(item, change) for item in cast(tuple[Any, ...], value)))
    if names := _field_names(kind):
        return cast(T, kind(**{name: map_views(getattr(value, name), change) for name in names}))
    return value


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else ()
