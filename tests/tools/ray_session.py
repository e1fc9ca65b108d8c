"""The work of `test_ray.py`, in a process of its own, since Ray reads its switches when it is imported.

It runs in the folder of the test's files, and leaves what it saw in `seen.json`.
"""

import json
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import classify_with_ray as example
import numpy as np
import ray

from arm_compute_py.tools.ray_data import Classifier, Predictor

FOLDER = Path.cwd()
BATCHES_BEFORE_DEATH = 3


class Mortal(Classifier):
    """The first to finish that many batches is killed before it can hand the last one over."""

    batches = 0

    def __call__(self, batch):
        rows = super().__call__(batch)
        self.batches += 1
        with suppress(FileExistsError):
            if self.batches == BATCHES_BEFORE_DEATH:
                with (FOLDER / "killed").open("x") as record:
                    json.dump({"pid": os.getpid(), "paths": list(batch["path"])}, record)
                os.kill(os.getpid(), signal.SIGKILL)
        return rows | {"pid": [os.getpid()] * len(rows["class"])}


class Telling(Predictor):
    def __call__(self, batch):
        return super().__call__(batch) | {"backend": [str(self.network.context.backend)] * len(batch["id"])}


def predictions():
    rows = ray.data.from_items([{"id": level, "image": np.full((3, 8, 8), level, np.float32)} for level in range(5)])
    found = rows.map_batches(Telling, fn_constructor_args=[FOLDER / "model.onnx"], num_cpus=3, batch_size=2).take_all()
    return [row | {"scores": row["scores"].tolist()} for row in found]


with tempfile.TemporaryDirectory() as scratch:  # with a path short enough for a socket
    # With no TPU, Ray asks no metadata server about one.
    resources = {"num_cpus": 3, "num_gpus": 0, "resources": {"TPU": 0}, "object_store_memory": 100 << 20}
    ray.init("local", include_dashboard=False, _temp_dir=scratch, **resources)
    try:
        arguments = example.parse_arguments(["model.onnx", "pictures", "results", "--labels=labels.txt", "--actors=1"])
        example.Classifier = Mortal
        example.main(arguments)
        seen = {"addresses": [node["NodeManagerAddress"] for node in ray.nodes()], "predictions": predictions()}
    finally:
        ray.shutdown()
Path("seen.json").write_text(json.dumps(seen))
