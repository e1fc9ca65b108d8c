"""The Ray Data actors and their example, on a local Ray that talks to loopback alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pyarrow.parquet
import pytest
from PIL import Image

import arm_compute_py as acl
from arm_compute_py.tools.ray_data import Classifier, Predictor

FOLDER = Path(__file__).parent
COLOURS = ["red", "lime", "blue"]
COUNT = 96
MODEL = """<ir_version: 8, opset_import: ["" : 13]>
means (float[{batch}, 3, h, w] image) => (float[{batch}, 3] scores) {{
    pooled = GlobalAveragePool(image)
    scores = Flatten(pooled)
}}"""
SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_DATA_USAGE_CLUSTER_METRICS_DISABLED": "1",  # a query of Prometheus
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # the node's address is loopback, and not that of a route to 8.8.8.8
    "RAY_worker_niceness": "0",  # or other tests would starve its workers
}


def save_model(folder, batch):
    onnx.save(onnx.parser.parse_model(MODEL.format(batch=batch)), folder / "model.onnx")
    return folder / "model.onnx"


def run_session(folder):
    save_model(folder, "batch")
    (folder / "labels.txt").write_text("\n".join(COLOURS))
    (folder / "pictures/more").mkdir(parents=True)
    for index in range(COUNT):
        Image.new("RGB", (12, 9), COLOURS[index % 3]).save(
            folder / "pictures" / ("more" * (index % 2)) / f"{index}.PNG"
        )
    (folder / "pictures/broken.jpg").write_bytes(b"not a picture")
    # Without this file Ray asks three clouds' metadata servers where it is, even with its usage reports off.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    paths = os.pathsep.join(map(str, [Path(acl.__file__).parents[1], FOLDER.parents[1] / "examples"]))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment = inherited | SWITCHES | {"HOME": str(folder), "PYTHONPATH": paths}
    subprocess.run([sys.executable, FOLDER / "ray_session.py"], cwd=folder, env=environment, check=True, timeout=300)
    return json.loads((folder / "seen.json").read_text())


def test_a_killed_worker_loses_no_row_and_threads_follow_cpus(tmp_path):
    """One test, since Ray takes long to start."""
    seen = run_session(tmp_path)
    assert seen["addresses"] == ["127.0.0.1"]

    rows = pyarrow.parquet.read_table(tmp_path / "results").to_pylist()
    expected = [(str(index), COLOURS[index % 3], False) for index in range(COUNT)] + [("broken", "", True)]
    assert sorted((Path(row["path"]).stem, row["label"], bool(row["error"])) for row in rows) == sorted(expected)
    killed = json.loads((tmp_path / "killed").read_text())
    redone_by = {row["pid"] for row in rows if row["path"] in killed["paths"]}
    assert redone_by
    assert killed["pid"] not in redone_by

    assert sorted((row["id"], row["scores"]) for row in seen["predictions"]) == [(n, [n] * 3) for n in range(5)]
    assert all("3 threads" in row["backend"] for row in seen["predictions"])


@pytest.mark.parametrize(("batch", "sides"), [("batch", (4, 4)), (1, (4, 4)), ("batch", (4, 6))])
def test_rows_fit_any_batch_axis(batch, sides, tmp_path):
    images = [np.full((3, side, side), side + index, np.float32) for index, side in enumerate(sides)]
    column = np.stack(images) if len(set(sides)) == 1 else np.fromiter(images, object)
    found = Predictor(save_model(tmp_path, batch), context=acl.Context())({"image": column, "id": np.arange(2)})
    assert list(found) == ["id", "scores"]
    np.testing.assert_allclose(found["scores"], [[image.mean()] * 3 for image in images], rtol=1e-6)


@pytest.mark.parametrize(
    ("actor", "message"), [(Predictor, "'image' has no column"), (Classifier, "column is 'bytes'")]
)
def test_a_missing_column_is_named(actor, message, tmp_path):
    with pytest.raises(acl.Error, match=message):
        actor(save_model(tmp_path, 1), context=acl.Context())({"other": np.zeros(1)})
