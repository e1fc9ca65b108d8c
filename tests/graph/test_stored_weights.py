"""Large weights stay in their file until they are packed. What then happens to the file changes no answer."""

import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from onnx_models import make_model, node, normal, save

import arm_compute_py as acl
from arm_compute_py.core.collector import collector_paused

SIDE = 512
X = normal(SIDE, SIDE, seed=9)


def product_and_sum(rows=SIDE, seed=0):
    """`w` is packed, and `v` is read as it is in every run."""
    constants = {"w": normal(SIDE, SIDE, seed=seed), "v": normal(SIDE, SIDE, seed=seed + 1)}
    model = make_model([node("MatMul", "x w", "a"), node("Mul", "a v")], {"x": (rows, SIDE)}, constants)
    return model, (X.astype(float) @ constants["w"]) * constants["v"]


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


def check(network, expected):
    np.testing.assert_allclose(network.run(X)["y"], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("rows", [SIDE, "rows"])
@pytest.mark.parametrize("contents", [b"", product_and_sum(seed=5)[0].SerializeToString()], ids=["emptied", "other"])
def test_a_network_runs_as_before_when_its_file_is_overwritten(tmp_path, rows, contents):
    model, expected = product_and_sum(rows)
    network = acl.load(path := save(model, tmp_path))
    path.write_bytes(contents)
    check(network, expected)


def test_a_network_is_pickled_and_planned_again_after_its_file_is_deleted(tmp_path, context):
    model, expected = product_and_sum()
    network = acl.load(path := save(model, tmp_path), context=context)
    path.unlink()
    check(pickle.loads(pickle.dumps(network)), expected)
    network.replan()
    check(network, expected)


def test_other_weights_in_the_file_are_never_taken_for_the_first(tmp_path):
    network = acl.load(save(product_and_sum()[0], tmp_path))
    save(product_and_sum(seed=5)[0], tmp_path)
    with pytest.raises(acl.Error, match=r"model\.onnx has been written to since it was loaded"):
        pickle.dumps(network)


def test_the_file_is_closed_as_soon_as_its_network_is_dropped(tmp_path):
    path = save(product_and_sum()[0], tmp_path)
    acl.load(path)  # which may open files of its own
    with collector_paused():
        before = open_files()
        network = acl.load(path)
        assert open_files() == before + 1
        del network
        assert open_files() == before


def test_only_one_layer_at_a_time_has_its_original_weights_in_memory(tmp_path):
    nodes = [node("MatMul", f"x{index} w{index}", f"x{index + 1}") for index in range(16)]
    constants = {f"w{index}": normal(SIDE, SIDE, seed=index) for index in range(len(nodes))}
    path = save(make_model(nodes, {"x0": (4, SIDE)}, constants), tmp_path)
    acl.load(path)  # for its imports
    tracemalloc.start()  # which does not see the packed weights, since those are mapped
    try:
        acl.load(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * constants["w0"].nbytes
