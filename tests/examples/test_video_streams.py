"""The example with four video streams. What it counts is checked, and never how fast it is."""

import importlib
import re
import time
from pathlib import Path

import av
import numpy as np
import pytest
from onnx_models import make_model, node, save

import arm_compute_py as acl


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module("video_streams")


@pytest.fixture
def model(tmp_path):
    """Its class is the brightest colour."""
    return str(save(make_model([node("GlobalAveragePool", "x")], {"x": (1, 3, 16, 16)}), tmp_path))


def write_video(path, colour):
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", rate=50, width=64, height=48)
        frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 255 * np.eye(3)[colour], np.uint8), format="rgb24")
        for one in (frame, frame, frame, None):
            file.mux(stream.encode(one))
    return str(path)


def test_streams_take_turns_and_only_their_newest_fresh_frames_run(example):
    newest, now = example.NewestFrames(max_age=60), time.monotonic()
    for stream, captured, name in ((2, now - 61, "stale"), (0, now, "replaced"), (1, now, "other"), (0, now, "newest")):
        newest.put(example.Frame(stream, captured, name))
    assert [newest.take().pixels, newest.take().pixels] == ["newest", "other"]
    newest.close()
    assert (newest.take(), newest.captured) == (None, {0: 2, 1: 1, 2: 1})


def test_both_devices_classify_four_files_that_loop(example, model, opencl, tmp_path):
    sources = [example.video_source(write_video(tmp_path / f"{n}.mp4", n % 3)) for n in range(4)]
    devices = [example.Device(acl.load(model, context=context)) for context in (acl.Context(), opencl)]
    newest = example.NewestFrames(max_age=60)

    class Results(list):
        def append(self, result):
            super().append(result)
            if len({(one.stream, one.target) for one in self}) == 8 and min(newest.captured.values()) > 3:
                newest.close()

    example.run(sources, devices, newest, results := Results(), seconds=60)
    expected = {(n, target, n % 3) for n in range(4) for target in ("cpu", "opencl")}
    assert {(result.stream, result.target, result.best_class) for result in results} == expected


def test_the_report_on_generated_streams(example, model, capsys):
    example.main(example.parse_arguments(["--model", model, "--seconds", "1", "--targets", "cpu"]))
    printed = capsys.readouterr().out
    captured, dropped = map(int, re.search(r"^all +(\d+) +(\d+) ", printed, re.MULTILINE).groups())
    assert captured == dropped + int(re.search(r"^cpu \(.*\) +(\d+) ", printed, re.MULTILINE)[1]) > 0
    assert printed.count("generated") == 4
    assert re.search(r"p99 ms.*peak memory: [1-9]\d+ MiB", printed, re.DOTALL)


def test_a_file_that_is_no_video_is_named(example, model):
    with pytest.raises(acl.Error, match=r"model\.onnx: cannot be read as a video"):
        example.video_source(model)
