"""`acl.profile` and its command. What they count is checked, and never how fast anything is."""

import json
from html.parser import HTMLParser

import pytest
from onnx_models import make_model, node, normal, save

import arm_compute_py as acl
from arm_compute_py.runtime.cpu import chains
from arm_compute_py.runtime.functions import ConvolutionLayer

NAME = "conv\x1b[2J + [red]"


def write_model(folder, side=10):
    nodes = [
        node("Conv", "x w", "a", name=NAME, pads=[1] * 4),
        node("Relu", "a", "b"),
        node("MaxPool", "b", "c", name="pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("GlobalAveragePool", "c", name="mean"),
    ]
    return save(make_model(nodes, {"x": (1, 16, side, side)}, {"w": normal(32, 16, 3, 3)}), folder)


def test_each_layer_has_its_work_and_its_share_of_the_limit(tmp_path):
    network = acl.load(write_model(tmp_path))
    report = acl.profile(network, normal(1, 16, 10, 10), runs=2)
    convolution, pool, _ = report.layers
    assert [layer.name for layer in report.layers] == [NAME, "pool", "mean"]
    assert convolution.variants == [choice.variant for choice in network.plan().choices if choice.layer == NAME]
    assert (convolution.operations, convolution.bytes) == (2 * 3200 * 144, 4 * (1600 + 32 * 144 + 3200))
    assert (pool.operations, pool.bytes, pool.bound, pool.precision, pool.device) == (
        0,
        16000,
        "bandwidth",
        "fp32",
        "cpu",
    )
    [bandwidth] = report.bytes_per_second.values()
    at_limit = max(convolution.operations / report.operations_per_second["fp32"], convolution.bytes / bandwidth)
    assert convolution.share_of_limit == pytest.approx(at_limit * 1e3 / convolution.milliseconds)


def test_layers_that_run_as_one_share_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "RESIDENT_SHARE", 0.01)
    monkeypatch.setattr(chains, "SPILL_CYCLES", 100)
    network = acl.load(write_model(tmp_path, 64), context=acl.Context(threads=1, variants="gemm"))
    chain = acl.profile(network, normal(1, 16, 64, 64), runs=1).layers[0]
    assert chain.name == f"{NAME} + pool"
    assert (chain.operations, chain.bytes) == (2 * 32 * 64**2 * 144, 4 * (16 * 64**2 + 32 * 144 + 32 * 32**2))


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("variant", ["half_gemm", "gemm"])
def test_it_says_where_float32_ran_instead(tmp_path, precision, variant):
    network = acl.load(write_model(tmp_path), context=acl.Context(variants=variant), precision=precision)
    convolution, pool, _ = acl.profile(network, normal(1, 16, 10, 10), runs=1).layers
    is_half = any("half_gemm" in choice.variant for choice in network.plan().choices)
    note = f"{precision} gains nothing here, so float32 ran"
    assert (convolution.precision, convolution.note) == ((precision, "") if is_half else ("fp32", note))
    assert not pool.note


def test_the_command_prints_a_table_json_and_a_trace(arm_compute, tmp_path):
    model, trace = tmp_path / "int8.onnx", tmp_path / "trace.json"
    acl.quantize(write_model(tmp_path), model, [normal(1, 16, 10, 10)])
    report = json.loads(arm_compute("profile", model, "--runs", "2", "--trace", trace, "--json").stdout)
    assert [layer["precision"] for layer in report["layers"] if layer["operations"]] == ["int8"]
    spans = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    assert [span["name"] for span in spans] == [layer["name"] for layer in report["layers"]]
    assert spans[-1]["ts"] + spans[-1]["dur"] == pytest.approx(report["milliseconds"] * 1e3)
    printed = arm_compute("profile", model, "--runs", "1").stdout
    assert "conv\\x1b[2J + [red]" in printed
    assert "GOP/s in int8" in printed
    assert "is the model itself" in arm_compute("profile", model, "--trace", model).stderr


def test_the_memory_plan_is_the_arena_that_runs(tmp_path):
    network = acl.load(write_model(tmp_path), context=acl.Context(threads=1, variants="gemm"))
    memory = acl.profile(network, normal(1, 16, 10, 10), runs=1).memory
    [features] = [block for block in memory.blocks if block.bytes == 4 * 32 * 10 * 10]
    choices = network.plan().choices
    assert (features.layer, choices[features.last_command].layer) == (NAME, "pool")
    assert max(block.offset + block.bytes for block in memory.blocks) == network.plan().arena_bytes


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize(("operator", "charts"), [("MatMul", 3), ("Add", 2)])
def test_the_page_stands_alone_and_names_stay_text(operator, charts, arm_compute, tmp_path):
    name = '</title></svg><script>alert("&amp;")</script><img src=x>'
    nodes = [node(operator, "x w", "a", name=f"{name}\x1b"), node("Softmax", "a")]
    model = save(make_model(nodes, {"x": (32, 32)}, {"w": normal(32, 32)}), tmp_path)
    assert arm_compute("profile", model, "--runs", 1, "--html", tmp_path / "page.html").returncode == 0
    page = Page(tmp_path / "page.html")
    assert (page.tags.count("svg"), {"script", "img", "link"} & set(page.tags)) == (charts, set())
    assert rf"{name}\x1b" in page.texts
    links = {value for key, value in page.attributes if key in ("href", "src")}
    assert links == {f"#{value}" for key, value in page.attributes if key == "id"} == {"#layer-0", "#layer-1"}


def test_precision_is_that_of_the_arithmetic_and_not_of_the_tensors():
    stream = acl.Stream(acl.TensorInfo((1, 24, 24, 64)))
    for taps in (1, 1, 3, 1):
        stream << ConvolutionLayer(padding="same", activation="relu").bind(normal(64, taps, taps, 64))
    layers = acl.profile(stream.finalize(precision="bf16", threads=2), normal(1, 24, 24, 64)).layers
    assert len(layers) == 4
    for layer in layers:
        assert layer.precision == ("bf16" if any("bfloat16" in name for name in layer.variants) else "fp32")
