"""`acl.compare` and its command."""

import json

import numpy as np
import pytest
from onnx_models import make_model, node, normal, save

import arm_compute_py as acl
from arm_compute_py.graph.comparison.agreement import Tally
from arm_compute_py.runtime.functions import Copy, YoloDetectionOutput

# The reference passes scores on, and gets the first three right. The candidate adds to class 1, and loses the third.
SCORES = np.float32([[5, 0, 0], [0, 5, 0], [0, 1, 2], [5, 0, 0]])
SHIFT = np.float32([0, 2, 0])
FILES = ["cat/a.npy", "dog/b b.npy", "sea_lion/c.npy", "sea_lion/d.npy"]
CLASSES = ["cat", "dog, hound", "sea lion"]


def adding(folder, shift):
    folder.mkdir()
    return save(make_model([node("Add", "x shift")], {"x": ("n", 3)}, {"shift": shift}), folder)


@pytest.fixture
def models(tmp_path):
    return adding(tmp_path / "reference", SHIFT * 0), adding(tmp_path / "candidate", SHIFT)


@pytest.fixture
def folder(tmp_path):
    for name, scores in zip(FILES, SCORES, strict=True):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / name, scores)
    return tmp_path / "data"


@pytest.mark.parametrize("data", [SCORES, [SCORES[:3], SCORES[3:]]], ids=["samples", "batches"])
def test_errors_agreement_and_accuracy(models, data):
    result = acl.compare(*models, iter(data), labels=[0, 1, 2, 2], max_drop=0.25)
    assert (result.task, result.agreement, result.accuracy, result.passed) == ("classify", 0.75, (0.75, 0.5), True)
    assert result.errors["y"].largest == 2
    assert result.errors["y"].relative == pytest.approx(4 / np.linalg.norm(SCORES))
    assert min(result.milliseconds) > 0


def test_nan_agrees_with_nothing_and_passes_no_limit(models, tmp_path, arm_compute, folder):
    broken = adding(tmp_path / "broken", np.float32([np.nan, 0, 0]))
    result = acl.compare(models[0], broken, SCORES, max_error=1e9, max_drop=0.99)
    assert (result.agreement, len(result.failures)) == (0, 2)
    assert (
        json.loads(arm_compute("compare", models[0], broken, folder, "--json").stdout)["errors"]["y"]["largest"] is None
    )


@pytest.mark.parametrize(
    "text",
    [
        "0\n1\n2\n2\n",
        "label\r\ncat\r\n\r\nHound \r\nsea lion\r\n2",
        "a.npy 0\nb b.npy 1\nd.npy\t2\nc.npy  2\n",
        '\ufeffFile,Category\r\nA.NPY,Cat,\r\n"b b.npy","dog, hound"\r\n\r\nsea_lion\\c.npy; 2\r\n./d.npy,2.0\r\n',
        '{"a": 0, "b b.npy": "dog", "data/sea_lion/c.npy": 2, "d.npy": 2, "unused.npy": 0}',
        "[0, 1, 2, 2]",
    ],
)
def test_label_files_as_users_save_them(models, folder, tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    assert acl.compare(*models, folder, labels=tmp_path / "labels.txt", classes=CLASSES).accuracy == (0.75, 0.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0\n1\n2\n", "only 3 labels"),
        (b"0\n1\n2\n2\n2", "5 labels for 4 samples"),
        (b"0\n1\n2\n3", "the label is '3', expected an index from 0 to 2"),
        (b"cat\ndog\ncat\ncat", "class names given too"),
        (b"a.npy 0\n", "b b.npy: has no label"),
        (b"a.npy 0\na.npy 1", "two labels for 'a.npy'"),
        (b"a.npy 0\nb b.npy\n", "has the line 'b b.npy'"),
        (b"\n", "labels are empty"),
        ("0\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_labels_that_do_not_fit_are_refused(models, folder, tmp_path, content, message):
    (tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(acl.Error, match=message):
        acl.compare(*models, folder, labels=tmp_path / "labels.txt")


def test_subfolders_are_classes_by_order_name_or_index(models, folder):
    assert acl.compare(*models, folder).accuracy == (0.75, 0.5)
    assert acl.compare(*models, folder, classes=CLASSES[::-1]).accuracy == (0.5, 0.5)
    (folder / FILES[0]).unlink()
    with pytest.raises(acl.Error, match="2 subfolders are taken as classes"):
        acl.compare(*models, folder)
    assert acl.compare(*models, folder, labels=False).accuracy is None
    (folder / "dog").rename(folder / "1")
    (folder / "sea_lion").rename(folder / "2")
    assert acl.compare(*models, folder).accuracy == (2 / 3, 1 / 3)


@pytest.mark.parametrize(
    ("found", "agreement"),
    [
        ([[1, 0.8, 0, 0, 10, 11], [2, 0.2, 20, 20, 30, 30]], 1),
        ([[1, 0.8, 0, 0, 10, 10]], 1 / 2),
        ([[2, 0.8, 0, 0, 10, 10], [2, 0.4, 20, 20, 30, 30]], 1 / 3),
        ([[1, 0.8, 6, 0, 16, 10], [2, 0.4, 20, 20, 30, 30]], 1 / 3),
        ([[1, 0.8, 0, 0, 10, 10], [1, 0.7, 0, 0, 10, 9], [2, 0.4, 20, 20, 30, 30]], 2 / 3),
        ([], 0),
    ],
    ids=["fainter", "missing", "other class", "moved", "doubled", "none"],
)
def test_box_agreement(found, agreement):
    expected = np.float32([[1, 0.9, 0, 0, 10, 10], [2, 0.35, 20, 20, 30, 30], [3, 0.2, 40, 40, 50, 50]])
    tally = Tally("detect", 0.3)
    tally.add(None, [expected], [np.float32(found).reshape(-1, 6)], None)
    assert tally.agreement == agreement


def test_detectors_are_compared_by_their_boxes():
    def detector(anchor):
        stream = acl.Stream(acl.TensorInfo((1, 4, 4, 7), "float32"))
        return (stream << YoloDetectionOutput(anchors=((anchor, anchor),), class_count=2)).finalize()

    data = [normal(1, 4, 4, 7)]
    same = acl.compare(detector(0.3), detector(0.31), data, max_drop=0)
    assert (same.task, same.agreement, same.errors, same.passed) == ("detect", 1, {}, True)
    assert acl.compare(detector(0.3), detector(0.1), data).agreement == 0
    assert not acl.compare(detector(0.3), detector(0.3), data, min_score=2, max_drop=0.5).passed


def test_quantized_outputs_are_compared_as_real_numbers():
    def passing(scale):
        return (acl.Stream(acl.TensorInfo((1, 3), "uint8", acl.QuantizationInfo(scale, 1))) << Copy()).finalize()

    [error] = acl.compare(passing(0.5), passing(0.25), [np.uint8([1, 1, 9])]).errors.values()
    assert (error.relative, error.largest) == (0.5, 2)


def test_a_limit_that_could_not_be_checked_is_refused():
    network = (acl.Stream(acl.TensorInfo((1, 3, 3), "float32")) << Copy()).finalize()
    with pytest.raises(acl.Error, match="there is no drop"):
        acl.compare(network, network, [normal(3, 3)], max_drop=0.1)


def test_the_command_fails_beyond_the_drop(arm_compute, models, folder):
    command = ("compare", *models, folder)
    within, beyond = (arm_compute(*command, "--max-drop", limit) for limit in ("25%", "0.2"))
    assert (within.returncode, beyond.returncode) == (0, 1)
    assert "75.00% -> 50.00%" in within.stdout
    assert "failed: accuracy drops by 25.00%, over the limit of 20.00%" in beyond.stdout
    report = json.loads(arm_compute(*command, "--no-labels", "--max-error", "10%", "--json").stdout)
    assert (report["accuracy"], report["drop"], report["passed"]) == (None, 0.25, False)
    assert arm_compute(*command, "--max-drop", "1").returncode == 2  # one percent, or everything?
