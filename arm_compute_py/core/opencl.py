"""An OpenCL device as kernel variants see it, and the launches that they emit for it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import ClassVar, Self, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.kernel import Command, KernelT, Variant
from arm_compute_py.core.library import manifest
from arm_compute_py.core.view import View

_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOAT_NAMES = {2: "half", 4: "float", 8: "double"}
TUNED_GROUP_SIZES = (128, 64, 256, 32, 512, 1024, 16)
# NVIDIA's driver allows no kernel more, whatever it says of the device.
MAX_TEAM = 256
# From this many elements, an operand repays a program that is built for its shape.
LARGE_SIZE = 1 << 15


@dataclass(frozen=True, kw_only=True)
class OpenClDevice:
    """Capabilities, which variants decide by. The name is only for people and for cache keys."""

    target: ClassVar[str] = "opencl"

    name: str
    driver: str
    compute_units: int
    max_group_size: int
    max_group_extents: tuple[int, ...]
    local_memory_bytes: int
    has_fast_local_memory: bool
    """False where local memory is ordinary memory behind the cache, as on a Mali."""
    has_unified_memory: bool
    max_image_pixels: int
    """Of a 1-D image over a buffer. Zero without image support."""
    max_allocation_bytes: int
    extensions: frozenset[str]
    has_ptx_dot_product: bool = False
    """Whether inline PTX may use dp4a."""
    has_ptx_matrix_units: bool = False
    """Whether it may use mma, ldmatrix and cp.async."""

    def fits(self, group: Sequence[int], local_memory_bytes: int = 0) -> bool:
        within_extents = all(extent <= limit for extent, limit in zip(group, self.max_group_extents, strict=False))
        return (
            within_extents and math.prod(group) <= self.max_group_size and local_memory_bytes <= self.local_memory_bytes
        )


@dataclass(frozen=True)
class Buffer:
    """A kernel argument that is a bare pointer to a view, which must start at the start of its storage."""

    view: View


@dataclass(frozen=True)
class Texture:
    """A kernel argument that is an `image1d_buffer_t` of float4 pixels over the whole of a constant."""

    view: View


Argument: TypeAlias = View | Buffer | Texture | int | float | np.generic | tuple[int, ...] | bytes | None
"""A `View` is two arguments, a pointer and a `long` offset in elements, and None is the same with a null pointer.
Python's numbers are `int` and `float`, and a tuple is a struct or a vector of `int`s. Bytes are passed as they are."""


@dataclass(frozen=True)
class Launch(Command):
    """One enqueued kernel."""

    source: str
    kernel: str
    arguments: Sequence[Argument]
    items: tuple[int, ...]
    """The grid, which is rounded up to whole work-groups."""
    group: tuple[int, ...] = (128,)
    group_is_fixed: bool = False
    """Otherwise the work-group shrinks to what the device allows this kernel."""


class OpenClVariant(Variant[KernelT, OpenClDevice]):
    """Costs are in microseconds."""

    target = "opencl"


@dataclass(frozen=True)
class FlatVariant(OpenClVariant[KernelT]):
    """Launches a 1-D grid of independent items, so any size of work-group will do."""

    group_size: int | None = field(default=None, kw_only=True)

    @property
    def group(self) -> tuple[int]:
        return (self.group_size or TUNED_GROUP_SIZES[0],)

    def alternatives(self, kernel: KernelT, device: OpenClDevice) -> Iterator[Self]:
        return (replace(self, group_size=size) for size in TUNED_GROUP_SIZES[1:] if device.fits((size,)))


@cache
def source(file: str, **definitions: int | str) -> str:
    """A file of `cl_kernels`, after some macros and with each file that it includes put in once.

    A definition's name may be a macro's whole signature, such as "EACH(F)".
    """
    files, included = manifest().opencl, set()

    def expand(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        return re.sub(r'^#include "(.*)"$', lambda found: expand(found[1]), files[name], flags=re.MULTILINE)

    macros = [
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n" for name, value in definitions.items()
    ]
    return "".join(macros) + expand(file)


def type_name(dtype: DataType) -> str:
    """In OpenCL C, which keeps no bool in memory."""
    if dtype.kind == "f":
        return _FLOAT_NAMES[dtype.itemsize]
    return ("" if dtype.kind == "i" else "u") + _INTEGER_NAMES[dtype.itemsize]


def is_aligned(view: View, width: int) -> bool:
    """Whether the last axis is adjacent runs of `width` elements, each of which starts at a multiple of that."""
    outer = [stride for extent, stride in zip(view.shape[:-1], view.strides, strict=False) if extent > 1]
    return view.has_adjacent_columns and all(value % width == 0 for value in (view.shape[-1], view.offset, *outer))


def team_size(device: OpenClDevice, columns: int) -> int:
    """TEAM of `cl_kernels/team.h`, for rows of that length. There are few sizes, so that there are few programs."""
    wanted = 256 if columns > 512 else 32 if columns > 16 else 1
    return max(size for size in (1, 32, 256) if size == 1 or (size <= wanted and device.fits((size,), 8 * size)))


def large_teams(device: OpenClDevice, wanted: int) -> tuple[int, int]:
    """TEAM and TEAMS for an operand of `LARGE_SIZE`: a power of two of about that size, and how many share a group."""
    largest = MAX_TEAM
    while largest > 1 and not device.fits((largest,), 8 * largest):
        largest //= 2
    team = min(1 << (wanted - 1).bit_length(), largest)
    return team, max(min(TUNED_GROUP_SIZES[0], largest) // team, 1) if team > 1 else 1


def team_launch(
    program: str,
    kernel: str,
    arguments: Sequence[Argument],
    rows: int,
    team: int,
    in_place: Sequence[tuple[View, View]] = (),
    teams: int = 1,
) -> Launch:
    """A team for each row, and that many `teams` in a work-group."""
    if team == 1:
        return Launch(program, kernel, arguments, (rows,), in_place=in_place)
    return Launch(program, kernel, arguments, (rows * team,), (teams * team,), group_is_fixed=True, in_place=in_place)
