import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import Image

import arm_compute_py as acl
from arm_compute_py.runtime.functions import Copy
from arm_compute_py.tools.classification import classify
from arm_compute_py.tools.cli import command_names, main
from arm_compute_py.tools.timing import Timing, benchmark, seeded_inputs

MODELS = {
    "model.onnx": """(float[batch, 3, 224, 224] image) => (float[batch, 3] logits) {
        pooled = GlobalAveragePool(image)
        logits = Flatten(pooled)
    }""",
    "pair.onnx": """(float[2, n] a, float[2, n] b) => (float[2, n] difference, float[2, n] file) {
        difference = Sub(a, b)
        file = Mul(a, b)
    }""",
}
COLOUR = np.array([10, 200, 90], np.uint8)
A, B = np.random.default_rng(0).standard_normal((2, 2, 5), np.float32)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """model.onnx gives the mean of each colour, and cat.jpg is all of one colour."""
    monkeypatch.chdir(tmp_path)
    for name, graph in MODELS.items():
        onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 13]> test {graph}'), name)
    Image.new("RGB", (30, 20), tuple(COLOUR)).save("cat.jpg", format="PNG")
    Path("labels.txt").write_text("red\n[bold]green\x1b[2J\nblue\n")
    np.save("a.npy", A)
    np.save("b=1.npy", B)
    np.savez("both.npz", b=B, a=A, notes=np.zeros(1))
    np.savez("lone.npz", A)


def report(result):
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


@pytest.mark.parametrize("name", command_names())
def test_every_command_has_help(name, arm_compute):
    assert re.search(rf"^ +{name}\s+[A-Z]", arm_compute("--help").stdout, re.MULTILINE)
    assert arm_compute(name, "--help").stdout.startswith(f"usage: arm-compute {name} ")


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "arm_compute_py", "--help"]
    imports = subprocess.run(command, cwd=Path(acl.__file__).parents[1], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"onnx", "PIL", "pyopencl", "matplotlib", "huggingface_hub"}


@pytest.mark.parametrize(
    "inputs", ["a.npy b=b=1.npy", "a=a.npy ./b=1.npy", "b=b=1.npy --threads 1 lone.npz", "both.npz", "b=both.npz a.npy"]
)
def test_run_saves_and_summarizes(inputs, arm_compute):
    outputs = report(arm_compute("run", "pair.onnx", *inputs.split(), "--save", "out.npz", "--json"))["outputs"]
    with np.load("out.npz") as saved:
        np.testing.assert_array_equal(saved["difference"], A - B)
        np.testing.assert_array_equal(saved["file"], A * B)
    assert outputs["difference"] == {
        "dtype": "float32",
        "shape": [2, 5],
        "minimum": (A - B).min(),
        "mean": pytest.approx((A - B).mean()),
        "maximum": (A - B).max(),
        "not_finite": 0,
    }


def test_run_counts_what_is_not_finite(arm_compute):
    np.save("nan.npy", np.full_like(A, np.nan))
    row = arm_compute("run", "pair.onnx", "a.npy", "nan.npy").stdout.splitlines()[1]
    assert row.split() == ["difference", "float32", "(2,", "5)", "-", "-", "-", "10"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", COLOUR / 255),
        ("--channels bgr --scale 1 --mean 1,2,3 --input-shape 1x3x8x8", COLOUR[::-1] - [1, 2, 3]),
        ("--preprocess imagenet --scale 1/127.5 --mean 1", COLOUR / 127.5 - 1),
        ("--fit letterbox --fill 0 --input-shape image=1,3,30,30", COLOUR / 255 * 2 / 3),
    ],
)
def test_run_prepares_a_picture(options, expected, arm_compute):
    result = arm_compute("run", "model.onnx", "cat.jpg", *options.split(), "--output", "pooled", "--save", "out.npy")
    assert result.returncode == 0
    np.testing.assert_allclose(np.load("out.npy"), expected.reshape(1, 3, 1, 1), rtol=1e-3)


def test_classify(arm_compute):
    expected = softmax((COLOUR / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    (picture,) = report(arm_compute("classify", "model.onnx", "cat.jpg", "--top", 2, "--json"))["pictures"]
    assert picture["classes"] == [
        {"index": index, "label": None, "probability": pytest.approx(expected[index], rel=1e-3)} for index in (1, 2)
    ]
    lines = arm_compute("classify", "model.onnx", "cat.jpg", "--labels", "labels.txt").stdout.splitlines()
    assert [line.split()[-1] for line in lines] == ["cat.jpg", r"[bold]green\x1b[2J", "blue", "red"]


@pytest.mark.parametrize(
    ("scores", "choice", "expected"),
    [
        ([0.25, 0.75], None, 0.75),
        ([-1.0, 2.0], None, softmax([-1, 2])[1]),
        ([0.25, 0.5], None, softmax([0.25, 0.5])[1]),
        ([0.25, 0.5], False, 0.5),
        ([0.25, 0.75], True, softmax([0.25, 0.75])[1]),
    ],
)
def test_softmax_is_not_applied_twice(scores, choice, expected):
    network = (acl.Stream(acl.TensorInfo((2,))) << Copy()).finalize()
    (best,) = classify(network, scores, labels=["no", "yes"], top=1, softmax=choice)
    assert (best.label, best.probability) == ("yes", pytest.approx(expected))


def test_an_ascii_terminal_gets_escapes(monkeypatch):
    Path("labels.txt").write_text("red\ncafé\nblue\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["classify", "model.onnx", "cat.jpg", "--labels", "labels.txt"]) == 0
    assert rb"caf\xe9" in sys.stdout.buffer.getvalue()


def test_bench_is_seeded(arm_compute):
    first, again, other = (
        report(arm_compute("bench", "model.onnx", "--runs", 3, "--seed", seed, "--json")) for seed in (0, 0, 1)
    )
    assert first["outputs"] == again["outputs"] != other["outputs"]
    assert (first["runs"], first["input_shapes"]) == (3, {"image": [1, 3, 224, 224]})
    text = arm_compute("bench", "pair.onnx", "a.npy", "--input-shape", "b=2,5", "--seconds", 0).stdout
    assert re.search(r"^runs +10, after 5", text, re.MULTILINE)
    assert re.search(r"^p99 +[\d.]+ ms$", text, re.MULTILINE)


def test_warm_up_is_run_but_not_timed(monkeypatch):
    network, calls = acl.load("model.onnx"), []
    monkeypatch.setattr(network, "run", calls.append)
    assert len(benchmark(network, warmup=2, runs=3).milliseconds) == 3
    assert len(calls) == 5


def test_percentiles():
    statistics = Timing([*range(100), 605], {}).statistics
    assert statistics == {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 605, "mean": 55}


@pytest.mark.parametrize(("dtype", "extremes"), [("int8", (-128, 127)), ("uint8", (0, 255)), ("int64", (0, 1))])
def test_seeded_integers(dtype, extremes):
    values = seeded_inputs({"x": acl.TensorInfo((5000,), dtype)})["x"]
    assert (values.dtype, values.min(), values.max()) == (dtype, *extremes)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run missing.onnx", "missing.onnx: no such file"),
        ("run pair.onnx a.npy", "input 'b' is missing"),
        ("run pair.onnx a.npy c=a.npy", "inputs 'a', 'b'"),
        ("run pair.onnx a=a.npy both.npz", "input 'a' is given twice"),
        ("run pair.onnx a.npy a.npy a.npy", "got 3 inputs"),
        ("run pair.onnx missing.npz", "missing.npz: cannot be read"),
        ("run pair.onnx both.npz --save out.npy", "out.npy: cannot hold 'difference', 'file'"),
        ("run pair.onnx both.npz --input-shape 2,5", "NAME=SHAPE"),
        ("run model.onnx both.npz", "expected arrays named 'image'"),
        ("run model.onnx a.npy", "input 'image' has shape (2, 5)"),
        ("run model.onnx labels.txt", "labels.txt: cannot be read as a picture"),
        ("run model.onnx cat.jpg --target tpu", "target is 'tpu'"),
        ("classify pair.onnx both.npz", "choose the one that holds the scores"),
        ("classify pair.onnx both.npz --output file", "expected one score for each class"),
        ("classify model.onnx cat.jpg --labels missing.txt", "missing.txt: cannot be read"),
        ("bench pair.onnx", "--input-shape"),
        ("bench model.onnx --seconds inf", "expected a finite time"),
    ],
)
def test_an_error_is_one_line(command, message, arm_compute):
    result = arm_compute(*command.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("arm-compute: error: ")
    assert message in result.stderr


def test_labels_must_fit_the_classes():
    with pytest.raises(acl.Error, match="labels run from 0 to 1, but the model's classes from 0 to 2"):
        classify(acl.load("model.onnx", preprocess=acl.Preprocess()), "cat.jpg", labels=["red", "green"])


@pytest.mark.parametrize("command", ["", "fly", "bench model.onnx --runs 0", "run model.onnx --scale 1/0"])
def test_wrong_usage(command, arm_compute):
    result = arm_compute(*command.split())
    assert (result.returncode, result.stderr[:6]) == (2, "usage:")
