"""Models named hf://, from the Hub itself and from a stand-in on loopback."""

import hashlib
import http.server
import json
import threading
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnx.parser
import pytest
from huggingface_hub import constants

import arm_compute_py as acl
from arm_compute_py.tools.labels import read_labels

X = np.arange(4, dtype=np.float32)
COMMIT = "c" * 40


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the working folder's `remote` as the repository owner/name."""

    def do_HEAD(self):
        _, _, file = self.path.partition("/owner/name/resolve/")
        path = Path("remote", file.partition("/")[2])
        self.content = path.read_bytes() if path.is_file() else b""
        if self.path.startswith("/api/models/owner/name/tree/"):
            files = [{"type": "file", "path": one.name, "size": 1, "oid": "0"} for one in Path("remote").iterdir()]
            self.content = json.dumps(files).encode()
        self.send_response(200 if self.content else 404)
        if not self.content:
            self.send_header("X-Error-Code", "EntryNotFound" if file else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(self.content).hexdigest())
        self.send_header("Content-Length", len(self.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *details):
        pass


@pytest.fixture
def remote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(huggingface_hub, "list_repo_files", huggingface_hub.HfApi(endpoint).list_repo_files)
        monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *names: tmp_path.joinpath("assets", *names))
        Path("remote/onnx").mkdir(parents=True)
        yield Path("remote")
        server.shutdown()


def save_tripler(path, **options):
    text = '<ir_version: 8, opset_import: ["" : 13]> test (float[4] x) => (float[4] y) { y = Mul(x, w) }'
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(4, 3, np.float32), "w"))
    onnx.save(model, path, size_threshold=0, **options)


@pytest.mark.parametrize("name", ["hf://owner/name", "hf://owner/name@v1/onnx/model.onnx"])
def test_external_weights_come_too_and_then_work_offline(name, remote, monkeypatch):
    save_tripler(remote / "onnx/model.onnx", save_as_external_data=True, location="weights.bin")
    np.testing.assert_array_equal(acl.load(name).run(X)["y"], 3 * X)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    np.testing.assert_array_equal(acl.load(name).run(X)["y"], 3 * X)


def test_a_lone_ncnn_model_brings_its_weights(remote):
    (remote / "net.param").write_text("7767517\n2 2\nInput in 0 1 x 0=4\nScale scale 1 1 x y 0=4\n")
    (remote / "net.bin").write_bytes(X.tobytes())
    np.testing.assert_array_equal(acl.load("hf://owner/name").run(X)["y"], X * X)


def test_labels(remote):
    (remote / "config.json").write_text('{"id2label": {"0": "cat"}}')
    assert read_labels("hf://owner/name/config.json") == {0: "cat"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf://owner/name", r"has the files \[.*'small.onnx'.*expected the name of one"),
        ("hf://owner/name/missing.onnx", "cannot be fetched: 404"),
        ("hf://owner/other/model.onnx", "cannot be fetched: .*Repository Not Found"),
        ("hf://owner/name/../small.onnx", "expected one inside the repository"),
    ],
)
def test_a_failure_names_the_model(name, message, remote):
    save_tripler(remote / "small.onnx")
    save_tripler(remote / "large.onnx")
    with pytest.raises(acl.Error, match=f"^{name}: .*{message}"):
        acl.load(name)


def test_a_model_on_the_hub(arm_compute):
    shapes = [f"--input-shape={name}=1,8" for name in ("input_ids", "attention_mask", "token_type_ids")]
    result = arm_compute("bench", "hf://Xenova/all-MiniLM-L6-v2", *shapes, "--runs", 1, "--json")
    [output] = json.loads(result.stdout)["outputs"].values()
    assert (output["shape"], output["not_finite"]) == ([1, 8, 384], 0)
