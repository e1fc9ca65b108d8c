"""The lattice Boltzmann example."""

import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import arm_compute_py as acl


@pytest.fixture
def example(monkeypatch, tmp_path, opencl):
    """Imports one of its modules, and leaves their files in a temporary folder."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples/lid_driven_cavity")
    monkeypatch.chdir(tmp_path)
    return importlib.import_module


def textbook_step(f, directions, relaxation, lid_speed):
    """Pushes whole populations to their neighbours, where the kernel pulls their differences from rest."""
    weights = (4 / 9 / 4.0 ** np.abs(directions).sum(axis=1))[:, None, None]
    f, size = f + weights, f.shape[1]
    arrived = np.empty_like(f)
    for i, y, x in np.ndindex(f.shape):
        to_x, to_y = directions[i] + (x, y)
        if 0 <= to_x < size and 0 <= to_y < size:
            arrived[i, to_y, to_x] = f[i, y, x]
        else:
            push = 6 * weights[i].item() * directions[i, 0] * lid_speed * (to_y == size)
            arrived[directions.tolist().index((-directions[i]).tolist()), y, x] = f[i, y, x] - push
    density = arrived.sum(axis=0)
    u = np.tensordot(directions.T, arrived, 1) / density
    along = np.tensordot(directions, u, 1)
    equilibrium = weights * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (u**2).sum(axis=0))
    return arrived + relaxation * (equilibrium - arrived) - weights


@pytest.mark.parametrize("simplified", [True, False])
@pytest.mark.parametrize(("precision", "aligned", "tolerance"), [("single", True, 3e-7), ("double", False, 1e-15)])
def test_a_step_matches_the_textbook(example, opencl, simplified, precision, aligned, tolerance):
    cavity = example("cavity")
    state = cavity.fluid_at_rest(5, precision, aligned=aligned)
    state += np.random.default_rng(0).uniform(-0.02, 0.02, state.shape)
    result = cavity.StreamAndCollide(reynolds=10, simplified=simplified)(state, context=opencl)
    expected = textbook_step(state[:, :, :5].astype(float), cavity.DIRECTIONS, 1 / 0.65, 0.1)
    assert_allclose(result[:, :, :5], expected, rtol=0, atol=tolerance)
    assert not result[:, :, 5:].any()


def test_the_flow_is_within_a_hundredth_of_ghias(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["flow.py", "--size", "32"])
    example("flow").main()
    assert float(re.search(r"Ghia et al\.: (.*)", capsys.readouterr().out)[1]) < 0.01
    assert Path("flow.png").read_bytes().startswith(b"\x89PNG")


def test_a_flow_that_blows_up_is_reported(example, opencl):
    with pytest.raises(acl.Error, match="does not settle"):
        example("flow").steady_velocity(8, 1e6, "single", opencl)


def test_the_sweep_covers_every_setting_and_tunes(example, shared, monkeypatch, capsys):
    arguments = ["--sizes", "10", "--groups", "16", "--seconds", "0.001"]
    monkeypatch.setattr(sys, "argv", ["sweep.py", *arguments, "--compare", str(shared / "reference/lbm-sweep.csv")])
    tune = acl.tune
    monkeypatch.setattr(acl, "tune", lambda *subject, mode: tune(*subject, mode="rapid"))
    example("sweep").main()
    results = example("results").read_results(Path("sweep.csv"))
    assert len({(result.precision, result.simplified, result.aligned) for result in results}) == 8
    assert re.search(r"the tuner timed 4 settings.*\ntuned, 10 x 10", capsys.readouterr().out)
    assert Path("sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_is_read_as_spreadsheets_save_it(example):
    results, path = example("results"), Path("table.csv")
    path.write_text(
        "\ufeffSize, work_group_x,precision,simplified,aligned,MLUPS\r\n\r\n32,16, Single,TRUE,FALSE,15\r\n"
    )
    assert results.read_results(path) == [(32, 16, "single", True, False, 15)]
    path.write_text("size,mlups\n32,15\n")
    with pytest.raises(acl.Error, match=r"table\.csv: .*work_group_x"):
        results.read_results(path)
