"""What macOS says of its hardware. Any other system knows none of the names."""

import ctypes
import sys
from functools import cache
from typing import Any

MAX_VALUE_BYTES = 2000


def number(name: str) -> int:
    """Zero for a name that this machine does not know."""
    return int.from_bytes(_read(name), sys.byteorder)


def text(name: str) -> str:
    return _read(name).rstrip(b"\0").decode()


def _read(name: str) -> bytes:
    value = ctypes.create_string_buffer(MAX_VALUE_BYTES)
    size = ctypes.c_size_t(len(value))
    look_up = _sysctlbyname()
    if look_up is None or look_up(name.encode(), value, ctypes.byref(size), None, ctypes.c_size_t(0)):
        return b""
    return value.raw[: size.value]


@cache
def _sysctlbyname() -> Any:
    return getattr(ctypes.CDLL(None), "sysctlbyname", None)
