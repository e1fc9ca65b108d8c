"""This process's memory, on Linux."""

import ctypes
import gc
import re
from pathlib import Path


def resident_mib() -> float:
    return _status_mib("VmRSS")


def peak_mib() -> float:
    return _status_mib("VmHWM")


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def trim_heap() -> None:
    """Otherwise glibc keeps freed blocks, which count as resident and hide later allocations."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)


def _status_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024
