"""Each ONNX operator as Functions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.onnx import adapters
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.runtime.functions.checks import checked_integers

Translation: TypeAlias = Callable[[OnnxNode], None]

CONSTANT_TYPES = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}
AUTO_PAD = {"NOTSET": None, "VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def _as(function: Function) -> Translation:
    return lambda node: node.emit(function)


def _activation(kind: str, **defaults: float) -> Translation:
    return lambda node: node.emit(
        ActivationLayer(kind, **{name: node.get(name, value) for name, value in defaults.items()})
    )


def _folded_over_inputs(function: Function) -> Translation:
    def translate(node: OnnxNode) -> None:
        total, *rest = node.inputs or [None]
        for operand in rest[:-1]:
            total = node.step(function, total, operand)
        node.emit(function if rest else functions.Copy(), total, *rest[-1:])

    return translate


def _sliding(node: OnnxNode) -> dict[str, Any]:
    """The attributes that convolutions and pools share."""
    if len(node.get("kernel_shape", (0, 0))) != 2:
        raise Error(f"kernel_shape is {node.get('kernel_shape')}, and only two dimensions are supported")
    auto_pad = node.get("auto_pad", "NOTSET") or "NOTSET"
    require_choice("auto_pad", auto_pad, AUTO_PAD)
    top, left, bottom, right = checked_integers("pads", node.get("pads", (0, 0, 0, 0)), 4)
    return {
        "layout": "NCHW",
        "stride": node.get("strides", (1, 1)),
        "dilation": node.get("dilations", (1, 1)),
        "padding": AUTO_PAD[auto_pad] or ((top, bottom), (left, right)),
    }


def _conv(node: OnnxNode) -> None:
    node.emit(functions.ConvolutionLayer(**_sliding(node), groups=node.get("group", 1), weights_layout="OIHW"))


def _conv_transpose(node: OnnxNode) -> None:
    options = {"groups": node.get("group", 1), "output_padding": node.get("output_padding", (0, 0))}
    node.emit(functions.DeconvolutionLayer(**_sliding(node), **options, weights_layout="IOHW"))


def _pool(kind: str, node: OnnxNode) -> None:
    if len(node.outputs) > 1:
        raise Error("the output of indices is not supported")
    node.ignore("storage_order")  # of the indices
    options: dict[str, Any] = {
        "ceil_mode": bool(node.get("ceil_mode", 0)),
        "count_padding": bool(node.get("count_include_pad", 0)),
    }
    node.emit(functions.PoolingLayer(kind, size=node.get("kernel_shape"), **_sliding(node), **options))


def _batch_normalization(node: OnnxNode) -> None:
    if node.get("training_mode", 0) or not node.get("spatial", 1):
        raise Error("only inference, with statistics for each channel, is supported")
    node.ignore("momentum")
    x, gamma, beta, mean, variance = map(node.input, range(5))
    function = functions.BatchNormalizationLayer(layout="NCHW", epsilon=node.get("epsilon", 1e-5))
    node.emit(function, x, mean, variance, beta, gamma)


def _gemm(node: OnnxNode) -> None:
    transposes = {"transpose_a": bool(node.get("transA", 0)), "transpose_b": bool(node.get("transB", 0))}
    node.emit(adapters.Gemm(**transposes, alpha=node.get("alpha", 1.0), beta=node.get("beta", 1.0)))


def _quantization(node: OnnxNode) -> QuantizationInfo:
    scale, zero_point = node.constant_input(1), node.constant_input(2)
    if scale is None:
        raise Error("the scale is missing")
    zero_points = 0 if zero_point is None else zero_point.ravel().tolist()
    return QuantizationInfo(scale.ravel().tolist(), zero_points, axis=node.get("axis", 1))


def _quantize(node: OnnxNode) -> None:
    zero_point = node.constant_input(2)
    dtype = "uint8" if zero_point is None else zero_point.dtype.name
    node.emit(functions.QuantizationLayer(output_quantization=_quantization(node), output_dtype=dtype), node.input(0))


def _softmax(kind: type[functions.SoftmaxLayer], node: OnnxNode) -> None:
    if node.opset >= 13:
        node.emit(kind(axis=node.get("axis", -1)))
    else:
        node.emit(adapters.FlattenedSoftmax(softmax=kind, axis=node.get("axis", 1)))


def _scalar_input(node: OnnxNode, index: int, default: float) -> float:
    array = node.constant_input(index)
    if array is not None and array.size != 1:
        raise Error(f"input {index} has shape {array.shape}, expected a scalar")
    return default if array is None else float(array.item())


def _clip(node: OnnxNode) -> None:
    low, high = _scalar_input(node, 1, node.get("min", -math.inf)), _scalar_input(node, 2, node.get("max", math.inf))
    node.emit(ActivationLayer("lu_bounded_relu", alpha=high, beta=low), node.input(0))


def _gelu(node: OnnxNode) -> None:
    require_choice("approximate", node.get("approximate", "none"), ["none"])
    node.emit(ActivationLayer("gelu"))


def _pad(node: OnnxNode) -> None:
    require_choice("mode", node.get("mode", "constant"), ["constant"])
    if node.input(3):
        raise Error("the input axes is not supported")
    given = node.constant_input(1)
    pads = checked_integers("pads", node.get("pads") if given is None else tuple(given.ravel().tolist()))
    if len(pads) % 2:
        raise Error(f"pads is {pads}, expected two for each axis")
    sides = tuple(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True))
    node.emit(functions.PadLayer(sides, value=_scalar_input(node, 2, node.get("value", 0.0))), node.input(0))


def _dropout(node: OnnxNode) -> None:
    if _scalar_input(node, 2, 0):
        raise Error("only inference is supported")
    node.ignore("ratio", "seed")
    del node.outputs[1:]  # a later read of the mask is then refused by name
    node.emit(functions.Copy(), node.input(0))


def _identity(node: OnnxNode) -> None:
    """Exporters share equal initializers through it, and operators that need a constant must still see one."""
    if (source := node.input(0)) and source.constant:
        node.emit_constant(source.constant)
    else:
        node.emit(functions.Copy())


def _constant(node: OnnxNode) -> None:
    if len(node.attributes) != 1:
        raise Error(f"has {len(node.attributes)} attributes, expected 1")
    [attribute] = node.attributes
    require_choice("its attribute", attribute, ["value", *CONSTANT_TYPES])
    value = node.get(attribute)
    if isinstance(value, View):
        node.emit_constant(value)
    elif attribute in CONSTANT_TYPES and np.asarray(value).dtype.kind in "if":
        node.emit_constant(np.array(value, CONSTANT_TYPES[attribute]))
    else:
        raise Error(f"attribute {attribute} is {value!r}, expected numbers")


OPERATORS: dict[str, Translation] = {
    "Abs": _activation("abs"),
    "Add": _as(functions.ArithmeticAddition()),
    "AveragePool": partial(_pool, "average"),
    "BatchNormalization": _batch_normalization,
    "Clip": _clip,
    "Concat": lambda node: node.emit(functions.ConcatenateLayer(axis=node.get("axis"))),
    "Constant": _constant,
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "DequantizeLinear": lambda node: node.emit(
        functions.DequantizationLayer(quantization=_quantization(node)), node.input(0)
    ),
    "Div": _as(functions.ArithmeticDivision()),
    "Dropout": _dropout,
    "Elu": _activation("elu", alpha=1.0),
    "Flatten": lambda node: node.emit(functions.FlattenLayer(axis=node.get("axis", 1))),
    "Gelu": _gelu,
    "Gemm": _gemm,
    "GlobalAveragePool": _as(adapters.GlobalPool(kind="average")),
    "GlobalMaxPool": _as(adapters.GlobalPool(kind="max")),
    "HardSigmoid": _activation("hard_sigmoid", alpha=0.2, beta=0.5),
    "HardSwish": _activation("hard_swish"),
    "Identity": _identity,
    "LeakyRelu": _activation("leaky_relu", alpha=0.01),
    "LogSoftmax": partial(_softmax, functions.LogSoftmaxLayer),
    "MatMul": _as(functions.MatMul()),
    "Max": _folded_over_inputs(functions.ElementwiseMax()),
    "MaxPool": partial(_pool, "max"),
    "Min": _folded_over_inputs(functions.ElementwiseMin()),
    "Mul": _as(functions.PixelWiseMultiplication()),
    "PRelu": _as(functions.PReluLayer()),
    "Pad": _pad,
    "QuantizeLinear": _quantize,
    "Relu": _activation("relu"),
    "Reshape": lambda node: node.emit(adapters.Reshape(allow_zero=bool(node.get("allowzero", 0)))),
    "Sigmoid": _activation("logistic"),
    "Softmax": partial(_softmax, functions.SoftmaxLayer),
    "Softplus": _activation("soft_relu"),
    "Sqrt": _activation("sqrt"),
    "Sub": _as(functions.ArithmeticSubtraction()),
    "Sum": _folded_over_inputs(functions.ArithmeticAddition()),
    "Tanh": _activation("tanh"),
    "Transpose": lambda node: node.emit(functions.Permute(node.get("perm", None))),
}
