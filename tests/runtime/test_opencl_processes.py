"""OpenCL from the start of a process: choosing a device, the program cache, missing drivers, and forks."""

import hashlib
import os
import threading
from dataclasses import replace

import pytest
from processes import finish, run, start

import arm_compute_py as acl
from arm_compute_py.runtime.opencl import programs
from arm_compute_py.runtime.opencl.devices import pyopencl
from arm_compute_py.runtime.opencl.driver import Driver

COUNT_PROGRAMS = """
    context = acl.Context("opencl")
    double(context)
    print(f"built {context.backend.programs.built}, loaded {context.backend.programs.loaded}")
"""


def fetch(opencl, folder, number=0, **device_changes):
    """Whether a new process, which has no programs in memory, would build this one or load it."""
    driver = Driver(opencl.backend.driver.queue)
    driver.device = replace(driver.device, **device_changes)
    cache = programs.ProgramCache(driver, folder)
    (program,) = cache.fetch([f"__kernel void k{number}(__global int *x) {{ *x = 1; }}"]).values()
    assert program.get_info(pyopencl().program_info.KERNEL_NAMES) == f"k{number}"
    return "built" if cache.built else "loaded"


def test_a_device_is_chosen_by_place_or_by_part_of_its_name(pocl):
    code = """
        from arm_compute_py.runtime.opencl.devices import list_devices
        names = [device.name.strip() for device in list_devices()]
        for choice in ("", ":0", ":1", f":{names[0][:-1].upper()}", f":{names[1]}", f":{len(names)}", ":mali", ":-1"):
            try:
                context = acl.Context(f"opencl{choice}")
            except acl.Error as error:
                print(error)
            else:
                double(context)
                print(names.index(context.backend.device.name))
    """
    lines = run(code, POCL_DEVICES="basic pthread", **pocl)
    assert lines[:5] == ["0", "0", "1", "0", "1"]
    assert all("no OpenCL device matches" in line and "opencl:1 (" in line for line in lines[5:])


def test_eight_cold_starts_at_once_share_a_folder_and_the_next_builds_nothing(opencl, tmp_path):
    processes = [start(COUNT_PROGRAMS, ARM_COMPUTE_CACHE_DIR=tmp_path) for _ in range(8)]
    assert ["built 1, loaded 0"] in [finish(process) for process in processes]
    assert len(list((tmp_path / "programs").iterdir())) == 1
    assert run(COUNT_PROGRAMS, ARM_COMPUTE_CACHE_DIR=tmp_path) == ["built 0, loaded 1"]


def test_a_home_that_cannot_be_written_only_costs_time(opencl, tmp_path):
    unset = dict.fromkeys(["ARM_COMPUTE_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"])
    assert run(COUNT_PROGRAMS, HOME=f"{os.devnull}/home", TMPDIR=tmp_path, **unset) == ["built 1, loaded 0"]
    assert not list(tmp_path.iterdir())


def test_another_driver_does_not_get_this_ones_binary(opencl, tmp_path):
    changes = [{}, {"driver": "newer"}, {"name": "other"}, {}, {"driver": "newer"}]
    assert [fetch(opencl, tmp_path, **change) for change in changes] == ["built"] * 3 + ["loaded"] * 2


@pytest.mark.parametrize("damage", ["emptied", "truncated", "changed", "refused"])
def test_a_damaged_entry_is_built_again(opencl, tmp_path, damage):
    fetch(opencl, tmp_path)
    (entry,) = tmp_path.iterdir()
    whole, nonsense = entry.read_bytes(), b"no driver wrote this" * 9
    damaged = {
        "emptied": b"",
        "truncated": whole[: len(whole) // 2],
        "changed": whole[:-1] + bytes([whole[-1] ^ 1]),
        "refused": hashlib.sha256(nonsense).digest() + nonsense,
    }
    entry.write_bytes(damaged[damage])
    assert [fetch(opencl, tmp_path), fetch(opencl, tmp_path)] == ["built", "loaded"]


def test_the_entry_that_was_used_longest_ago_makes_room(opencl, tmp_path, monkeypatch):
    for number in (0, 1):
        fetch(opencl, tmp_path, number)
    for entry in tmp_path.iterdir():
        os.utime(entry, (0, 0))
    monkeypatch.setattr(programs, "MAX_FOLDER_BYTES", 2.5 * entry.stat().st_size)
    assert [fetch(opencl, tmp_path, number) for number in (0, 2, 0, 2, 1)] == [
        "loaded",
        "built",
        "loaded",
        "loaded",
        "built",
    ]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(("missing", "advice"), [("pyopencl", "[opencl] extra"), ("driver", "pocl-opencl-icd")])
def test_with_no_opencl_the_cpu_works_and_opencl_says_what_to_install(opencl, tmp_path, missing, advice):
    code = f"""
        import sys
        if {missing == "pyopencl"}:
            sys.modules["pyopencl"] = None
        double(acl.Context())
        stream = acl.Stream(acl.TensorInfo((5,)))
        network = (stream << ArithmeticAddition().bind(stream, stream)).finalize(target="auto")
        acl.tune(network)
        print(network.context.target)
        try:
            acl.Context("opencl")
        except acl.Error as error:
            print(error)
    """
    target, message = run(code, OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None, ARM_COMPUTE_CACHE_DIR=tmp_path)
    assert target == "cpu"
    assert advice in message


def test_a_forked_child_gets_errors_keeps_the_cpu_and_exits_cleanly(opencl):
    code = """
        import gc, os, signal, sys
        context = acl.Context("opencl")
        x = np.ones(1 << 20, np.float32)
        layer = ArithmeticAddition().configure(acl.TensorInfo(x.shape), x, context=context)
        tensor = acl.Tensor(x).to(context)
        for _ in range(50):  # some are still in the queue at the fork
            tensor = layer.run(tensor)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            uses = [tensor.numpy, tensor.to_pyopencl, tensor.map().__enter__, lambda: tensor.copy_from(x)]
            uses += [lambda: layer.run(x), lambda: double(context), lambda: acl.Context("opencl")]
            for use in uses:
                try:
                    use()
                except acl.Error as error:
                    print(error)
            double(acl.Context())
            del context, layer, tensor, uses
            gc.collect()
            sys.exit(0)
        print(os.waitpid(child, 0)[1], tensor.numpy()[-1])
    """
    *errors, parent = run(code)
    assert ["use the spawn start method" in error for error in errors] == [True] * 7
    assert parent == "0 51.0"


def test_exhausted_memory_is_an_error_and_the_context_goes_on(pocl):
    code = """
        import resource
        context = acl.Context("opencl")
        double(context)
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (400 << 20), -1))
        held = []
        try:
            while True:
                held.append(acl.Tensor.allocate(acl.TensorInfo((150 << 20,), "uint8"), context=context))
        except acl.Error as error:
            print(error)
        held.clear()
        double(context)
    """
    assert "could not allocate 157,286,400 bytes" in run(code, **pocl)[0]


def test_a_target_that_is_unknown_is_named():
    for target, message in [("gpu", "expected 'cpu', 'opencl'"), ("auto", "is for `acl.load`"), (None, "is None")]:
        with pytest.raises(acl.Error, match=message):
            acl.Context(target)


def test_no_wait_across_two_queues_hangs(opencl):
    code = """
        import faulthandler, pyopencl as cl
        faulthandler.dump_traceback_later(120, exit=True)
        first = acl.Context("opencl")
        second = acl.Context("opencl", queue=cl.CommandQueue(first.backend.driver.context))
        x = np.ones(1 << 16, np.float32)
        layers = [ArithmeticAddition().configure(acl.TensorInfo(x.shape), x, context=each) for each in (first, second)]
        tensor = acl.Tensor(x)
        for layer in layers * 25:
            tensor = layer.run(tensor.to(layer.plan.context))
            [tensor] = layer.plan.run([tensor], seconds=[])  # timed launches go to a queue of their own
        print(np.unique(tensor.numpy()))
    """
    assert run(code) == ["[101.]"]


def test_no_thread_to_build_programs_with_is_an_error(opencl, tmp_path, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(acl.Error, match="can't start new thread"):
        fetch(opencl, tmp_path)
