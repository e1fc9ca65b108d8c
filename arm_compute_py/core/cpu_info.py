"""What this machine's CPU can do, and how much of it this process may use."""

import ctypes
import math
import os
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from arm_compute_py.core import sysctl
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.library import manifest

SYSTEM_CPUS = Path("/sys/devices/system/cpu")
CONTROL_GROUPS = Path("/sys/fs/cgroup")

# What each kernel library needs, as Linux names it, best first.
_AVX2 = frozenset({"avx2", "fma", "f16c", "bmi1", "bmi2", "movbe"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
_ARMV8_2 = frozenset({"asimd", "atomics", "asimdrdm", "asimdhp", "asimddp"})
REQUIRED_FEATURES = {
    "avx512_vnni": _AVX512 | {"avx512_vnni"},
    "avx512": _AVX512,
    "avx2": _AVX2,
    "armv8.6": _ARMV8_2 | {"i8mm", "bf16"},
    "armv8.2": _ARMV8_2,
    "armv8.0": frozenset({"asimd"}),
    "portable": frozenset[str](),
}


AT_HWCAP, AT_HWCAP2 = 16, 26
# Each feature's word and bit in Linux's auxiliary vector, and its name on macOS.
ARM_FEATURES = {
    "atomics": (AT_HWCAP, 8, "LSE"),
    "asimdhp": (AT_HWCAP, 10, "FP16"),
    "asimdrdm": (AT_HWCAP, 12, "RDM"),
    "asimddp": (AT_HWCAP, 20, "DotProd"),
    "i8mm": (AT_HWCAP2, 13, "I8MM"),
    "bf16": (AT_HWCAP2, 14, "BF16"),
}


@cache
def cpu_features() -> frozenset[str]:
    """Features that both the CPU and the operating system support."""
    if platform.machine() in ("aarch64", "arm64"):
        return frozenset({"asimd", *_arm_features()})  # every 64-bit Arm application core has NEON
    if sys.platform == "darwin":
        listed = f"{sysctl.text('machdep.cpu.features')} {sysctl.text('machdep.cpu.leaf7_features')}"
        return frozenset(listed.lower().split())
    return frozenset(_cpuinfo_field("flags").split())


def _arm_features() -> list[str]:
    if sys.platform == "darwin":
        return [
            name for name, (*_, feature) in ARM_FEATURES.items() if sysctl.number(f"hw.optional.arm.FEAT_{feature}")
        ]
    return [name for name, (word, bit, _) in ARM_FEATURES.items() if _auxiliary_word(word) >> bit & 1]


def _auxiliary_word(word: int) -> int:
    return int(ctypes.CDLL(None).getauxval(ctypes.c_ulong(word)))


def cpu_name() -> str:
    listed = _cpuinfo_field("model name") or _cpuinfo_field("Model")
    return listed or sysctl.text("machdep.cpu.brand_string") or platform.machine()


def supported_instruction_sets() -> list[str]:
    """The built kernel libraries that this CPU can run, best first."""
    built = manifest().instruction_sets
    return [name for name, needed in REQUIRED_FEATURES.items() if name in built and needed <= cpu_features()]


def default_instruction_set() -> str:
    """The best, unless `ARM_COMPUTE_ISA` forces one."""
    supported = supported_instruction_sets()
    if not supported:
        raise Error(f"this CPU runs none of the built kernel libraries ({', '.join(manifest().instruction_sets)})")
    chosen = os.environ.get("ARM_COMPUTE_ISA") or supported[0]
    require_choice("ARM_COMPUTE_ISA", chosen, supported)
    return chosen


def allowed_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def fast_cores() -> list[int]:
    """Those that are allowed, but for any with under half the capacity of the best."""
    capacities = {core: int(_read(SYSTEM_CPUS / f"cpu{core}/cpu_capacity") or 0) or 1 for core in allowed_cores()}
    best = max(capacities.values())
    return [core for core, capacity in capacities.items() if 2 * capacity > best]


def default_thread_count() -> int:
    """One for each fast physical core, within the CPU quota."""
    # Apple's first level is its performance cores.
    if on_macos := sysctl.number("hw.perflevel0.physicalcpu") or sysctl.number("hw.physicalcpu"):
        return on_macos
    physical = {_read(SYSTEM_CPUS / f"cpu{core}/topology/thread_siblings_list") or core for core in fast_cores()}
    return math.ceil(min(len(physical), _cpu_quota()))


@cache
def level2_cache_bytes() -> int:
    """A big core's share. On Arm's mixed designs the last core is a big one."""
    if sharers := sysctl.number("hw.perflevel0.cpusperl2"):
        return sysctl.number("hw.perflevel0.l2cachesize") // sharers
    size = _read(SYSTEM_CPUS / f"cpu{allowed_cores()[-1]}/cache/index2/size")
    return int(size[:-1]) * 1024 if size.endswith("K") else sysctl.number("hw.l2cachesize") or 512 * 1024


def require_memory(subject: str, nbytes: int) -> None:
    """The system would promise more than it has, and end the process when that was touched."""
    if nbytes > memory_bytes():
        raise Error(f"{subject} needs {nbytes:,} bytes, over the limit of this machine's {memory_bytes():,}")


@cache
def memory_bytes() -> int:
    """The machine's, or the tightest limit of this process's control groups."""
    files = [*(group / "memory.max" for group in _control_groups()), CONTROL_GROUPS / "memory/memory.limit_in_bytes"]
    limits = [int(limit) for limit in map(_read, files) if limit.isdigit()]
    return min([sysctl.number("hw.memsize") or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])


def _control_groups() -> list[Path]:
    """The folders of this process's own and of its parents."""
    groups = [line[4:] for line in _read(Path("/proc/self/cgroup")).splitlines() if line.startswith("0::/")]
    own = Path(groups[0] if groups else "")
    return [CONTROL_GROUPS / group for group in (own, *own.parents)]


def _cpu_quota() -> float:
    """The tightest limit of this process's control groups, in CPUs."""
    limits = [_read(group / "cpu.max").split() for group in _control_groups()]
    limits.append([_read(CONTROL_GROUPS / f"cpu/cpu.cfs_{name}_us") for name in ("quota", "period")])
    return min((int(limit[0]) / int(limit[1]) for limit in limits if limit and limit[0].isdigit()), default=math.inf)


def _cpuinfo_field(name: str) -> str:
    for line in _read(Path("/proc/cpuinfo")).splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def _read(path: Path) -> str:
    """Empty where a container or another system hides the file."""
    with suppress(OSError):
        return path.read_text().strip()
    return ""
