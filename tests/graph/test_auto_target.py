"""`target="auto"`. The clock is replaced, so that either back end can be the faster."""

import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arm_compute_py as acl
from arm_compute_py.graph import auto_target
from arm_compute_py.runtime import CustomFunction, OpenClCall
from arm_compute_py.runtime.functions import ArithmeticAddition


class Race:
    def __init__(self):
        self.seconds = {"cpu": 2, "opencl": 1}
        self.timed_runs = 0

    def __call__(self, plan, inputs):
        self.timed_runs += 1
        return self.seconds[plan.context.target]


@pytest.fixture
def race(opencl, tmp_path, monkeypatch):
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(auto_target, "_seconds", Race())
    return auto_target._seconds


def doubler(shape=(5,), name="y", function=None, **options):
    stream = acl.Stream(acl.TensorInfo(shape))
    stream << (function or ArithmeticAddition()).bind(stream, stream, name=name)
    return stream.finalize(target="auto", **options)


@pytest.mark.parametrize(("cpu_seconds", "winner"), [(2, "opencl"), (1, "cpu"), (0.5, "cpu")])
def test_the_faster_is_chosen_and_remembered_by_content(race, cpu_seconds, winner):
    race.seconds["cpu"] = cpu_seconds
    network = doubler()
    assert network.context.target == pickle.loads(pickle.dumps(network)).context.target == winner
    assert_array_equal(network.run(np.ones(5, np.float32))["y"], [2] * 5)
    race.timed_runs = 0
    assert (doubler(name="renamed").context.target, race.timed_runs) == (winner, 0)


def test_other_shapes_threads_or_devices_are_timed_afresh(race, monkeypatch):
    assert doubler(threads=1).context.target == "opencl"
    race.seconds["cpu"] = 0.5
    assert doubler((6,), threads=1).context.target == "cpu"
    assert doubler(threads=3).context.backend.scheduler.threads == 3
    assert doubler(threads=1).context.target == "opencl"
    monkeypatch.setattr("arm_compute_py.runtime.tuning.keys.cpu_name", lambda: "another")
    assert doubler(threads=1).context.target == "cpu"


def test_symbolic_shapes_are_timed_on_stand_ins(race):
    network = doubler(("batch", "width"))
    assert network.context.target == "opencl"
    assert_array_equal(network.run(np.ones((2, 3), np.float32))["y"], np.full((2, 3), 2))


def test_a_damaged_or_unwritable_record_only_costs_time(race, tmp_path, monkeypatch):
    doubler()
    (record,) = (tmp_path / "targets").iterdir()
    record.write_bytes(b"\xffcp")
    assert doubler().context.target == record.read_text().strip() == "opencl"
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", f"{os.devnull}/cache")
    assert doubler().context.target == "opencl"


@pytest.mark.parametrize("body", ["it does not build", "y[get_global_id(0)] = 7;"])
def test_the_cpu_is_chosen_if_opencl_fails_or_is_wrong(race, body):
    class Sum(CustomFunction):
        def python(self, a, b):
            return a + b

        def opencl(self, a, b, y):
            return OpenClCall(f"__kernel void k(__global float *y) {{ {body} }}", "k", [y], items=y.size)

    assert doubler(function=Sum()).context.target == "cpu"


def test_the_command_line_takes_it_with_the_real_clock(opencl, arm_compute, tmp_path, monkeypatch):
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", str(tmp_path))
    (tmp_path / "model.param").write_text("7767517\n2 2\nInput x 0 1 x 0=8\nReLU y 1 1 x y\n")
    (tmp_path / "model.bin").touch()
    printed = arm_compute("bench", tmp_path / "model.param", "--target", "auto", "--runs", "1").stdout
    (record,) = (tmp_path / "targets").iterdir()
    assert printed.split()[:2] == ["device", record.read_text().strip()]


def test_it_does_not_go_with_a_context():
    with pytest.raises(acl.Error, match="shorthand for context="):
        doubler(context=acl.Context())
