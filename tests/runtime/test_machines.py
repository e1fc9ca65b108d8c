"""What the library makes of machines other than this one, from what their systems would say."""

import ctypes
import mmap
import os
import platform
import re
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from processes import run

from arm_compute_py.core import cpu_info, sysctl
from arm_compute_py.core.library import NATIVE_FOLDER
from arm_compute_py.runtime.cpu import memory, schedulers

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's own formats")

# The auxiliary vector's words, from Linux's arch/arm64/include/uapi/asm/hwcap.h.
ARMV8_0 = 0x8FF
ARMV8_2 = ARMV8_0 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 | 1 << 20
SVE2, I8MM, BF16, SME, SME2 = (1 << bit for bit in (1, 13, 14, 23, 37))

APPLE_M1 = {
    "machdep.cpu.brand_string": "Apple M1",
    "hw.memsize": 16 << 30,
    "hw.physicalcpu": 8,
    "hw.l2cachesize": 4 << 20,
    "hw.perflevel0.physicalcpu": 4,
    "hw.perflevel0.cpusperl2": 4,
    "hw.perflevel0.l2cachesize": 12 << 20,
    **{f"hw.optional.arm.FEAT_{name}": 1 for name in ("LSE", "FP16", "RDM", "DotProd")},
    **{f"hw.optional.arm.FEAT_{name}": 0 for name in ("I8MM", "BF16")},
}
APPLE_M2 = APPLE_M1 | {"hw.optional.arm.FEAT_I8MM": 1, "hw.optional.arm.FEAT_BF16": 1}
INTEL_MAC = {
    "machdep.cpu.brand_string": "Intel(R) Core(TM) i7",
    "machdep.cpu.features": "FPU SSE4.2 FMA MOVBE AVX1.0 F16C",
    "machdep.cpu.leaf7_features": "BMI1 AVX2 BMI2",
    "hw.memsize": 16 << 30,
    "hw.physicalcpu": 6,
    "hw.l2cachesize": 256 << 10,
}


@pytest.fixture
def machine(monkeypatch):
    """Becomes one that has every kernel library, and none of Linux's files."""

    def become(system, architecture, names):
        def sysctlbyname(name, value, size, new_value, new_size):
            if (known := names.get(name.decode())) is None:
                return -1
            answer = (
                f"{known}\0".encode() if isinstance(known, str) else struct.pack("i" if known < 2**31 else "q", known)
            )
            ctypes.memmove(value, answer, len(answer))
            size._obj.value = len(answer)
            return 0

        monkeypatch.setattr(cpu_info, "sys", SimpleNamespace(platform=system))
        monkeypatch.setattr(platform, "machine", lambda: architecture)
        monkeypatch.setattr(sysctl, "_sysctlbyname", lambda: sysctlbyname)
        monkeypatch.setattr(cpu_info, "_read", lambda path: "")
        monkeypatch.setattr(cpu_info, "cpu_features", cpu_info.cpu_features.__wrapped__)
        monkeypatch.setattr(cpu_info, "manifest", lambda: SimpleNamespace(instruction_sets=cpu_info.REQUIRED_FEATURES))

    return become


@pytest.mark.parametrize(
    ("first_word", "second_word", "best"),
    [
        pytest.param(ARMV8_0, 0, "armv8.0", id="Cortex-A53 and A72"),
        pytest.param(ARMV8_2 & ~(1 << 8), 0, "armv8.0", id="no atomics"),
        pytest.param(ARMV8_2, 0, "armv8.2", id="Cortex-A76"),
        pytest.param(ARMV8_2, SVE2 | SME, "armv8.2", id="SVE2 and SME without SVE"),
        pytest.param(ARMV8_2, I8MM | BF16 | SME | SME2, "armv8.6", id="Linux on an Apple M4"),
    ],
)
def test_an_arm_cpu_gets_no_instruction_that_it_lacks(machine, monkeypatch, first_word, second_word, best):
    machine("linux", "aarch64", {})
    monkeypatch.setattr(cpu_info, "_auxiliary_word", {16: first_word, 26: second_word}.get)
    assert cpu_info.supported_instruction_sets()[0] == best


@pytest.mark.parametrize(
    ("architecture", "names", "best", "threads", "level2"),
    [
        ("arm64", APPLE_M1, "armv8.2", 4, 3 << 20),
        ("arm64", APPLE_M2, "armv8.6", 4, 3 << 20),
        ("x86_64", INTEL_MAC, "avx2", 6, 256 << 10),
    ],
)
def test_a_mac_is_described_by_sysctl(machine, monkeypatch, architecture, names, best, threads, level2):
    machine("darwin", architecture, names)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.delattr(os, "sysconf")
    assert cpu_info.supported_instruction_sets()[0] == best
    assert cpu_info.default_thread_count() == threads
    assert cpu_info.level2_cache_bytes.__wrapped__() == level2
    assert cpu_info.memory_bytes.__wrapped__() == 16 << 30
    assert cpu_info.cpu_name() == names["machdep.cpu.brand_string"]
    assert schedulers._affinities(threads, []) == []


def each_core(file, values):
    return {f"/sys/devices/system/cpu/cpu{core}/{file}": str(value) for core, value in enumerate(values)}


@pytest.mark.parametrize(
    ("affinity", "files", "threads"),
    [
        (range(8), {}, 8),
        ({2, 3}, {}, 2),
        (range(8), {"/sys/fs/cgroup/cpu.max": "150000 100000"}, 2),
        (range(8), {"/sys/fs/cgroup/cpu.max": "10000 100000"}, 1),
        (range(8), {"/sys/fs/cgroup/cpu.max": "max 100000"}, 8),
        (range(8), {"/proc/self/cgroup": "0::/pod/job", "/sys/fs/cgroup/pod/cpu.max": "300000 100000"}, 3),
        (range(8), {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100"}, 8),
        (range(8), {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "400", "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100"}, 4),
        (range(8), each_core("cpu_capacity", [414] * 4 + [1024] * 4), 4),
        ({0, 1}, each_core("cpu_capacity", [414] * 4 + [1024] * 4), 2),
        (range(4), each_core("cpu_capacity", [0] * 4), 4),
        ({2, 3}, {"/sys/fs/cgroup/cpu.max": "150000 100000"}, 2),
        (range(4), each_core("topology/thread_siblings_list", ["0,2", "1,3"] * 2), 2),
    ],
)
@linux_only
def test_default_thread_count(monkeypatch, affinity, files, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(affinity), raising=False)
    monkeypatch.setattr(cpu_info, "_read", lambda path: files.get(str(path), ""))
    assert cpu_info.default_thread_count() == threads


@linux_only
def test_hidden_system_files(monkeypatch, tmp_path):
    monkeypatch.setattr(cpu_info, "SYSTEM_CPUS", tmp_path / "hidden")
    monkeypatch.setattr(cpu_info, "CONTROL_GROUPS", tmp_path / "hidden")
    assert cpu_info.default_thread_count() == len(cpu_info.allowed_cores())
    assert cpu_info.level2_cache_bytes.__wrapped__() == 512 * 1024


@pytest.mark.parametrize(
    ("threads", "cores", "affinities"), [(4, [], [[4, 5, 6, 7]]), (5, [], []), (2, [0, 7], [[0], [7]])]
)
def test_workers_keep_to_the_fast_cores_unless_told_otherwise(monkeypatch, threads, cores, affinities):
    files = each_core("cpu_capacity", [414] * 4 + [1024] * 4)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(8)), raising=False)
    monkeypatch.setattr(cpu_info, "_read", lambda path: files.get(str(path), ""))
    assert schedulers._affinities(threads, cores) == affinities


@linux_only
@pytest.mark.parametrize("asked", ["os.sched_setaffinity(0, [core]); cores = None", "cores = [core]"])
def test_no_worker_leaves_the_cores_that_it_was_given(asked):
    code = f"""
        import os, time
        core = max(os.sched_getaffinity(0))
        {asked}
        others = set(os.listdir("/proc/self/task"))
        x, context = np.ones(1 << 20, np.float32), acl.Context(threads=3, cores=cores)
        ArithmeticAddition()(x, x, context=context)
        first, second = set(os.listdir("/proc/self/task")) - others
        for _ in range(1000):  # a worker sets its own, once it runs
            if is_kept := os.sched_getaffinity(int(first)) == os.sched_getaffinity(int(second)) == {{core}}:
                break
            time.sleep(0.01)
        print(is_kept)
    """
    assert run(code) == ["True"]


@linux_only
def test_the_libraries_load_where_pages_are_64_kib():
    loadable = 1
    libraries = list(NATIVE_FOLDER.glob("*.so"))
    assert libraries
    for library in libraries:
        elf = library.read_bytes()
        (table,), (entry_size, count) = struct.unpack_from("<Q", elf, 32), struct.unpack_from("<HH", elf, 54)
        segments = [struct.unpack_from("<I44xQ", elf, table + index * entry_size) for index in range(count)]
        assert min(alignment for kind, alignment in segments if kind == loadable) >= 64 << 10, library


@pytest.mark.parametrize("page_bytes", [16 << 10, 64 << 10])
def test_freeing_weights_spares_their_neighbours_on_large_pages(monkeypatch, page_bytes):
    monkeypatch.setattr(mmap, "PAGESIZE", max(page_bytes, mmap.PAGESIZE))
    slabs = memory.SlabAllocator()
    blocks = [slabs.allocate(200_001) for _ in range(3)]
    for index in range(3):
        blocks[index].fill(7)
    view = blocks[2][1:].view(np.int8)
    del blocks[1:]
    assert (blocks[0] == 7).all()
    assert (view == 7).all()


def advice_at(address):
    """Whether Linux has been told to use huge pages there ("hg"), or not to ("nh")."""
    for start, end, flags in re.findall(r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text()):
        if int(start, 16) <= address < int(end, 16):
            return {"hg", "nh"} & set(flags.split())
    raise AssertionError("the address is not mapped")


@linux_only
@pytest.mark.parametrize(("huge_seconds", "advice"), [(0.5, "hg"), (9, "nh")])
def test_weights_do_not_wait_for_huge_pages_that_are_slow_to_come(monkeypatch, huge_seconds, advice):
    probe = memory.allocate(memory.HUGE_PAGE)
    if not advice_at(probe.ctypes.data):
        pytest.skip("the system has no huge pages")
    monkeypatch.setattr(memory, "_seconds_for_small_pages", lambda: 1)
    monkeypatch.setattr(memory, "_seconds_to_touch", lambda pages, offset: huge_seconds)
    slabs = memory.PromptSlabAllocator()
    first = slabs.allocate(3 * memory.HUGE_PAGE + 100)
    first.fill(7)
    assert advice_at(first.ctypes.data + memory.HUGE_PAGE) == {advice}
    second = slabs.allocate(memory.HUGE_PAGE)
    assert advice_at(first.ctypes.data + memory.HUGE_PAGE) == {"hg"}
    assert advice_at(second[-1:].ctypes.data) == {advice}
    assert (first == 7).all()
