"""A convolutional ONNX model as PyTorch calls on a CUDA device, with its normalizations folded and TF32 off."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from torch.nn import functional

torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.benchmark = True


def _folded(path: Path) -> onnx.GraphProto:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath).graph


def _function(node: onnx.NodeProto) -> Callable[..., torch.Tensor]:
    given: dict[str, Any] = {field.name: onnx.helper.get_attribute_value(field) for field in node.attribute}
    sliding = {"stride": given.get("strides", 1), "padding": given.get("pads", [0, 0])[:2]}
    functions = {
        "Add": torch.add,
        "Concat": lambda *parts: torch.cat(parts, given["axis"]),
        "Conv": partial(functional.conv2d, groups=given.get("group"), **sliding),
        "ConvTranspose": partial(functional.conv_transpose2d, groups=given.get("group"), **sliding),
        "Flatten": partial(torch.flatten, start_dim=1),
        "Gemm": functional.linear,
        "GlobalAveragePool": partial(functional.adaptive_avg_pool2d, output_size=1),
        "MaxPool": partial(
            functional.max_pool2d,
            kernel_size=given.get("kernel_shape"),
            ceil_mode=bool(given.get("ceil_mode")),
            **sliding,
        ),
        "Relu": torch.relu,
    }
    return functions[node.op_type]


class TorchModel:
    """Attributes that it does not know are ignored, so check its outputs."""

    def __init__(self, path: Path, dtype: torch.dtype, layout: torch.memory_format) -> None:
        graph = _folded(path)
        self._weights = {}
        for tensor in graph.initializer:
            weights = torch.tensor(onnx.numpy_helper.to_array(tensor), device="cuda", dtype=dtype)
            self._weights[tensor.name] = weights.contiguous(memory_format=layout) if weights.ndim == 4 else weights
        self._steps = [(_function(node), list(node.input), node.output[0]) for node in graph.node]
        self._input = graph.input[0].name
        self._outputs = [output.name for output in graph.output]

    @torch.inference_mode()
    def __call__(self, x: torch.Tensor) -> list[torch.Tensor]:
        tensors = self._weights | {self._input: x}
        for function, inputs, output in self._steps:
            tensors[output] = function(*[tensors[name] for name in inputs])
        return [tensors[name] for name in self._outputs]

    def captured(self, x: torch.Tensor) -> tuple[torch.cuda.CUDAGraph, list[torch.Tensor]]:
        """A CUDA graph of one run, and the tensors that each replay fills."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = self(x)
        return graph, outputs
