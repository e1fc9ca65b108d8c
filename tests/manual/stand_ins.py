"""Small models and data under the names that the manual's samples use."""

import json
import shutil
from pathlib import Path

import gguf_models
import ncnn_models as ncnn
import numpy as np
import onnx
import onnx.parser
import tflite_models as tflite
from onnx_models import normal
from pages import blocks
from PIL import Image

CLASSES = ["red", "green", "blue"]
PICTURES = ["cat.jpg", "dog.jpg", "photo.jpg", "street.jpg", "a.jpg", "b.jpg"]
FOLDERS = ["calibration", "validation", "photos"]

# Each class is a colour, and its score is that colour's mean.
CLASSIFIER = """(float[1, 3, 224, 224] data) => (float[1, 3] scores) {
    [conv1] features = Conv <strides = [4, 4]> (data, filters)
    pooled = GlobalAveragePool(features)
    flat = Flatten(pooled)
    [dense] scores = MatMul(flat, identity)
}"""
ONNX_MODELS = {
    "model.onnx": CLASSIFIER,
    "resnet50.onnx": CLASSIFIER,
    "stereo.onnx": "(float[2, 5] left, float[2, 5] right) => (float[2, 5] depth) { depth = Sub(left, right) }",
    "silero_vad.onnx": """(float[1, 576] input, float[2, batch, 128] state, int64 sr)
        => (float[1, 1] output, float[2, batch, 128] stateN) {
        output = ReduceMean(input)
        stateN = Add(state, output)
    }""",
    "yolov8n.onnx": """(float[1, 3, 64, 64] images) => (float[1, 7, 84] output0) {
        mean = ReduceMean <keepdims = 0> (images)
        output0 = Add(boxes, mean)
    }""",
}
CONSTANTS = {
    "filters": np.full((3, 3, 4, 4), np.eye(3)[..., None, None] / 16, np.float32),
    "identity": np.eye(3, dtype=np.float32),
    "boxes": np.full((1, 7, 84), np.reshape([32, 32, 20, 20, 0.3, -0.3, -0.3], (7, 1)), np.float32),
}

DETECTOR = [
    ncnn.input_layer("data", (3, 320, 320)),
    ncnn.layer("Convolution", "data", "conv22", {0: 8, 1: 1, 3: 32, 6: 8 * 3}),
    ncnn.layer("Convolution", "conv22", "conv23", {0: 8, 1: 1, 6: 8 * 8}),
    ncnn.layer("Yolov3DetectionOutput", "conv23", "rows", {0: 3, 1: 1, 4: (40.0, 40.0), 5: (0.0,), 6: (32.0,)}),
]
NCNN_MODELS = {
    "model.param": DETECTOR,
    "detector.param": DETECTOR,
    "yolo-fastest.param": DETECTOR,
    "speech.param": [ncnn.layer("Input", "", "in0"), ncnn.layer("ReLU", "in0", "out0")],
}


def write_all():
    """Into the current folder."""
    write_models()
    write_pictures()
    write_arrays()
    for name in ("labels.txt", "coco.txt"):
        Path(name).write_text("\n".join(CLASSES))
    Path("config.json").write_text(json.dumps({"id2label": dict(enumerate(CLASSES))}))
    Path("ggml-op-cases.csv").write_text(*blocks("docs/ggml.md", "text"))
    Path("truth.csv").write_text("".join(f"{name}.png,{index}\n" for index, name in enumerate(CLASSES)))


def write_models():
    for name, graph in ONNX_MODELS.items():
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 13]> stand_in {graph}')
        used = [onnx.numpy_helper.from_array(array, key) for key, array in CONSTANTS.items() if key in graph]
        model.graph.initializer.extend(used)
        onnx.save(model, name)
    for name, lines in NCNN_MODELS.items():
        Path(name).write_text(text := ncnn.param_text(lines))
        Path(name).with_suffix(".bin").write_bytes(ncnn.seeded_weights(text))
    gguf_models.Seeded(layers=1).write("model.gguf")
    relu = tflite.layer("RELU", [tflite.fed(normal(1, 224, 224, 3))])
    tflite.save(Path(), relu, signatures=[("serving_default", 0, ["picture"], ["features"])])


def write_pictures():
    for name in PICTURES:
        Image.new("RGB", (30, 20), "green").save(name)
    for index, colour in enumerate(CLASSES):
        Path("pictures", str(index)).mkdir(parents=True)
        Image.new("RGB", (30, 20), colour).save(f"pictures/{index}/{colour}.png")
    for folder in FOLDERS:
        shutil.copytree("pictures", folder)


def write_arrays():
    Path("samples").mkdir()
    shapes = {"input": (1, 3, 224, 224), "samples/first": (3, 224, 224), "a": (2, 5), "b": (2, 5)}
    for name, shape in shapes.items():
        np.save(name, normal(*shape))
