"""The runtimes that race.py can enter. Each takes a model's file, and gives a function from inputs to named outputs."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]
Run = Callable[[Arrays], Arrays]


@dataclass(frozen=True)
class Entry:
    model: Path
    threads: int
    shapes: dict[str, tuple[int, ...]]
    outputs: Sequence[str] = ()


Engine = Callable[[Entry], Run]


def arm_compute_py(entry: Entry) -> Run:
    import arm_compute_py as acl

    return acl.load(entry.model, threads=entry.threads, input_shapes=entry.shapes).run


def onnxruntime(entry: Entry) -> Run:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = entry.threads, 3
    session = ort.InferenceSession(entry.model, options, providers=["CPUExecutionProvider"])
    if any(_is_other_size(inlet.shape, entry.shapes[inlet.name]) for inlet in session.get_inputs()):
        session = ort.InferenceSession(_resized_onnx(entry), options, providers=["CPUExecutionProvider"])
    return lambda inputs: dict(zip(entry.outputs, session.run(entry.outputs, inputs), strict=True))


def _is_other_size(declared: Sequence[object], shape: Sequence[int]) -> bool:
    return any(isinstance(fixed, int) and fixed != extent for fixed, extent in zip(declared, shape, strict=True))


def _resized_onnx(entry: Entry) -> bytes:
    """As if it had been exported for these shapes."""
    import onnx

    model = onnx.load(entry.model)
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for inlet in model.graph.input:
        for axis, extent in zip(inlet.type.tensor_type.shape.dim, entry.shapes.get(inlet.name, ()), strict=False):
            axis.dim_value = extent
    return model.SerializeToString()


def openvino(entry: Entry) -> Run:
    sys.modules["openvino_telemetry"] = None  # which would report usage
    from openvino import Core

    core = Core()
    model = core.read_model(entry.model)
    model.reshape({name: list(shape) for name, shape in entry.shapes.items()})
    settings = {
        "INFERENCE_NUM_THREADS": entry.threads,
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run(inputs: Arrays) -> Arrays:
        results = request.infer(inputs, share_inputs=True)
        return {name: results[name] for name in entry.outputs}

    return run


def ncnn(entry: Entry) -> Run:
    from ncnn import Mat, Net

    net = Net()
    net.opt.num_threads = entry.threads
    for narrowing in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{narrowing}", False)
    net.load_param(str(entry.model))
    net.load_model(str(entry.model.with_suffix(".bin")))

    if missing := set(entry.outputs) - {blob.name for blob in net.blobs()}:
        raise SystemExit(f"ncnn finds no {', '.join(missing)} in {entry.model}")

    def run(inputs: Arrays) -> Arrays:
        with net.create_extractor() as extractor:
            for name, array in inputs.items():
                extractor.input(name, Mat(array).clone())
            found = {name: extractor.extract(name)[1] for name in entry.outputs}
            # NumPy crashes on the empty Mat of a detector that found nothing.
            return {name: np.empty(0) if mat.empty() else np.array(mat) for name, mat in found.items()}

    return run


def ai_edge_litert(entry: Entry) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(entry.model), num_threads=entry.threads)
    inlets = {details["name"]: details["index"] for details in interpreter.get_input_details()}
    outlets = {details["name"]: details["index"] for details in interpreter.get_output_details()}
    for name, index in inlets.items():
        interpreter.resize_tensor_input(index, entry.shapes[name])
    interpreter.allocate_tensors()

    def run(inputs: Arrays) -> Arrays:
        for name, array in inputs.items():
            interpreter.set_tensor(inlets[name], array)
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in outlets.items()}

    return run


OWN_RUNTIMES = {".onnx": onnxruntime, ".param": ncnn, ".tflite": ai_edge_litert}
AVX2_RUNTIMES = {".onnx": openvino, ".tflite": openvino}
