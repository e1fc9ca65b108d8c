"""A CPU context's options."""

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core import cpu_info
from arm_compute_py.runtime.functions import ConvolutionLayer

INFO, WEIGHTS = acl.TensorInfo((1, 8, 8, 16)), np.ones((16, 3, 3, 16), np.float32)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "gpu"}, "target is 'gpu'"),
        ({"threads": 0}, "threads is 0"),
        ({"threads": "2"}, "threads is '2'"),
        ({"cores": []}, r"cores is \[\]"),
        ({"cores": 2}, "cores is 2"),
        ({"cores": [10**6]}, "this process may use"),
        ({"memory_limit": "1G"}, "memory_limit is '1G'"),
        ({"instruction_set": "mmx"}, "instruction_set is 'mmx'"),
    ],
)
def test_wrong_options(options, cause):
    with pytest.raises(acl.Error, match=cause):
        acl.Context(**options)


def test_cores_set_the_thread_count():
    cores = cpu_info.allowed_cores()[:2]
    assert acl.Context(cores=cores).backend.device.threads == len(cores)


def test_memory_limit():
    ConvolutionLayer().configure(INFO, WEIGHTS, context=acl.Context(memory_limit=100 * WEIGHTS.nbytes))
    with pytest.raises(acl.Error, match="memory_limit is 1,000"):
        ConvolutionLayer().configure(INFO, WEIGHTS, context=acl.Context(memory_limit=1000))


@pytest.mark.parametrize("variant", ["gemm", "winograd(tile=2)"])
def test_a_variant_can_be_forced(variant):
    layer = ConvolutionLayer().configure(INFO, WEIGHTS, context=acl.Context(variants=[variant]))
    assert [choice.variant for choice in layer.plan.choices] == [variant]


@pytest.mark.parametrize(
    ("variants", "cause"),
    [
        (["gemm", "winograde"], "'winograde', expected one of .*'winograd'"),
        ("winograd(tiles=2)", "'tiles', expected one of .*'tile'"),
        ("winograd(tile=5)", "tile of winograd in variants is '5', expected one of '2', .*'4'"),
        ("half_gemm(product=int8)", "'int8', expected one of 'bfloat16', 'float16'"),
        ("winograd(2", "expected a method or a full name"),
        (None, "is None"),
    ],
)
def test_a_misspelt_variant_is_refused(variants, cause):
    with pytest.raises(acl.Error, match=cause):
        acl.Context(variants=variants)


def test_the_environment_forces_an_instruction_set(monkeypatch):
    monkeypatch.setenv("ARM_COMPUTE_ISA", "portable")
    assert acl.Context().backend.device.instruction_set == "portable"
    monkeypatch.setenv("ARM_COMPUTE_ISA", "mmx")
    with pytest.raises(acl.Error, match="ARM_COMPUTE_ISA is 'mmx'"):
        acl.Context()
