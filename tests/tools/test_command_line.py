import io
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import ExifTags, Image

import arm_compute_py as acl
from arm_compute_py.runtime.functions import Copy
from arm_compute_py.tools.classification import classify
from arm_compute_py.tools.cli import command_names, main, parser_of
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
    text = arm_compute(name, "--help").stdout
    assert text.startswith(f"usage: arm-compute {name} ")
    examples = text.partition("\nexamples:\n")[2].splitlines()
    assert examples
    for example in examples:
        parser_of(name).parse_intermixed_args(shlex.split(example)[2:])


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


def save_pictures(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), tuple(COLOUR)).save(name)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("photos", "photos/[b].JPG photos/a.png photos/deep/c.png"),
        ("photos/*", "photos/[b].JPG photos/a.png"),
        ("**/*.png cat.jpg", "photos/a.png photos/deep/c.png cat.jpg"),
        ("photos/[b].JPG", "photos/[b].JPG"),
    ],
)
def test_folders_and_globs(names, expected, arm_compute):
    save_pictures("photos/a.png", "photos/[b].JPG", "photos/deep/c.png", "photos/.hidden.png")
    Path("photos/notes.txt").touch()
    pictures = report(arm_compute("classify", "model.onnx", *names.split(), "--json"))["pictures"]
    assert [entry["picture"] for entry in pictures] == expected.split()


def test_a_bad_file_does_not_lose_the_others(arm_compute):
    save_pictures("photos/a.png", "photos/b.jpg", "photos/d.png")
    Path("photos/b.jpg").write_bytes(Path("photos/b.jpg").read_bytes()[:200])
    np.save("photos/c.npy", A)
    result = arm_compute("classify", "model.onnx", "photos", "missing.png", "--json")
    entries = json.loads(result.stdout)["pictures"]
    assert [entry["classes"][0]["index"] for entry in entries if "error" not in entry] == [1, 1]
    for line, name in zip(result.stderr.splitlines(), ("b.jpg", "c.npy", "missing.png"), strict=True):
        assert name in line
    assert result.returncode == 1


def test_a_fault_that_every_file_meets_ends_the_run(arm_compute):
    save_pictures(*(f"photos/{index}.png" for index in range(30)))
    Path("labels.txt").write_text("red\ngreen\n")
    assert "10 more were not tried" in arm_compute("classify", "model.onnx", "photos", "--labels", "labels.txt").stderr


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("picture.jpg", mode) for mode in ("RGB", "L", "CMYK")),
        *(("picture.png", mode) for mode in ("P", "LA", "RGBA", "I;16")),
        ("picture.pgm", "I;16"),
        ("picture.tiff", "CMYK"),
    ],
)
def test_pictures_as_they_are_saved(name, mode, arm_compute):
    upright = np.zeros((32, 16, 3), np.uint8)
    upright[:16] = (102, 102, 102) if mode[0] in "LI" else (204, 102, 51)
    lying, exif = np.rot90(upright), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    if mode == "I;16":
        Image.fromarray((upright if name.endswith("pgm") else lying)[:, :, 0] * np.uint16(257)).save(name, exif=exif)
    else:
        Image.fromarray(lying).convert(mode).save(name, exif=exif, **{"subsampling": 0} if "jpg" in name else {})
    arm_compute(
        "run", "model.onnx", name, "--input-shape", "1,3,32,16", "--scale", 1, "--output", "image", "--save", "x.npy"
    )
    np.testing.assert_allclose(np.load("x.npy")[0].transpose(1, 2, 0), upright, atol=3)


def start(*arguments, **streams):
    environment = os.environ | {"PYTHONPATH": str(Path(acl.__file__).parents[1]), "TERM": "xterm"}
    return subprocess.Popen([sys.executable, "-m", "arm_compute_py", *arguments], env=environment, **streams)


def test_a_terminal_shows_progress_and_ctrl_c_ends_quietly():
    terminal, other_end = pty.openpty()
    with start("classify", "model.onnx", *["cat.jpg"] * 20000, stdout=subprocess.DEVNULL, stderr=other_end) as process:
        os.close(other_end)
        shown = b""
        while b"%" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # which is how Linux ends a terminal
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert (process.returncode, b"Pictures" in shown, b"Traceback" in shown) == (130, True, False)


def test_a_reader_that_has_left_is_no_error():
    with start("classify", "model.onnx", "cat.jpg", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full, start("ops", "--help", stdout=full, stderr=subprocess.PIPE) as process:
        assert process.stderr.read() == b"arm-compute: error: [Errno 28] No space left on device\n"
    assert process.returncode == 1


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
        ("classify model.onnx *.gif", "*.gif: matches no file"),
        ("run hf://model.onnx", "expected hf://OWNER/REPOSITORY/FILE"),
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
