"""What a tuning result is filed under: the device, and the kernel."""

import hashlib
import math
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import NamedTuple, cast

import numpy as np

from arm_compute_py.core.cpu import CpuDevice
from arm_compute_py.core.cpu_info import cpu_name
from arm_compute_py.core.kernel import Device, Kernel
from arm_compute_py.core.library import manifest
from arm_compute_py.core.opencl import OpenClDevice
from arm_compute_py.core.view import View

DIGEST_DIGITS = 20
WIDEST_VECTOR = 16


class DeviceKey(NamedTuple):
    """It has no thread count, so that results do not depend on one."""

    target: str
    name: str
    driver: str
    """On the CPU, the instruction set."""
    sources: str
    """A digest of the library's kernel sources for that target."""


def device_key(device: Device) -> DeviceKey:
    if isinstance(device, OpenClDevice):
        return DeviceKey(device.target, device.name, device.driver, digest(manifest().opencl))
    sources = {name: value for name, value in manifest().sources.items() if name.startswith("neon_kernels/")}
    return DeviceKey(device.target, cpu_name(), cast(CpuDevice, device).instruction_set, digest(sources))


def signature(kernel: Kernel) -> str:
    """The same in every process for kernels that do the same work, whichever tensors they do it on."""
    return f"{kernel.family}:{digest(kernel)}"


def digest(value: object) -> str:
    return hashlib.sha256(repr(_outline(value)).encode()).hexdigest()[:DIGEST_DIGITS]


def _outline(value: object) -> object:
    """Plain data with no addresses. Floats, like the contents of tensors, do not change how much work there is."""
    if isinstance(value, View):
        alignment = math.gcd(value.offset, WIDEST_VECTOR)
        return value.dtype.name, _outline(value.shape), _outline(value.strides), alignment, value.is_constant
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape
    if isinstance(value, np.generic):
        return _outline(value.item())
    if value is None or isinstance(value, int | str | bytes | np.dtype | PurePath):
        return str(value)
    if isinstance(value, tuple | list):
        return [_outline(item) for item in value]
    if isinstance(value, Mapping | Set):
        return sorted(map(_outline, value.items() if isinstance(value, Mapping) else value), key=repr)
    if is_dataclass(value) and not isinstance(value, type):
        return type(value).__name__, [_outline(getattr(value, field.name)) for field in fields(value)]
    return getattr(value, "__qualname__", type(value).__name__)
