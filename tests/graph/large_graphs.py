"""Graphs of any size, in the forms that are hardest to plan, for Graph and as ONNX, TFLite and ncnn files."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import ncnn_models
import numpy as np
import onnx_models
import tflite_models

import arm_compute_py as acl
from arm_compute_py.runtime import functions

CHANNELS, SIDE = 4, 3


class Layer(NamedTuple):
    """Its result has its index in the list as a name, and the input is -1. A "scale" and a "mix" have constants."""

    kind: str
    inputs: tuple[int, ...]


def chain(count):
    return [Layer(("mix", "tanh")[index % 2], (index - 1,)) for index in range(count)]


def elementwise_chain(count):
    return [Layer("tanh", (index - 1,)) for index in range(count)]


def constants(count):
    return [Layer("scale", (index - 1,)) for index in range(count)]


def fan(count):
    """Every branch reads the first layer, and all are joined."""
    return [Layer("tanh", (-1,)), *[Layer("mix", (0,))] * count, Layer("join", tuple(range(1, count + 1)))]


def comb(count):
    """A chain whose every result is also joined to the others."""
    return [*chain(count), Layer("join", tuple(range(count)))]


def residuals(count):
    return [Layer("add", (index - 1, index - 2)) if index % 2 else Layer("mix", (index - 1,)) for index in range(count)]


def long_residuals(count):
    """As in a U-Net, half of the tensors are alive at once."""
    half = count // 2
    return [*chain(half), *(Layer("add", (half + index - 1, half - index - 2)) for index in range(half))]


FORMS = {form.__name__: form for form in (chain, elementwise_chain, constants, fan, comb, residuals, long_residuals)}


def _constant(kind, index):
    shape = (CHANNELS, CHANNELS, 1, 1) if kind == "mix" else (CHANNELS, 1, 1)
    return np.full(shape, (1 + index / 2**20) / shape[1], np.float32)


def graph(layers, folder):
    """Each format gives a call that loads the network."""
    kinds = {
        "add": functions.ArithmeticAddition(),
        "join": functions.ConcatenateLayer(axis=1),
        "mix": functions.ConvolutionLayer(layout="NCHW", weights_layout="OIHW"),
        "scale": functions.PixelWiseMultiplication(),
        "tanh": functions.ActivationLayer("tanh"),
    }

    def load(**options):
        built = acl.Graph()
        values = {-1: built.input(acl.TensorInfo((1, CHANNELS, SIDE, SIDE)))}
        for index, (kind, inputs) in enumerate(layers):
            weights = [_constant(kind, index)] if kind in ("mix", "scale") else []
            values[index] = built.add(kinds[kind], *map(values.get, inputs), *weights)
        return built.finalize(**options)

    return load


def onnx(layers, folder):
    kinds = {"add": "Add", "join": "Concat", "mix": "Conv", "scale": "Mul", "tanh": "Tanh"}
    nodes, arrays = [], {}
    for index, (kind, inputs) in enumerate(layers):
        names = " ".join(f"t{source}" for source in inputs)
        if kind in ("mix", "scale"):
            arrays[f"w{index}"] = _constant(kind, index)
            names += f" w{index}"
        nodes.append(onnx_models.node(kinds[kind], names, f"t{index}", **({"axis": 1} if kind == "join" else {})))
    model = onnx_models.make_model(nodes, {"t-1": (1, CHANNELS, SIDE, SIDE)}, arrays)
    return partial(acl.load, onnx_models.save(model, folder))


def tflite(layers, folder):
    kinds = {
        "add": ("ADD", tflite_models.options("Add")),
        "join": ("CONCATENATION", tflite_models.options("Concatenation", axis=3)),
        "mix": ("CONV_2D", tflite_models.options("Conv2D", strideH=1, strideW=1)),
        "scale": ("MUL", tflite_models.options("Mul")),
        "tanh": ("TANH", None),
    }
    tensors, written = {-1: tflite_models.fed(np.zeros((1, SIDE, SIDE, CHANNELS), np.float32))}, []
    for index, (kind, inputs) in enumerate(layers):
        operands = [tensors[source] for source in inputs]
        if kind in ("mix", "scale"):
            operands.append(np.moveaxis(_constant(kind, index), -3, -1))
        tensors[index] = tflite_models.Tensor()
        written.append(tflite_models.layer(kinds[kind][0], operands, kinds[kind][1], tensors[index]))
    return partial(acl.load, tflite_models.save(folder, tflite_models.Subgraph(written)))


def ncnn(layers, folder):
    """A blob has one reader, so a Split gives each its own."""
    kinds = {
        "add": ("BinaryOp", {}),
        "join": ("Concat", {}),
        "mix": ("Convolution", {0: CHANNELS, 1: 1, 6: CHANNELS**2}),
        "scale": ("Scale", {0: CHANNELS}),
        "tanh": ("TanH", {}),
    }
    readers = Counter(source for layer in layers for source in layer.inputs)
    blobs, lines, weights = {}, [ncnn_models.input_layer("t-1", (CHANNELS, SIDE, SIDE))], []
    for index, (kind, inputs) in enumerate(layers):
        blobs[index - 1] = [last := f"t{index - 1}"]
        if readers[index - 1] > 1:
            blobs[index - 1] = [f"{last}_{reader}" for reader in range(readers[index - 1])]
            lines.append(ncnn_models.layer("Split", last, " ".join(blobs[index - 1])))
        names = " ".join(blobs[source].pop() for source in inputs)
        lines.append(ncnn_models.layer(kinds[kind][0], names, f"t{index}", kinds[kind][1]))
        if kind in ("mix", "scale"):
            weights += [ncnn_models.FLOAT32_TAG * (kind == "mix"), _constant(kind, index).tobytes()]
    return partial(acl.load, ncnn_models.write_model(folder, ncnn_models.param_text(lines), b"".join(weights)))


FORMATS = {writer.__name__: writer for writer in (graph, onnx, tflite, ncnn)}
