"""Each ncnn layer as Functions. The numbers are ncnn's own parameter keys."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.graph.importers.ncnn import adapters
from arm_compute_py.graph.importers.ncnn.builder import Builder
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.runtime.functions.arithmetic import BinaryFunction
from arm_compute_py.runtime.functions.spatial import Padding, Sides

Translation: TypeAlias = Callable[[Builder, NcnnLayer], None]

FLOAT_MAX = float(np.finfo(np.float32).max)
# ncnn's batch normalization divides by the root of this where it would divide by zero.
STAND_IN_VARIANCE = 1e-8
SAME_PADDING = {-233: "same", -234: "same_lower"}
SCALE_FROM_BLOB = -233
POOLING_FULL, POOLING_VALID, POOLING_SAME, POOLING_SAME_LOWER = range(4)
ELTWISE_SUM = 1
ELTWISE: dict[int, BinaryFunction] = {
    0: functions.PixelWiseMultiplication(),
    ELTWISE_SUM: functions.ArithmeticAddition(),
    2: functions.ElementwiseMax(),
}
BINARY: dict[int, BinaryFunction] = {
    0: functions.ArithmeticAddition(),
    1: functions.ArithmeticSubtraction(),
    2: functions.PixelWiseMultiplication(),
    3: functions.ArithmeticDivision(),
    4: functions.ElementwiseMax(),
    5: functions.ElementwiseMin(),
}
REVERSED_BINARY = {7: BINARY[1], 8: BINARY[3]}


def _unary(make: Callable[[NcnnLayer], Function]) -> Translation:
    return lambda builder, layer: builder.emit(layer, make(layer), *builder.inputs(layer, 1))


def _input(builder: Builder, layer: NcnnLayer) -> None:
    """A shape that is left open is taken to be a picture's."""
    channels, depth, height, width = (max(layer.integer(key), 0) for key in (2, 11, 1, 0))
    shape: list[int | str]
    if depth:
        shape = [channels or "channels", depth, height or "height", width or "width"]
    elif width and not channels:
        shape = [height, width] if height else [width]
    else:
        shape = [channels or "channels", height or "height", width or "width"]
    builder.add_input(layer, shape)


def _split(builder: Builder, layer: NcnnLayer) -> None:
    [x] = builder.inputs(layer, 1)
    for blob in layer.outputs:
        builder.define(layer, blob, x)


def _noop(builder: Builder, layer: NcnnLayer) -> None:
    if len(layer.outputs) > len(layer.inputs):
        raise Error(f"has {len(layer.outputs)} outputs for {len(layer.inputs)} inputs")
    for blob, value in zip(layer.outputs, builder.inputs(layer), strict=False):
        builder.define(layer, blob, value)


def _fused_activation(layer: NcnnLayer) -> ActivationLayer | None:
    kind, values = layer.integer(9), layer.reals(10)
    needed = {0: 0, 1: 0, 2: 1, 3: 2, 4: 0, 6: 2}
    require_choice("the activation (parameter 9)", kind, needed)
    if len(values) < needed[kind]:
        raise Error(f"activation {kind} needs {needed[kind]} values in parameter 10")
    first, second, *_ = *values, 0.0, 0.0
    return {
        1: ActivationLayer("relu"),
        2: ActivationLayer("leaky_relu", alpha=first),
        3: ActivationLayer("lu_bounded_relu", alpha=second, beta=first),
        4: ActivationLayer("logistic"),
        6: ActivationLayer("hard_swish", alpha=first, beta=second),
    }.get(kind)


def _sides(layer: NcnnLayer, left_key: int, right_key: int, top_key: int, bottom_key: int) -> tuple[Sides, Sides]:
    left = layer.integer(left_key)
    top = layer.integer(top_key, left)
    return (top, layer.integer(bottom_key, top)), (left, layer.integer(right_key, left))


def _filter_padding(layer: NcnnLayer) -> Padding:
    sides = _sides(layer, 4, 15, 14, 16)
    first, *others = {*sides[0], *sides[1]}
    return sides if others else SAME_PADDING.get(first, sides)


def _weights_and_bias(
    builder: Builder, layer: NcnnLayer, taps: tuple[int, ...], size_key: int, bias_key: int
) -> tuple[Array, Array | None]:
    channels, size = layer.count(0), layer.count(size_key)
    if size % (channels * math.prod(taps)):
        raise Error(f"{size} weights do not divide among {channels} outputs with {taps or 1} taps")
    weights = builder.weights.tagged(size).reshape(channels, -1, *taps)
    return weights, builder.weights.floats(channels) if layer.integer(bias_key) else None


def _filter_options(layer: NcnnLayer) -> dict[str, Any]:
    return {
        "layout": "NCHW",
        "weights_layout": "OIHW",
        "dilation": layer.pair(2, 12, 1),
        "stride": layer.pair(3, 13, 1),
        "padding": _filter_padding(layer),
        "groups": layer.count(7, 1) if layer.kind.endswith("DepthWise") else 1,
        "activation": _fused_activation(layer),
    }


def _convolution(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(8, "int8")
    layer.refuse(18, "padding with a value")
    layer.refuse(19, "taking weights from a blob")
    layer.ignore(7, 17)  # groups, which only the depthwise layer reads, and a hint for ncnn's choice of algorithm
    [x], function = builder.inputs(layer, 1), adapters.Convolution(**_filter_options(layer))
    weights, bias = _weights_and_bias(builder, layer, layer.pair(1, 11), 6, 5)
    builder.settle_channels(x, function.groups * weights.shape[1])
    builder.emit(layer, function, x, weights, bias)


def _deconvolution(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(20, "a fixed output width")
    layer.refuse(21, "a fixed output height")
    layer.refuse(28, "taking weights from a blob")
    [x], options, right = builder.inputs(layer, 1), _filter_options(layer), layer.integer(18)
    if isinstance(options["padding"], str):
        options["padding"] = 0  # ncnn honours it only together with a fixed output size
    function = functions.DeconvolutionLayer(**options, output_padding=(layer.integer(19, right), right))
    builder.emit(layer, function, x, *_weights_and_bias(builder, layer, layer.pair(1, 11), 6, 5))


def _inner_product(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(8, "int8")
    [x], function = builder.inputs(layer, 1), adapters.InnerProduct(activation=_fused_activation(layer))
    builder.emit(layer, function, x, *_weights_and_bias(builder, layer, (), 2, 1))


def _pooling(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(7, "adaptive pooling")
    layer.ignore(8, 18)  # its output size
    require_choice("the type (parameter 0)", layer.integer(0), (0, 1))
    [x], kind = builder.inputs(layer, 1), ("max", "average")[layer.integer(0)]
    if layer.integer(4):
        layer.ignore(1, 2, 3, 5, 6, 11, 12, 13, 14, 15)  # global pooling has no window
        builder.emit(
            layer, functions.FlattenLayer(), builder.step(layer, functions.PoolingLayer(kind, layout="NCHW"), x)
        )
    else:
        builder.emit(layer, _sliding_pool(layer, kind), x)


def _sliding_pool(layer: NcnnLayer, kind: str) -> Function:
    mode, sides, count_padding = layer.integer(5), _sides(layer, 3, 14, 13, 15), bool(layer.integer(6))
    require_choice("the padding mode (parameter 5)", mode, range(4))
    pooling = partial(functions.PoolingLayer, kind, layout="NCHW", size=layer.pair(1, 11), stride=layer.pair(2, 12, 1))
    if mode == POOLING_FULL:
        return adapters.FullPooling(pooling=pooling(padding=sides, count_padding=count_padding))
    if mode == POOLING_VALID:
        return pooling(padding=sides, count_padding=count_padding)
    # ncnn's means leave out only the padding that is written down, even where the mode overrides it.
    if kind == "average" and not count_padding and sides != ((0, 0), (0, 0)):
        raise Error("a mean with both explicit padding (parameter 3) and SAME padding (parameter 5) is not supported")
    return pooling(padding="same" if mode == POOLING_SAME else "same_lower", count_padding=True)


def _batch_norm(builder: Builder, layer: NcnnLayer) -> None:
    gamma, mean, variance, beta = (builder.weights.floats(layer.count(0)) for _ in range(4))
    epsilon = layer.real(1)
    if epsilon == 0:
        variance[variance == 0] = STAND_IN_VARIANCE
    function = functions.BatchNormalizationLayer(layout="NCHW", epsilon=epsilon)
    builder.emit(layer, function, *builder.inputs(layer, 1), mean, variance, beta, gamma)


def _scale(builder: Builder, layer: NcnnLayer) -> None:
    if layer.integer(0) == SCALE_FROM_BLOB:
        raise Error("taking the scale from a blob (parameter 0) is not supported")
    vectors = [builder.weights.floats(layer.count(0)) for _ in range(2 if layer.integer(1) else 1)]
    builder.emit(layer, functions.ScaleLayer(layout="NCHW"), *builder.inputs(layer, 1), *vectors)


def _eltwise(builder: Builder, layer: NcnnLayer) -> None:
    operation, factors, terms = layer.integer(0), layer.reals(1), builder.inputs(layer)
    require_choice("the operation (parameter 0)", operation, ELTWISE)
    if operation == ELTWISE_SUM and factors:
        if len(factors) != len(terms):
            raise Error(f"has {len(factors)} coefficients for {len(terms)} inputs")
        terms = [builder.step(layer, _scaling(factor), term) for factor, term in zip(factors, terms, strict=True)]
    combine = partial(builder.step, layer, adapters.Eltwise(ELTWISE[operation]))
    builder.define(layer, layer.output, reduce(combine, terms))


def _binary(builder: Builder, layer: NcnnLayer) -> None:
    operation, with_scalar, scalar = layer.integer(0), layer.integer(1), layer.real(2)
    operations = BINARY | REVERSED_BINARY
    require_choice("the operation (parameter 0)", operation, operations)
    a, b = [*builder.inputs(layer, 1), builder.graph.constant([[scalar]])] if with_scalar else builder.inputs(layer, 2)
    builder.emit(layer, adapters.BinaryOp(operations[operation]), *((b, a) if operation in REVERSED_BINARY else (a, b)))


def _concat(builder: Builder, layer: NcnnLayer) -> None:
    builder.emit(layer, adapters.Unbatched(functions.ConcatenateLayer(axis=layer.integer(0))), *builder.inputs(layer))


def _softmax(layer: NcnnLayer) -> Function:
    axis, axis_is_fixed = layer.integer(0), layer.integer(1)
    if axis and not axis_is_fixed:
        raise Error("is for an ncnn that got this axis wrong, and ncnn refuses it too: convert the model again")
    return adapters.Unbatched(functions.SoftmaxLayer(axis=axis))


def _relu(layer: NcnnLayer) -> Function:
    return ActivationLayer("leaky_relu", alpha=slope) if (slope := layer.real(0)) else ActivationLayer("relu")


def _clip(layer: NcnnLayer) -> Function:
    return ActivationLayer("lu_bounded_relu", alpha=layer.real(1, FLOAT_MAX), beta=layer.real(0, -FLOAT_MAX))


def _hard(kind: str, layer: NcnnLayer) -> Function:
    return ActivationLayer(kind, alpha=layer.real(0, 0.2), beta=layer.real(1, 0.5))


def _scaling(factor: float) -> Function:
    return functions.Copy() if factor == 1 else ActivationLayer("linear", alpha=factor)


def _yolo_detection_output(builder: Builder, layer: NcnnLayer) -> None:
    boxes, sizes = layer.count(1, 5), layer.reals(4)
    if len(sizes) < 2 * boxes:
        raise Error(f"has {len(sizes)} anchor sizes (parameter 4), expected {2 * boxes}")
    function = functions.YoloDetectionOutput(
        layout="NCHW",
        anchors=tuple(zip(sizes[0 : 2 * boxes : 2], sizes[1 : 2 * boxes : 2], strict=True)),
        class_count=layer.count(0, 20),
        confidence_threshold=layer.real(2, 0.01),
        nms_threshold=layer.real(3, 0.45),
    )
    builder.graph.add(function, *builder.inputs(layer), name=layer.name, outputs=[layer.output])


LAYERS: dict[str, Translation] = {
    "BatchNorm": _batch_norm,
    "BinaryOp": _binary,
    "Clip": _unary(_clip),
    "Concat": _concat,
    "Convolution": _convolution,
    "ConvolutionDepthWise": _convolution,
    "Deconvolution": _deconvolution,
    "DeconvolutionDepthWise": _deconvolution,
    "Dropout": _unary(lambda layer: _scaling(layer.real(0, 1))),
    "Eltwise": _eltwise,
    "Flatten": _unary(lambda layer: functions.FlattenLayer()),
    "HardSigmoid": _unary(partial(_hard, "hard_sigmoid")),
    "HardSwish": _unary(partial(_hard, "hard_swish")),
    "InnerProduct": _inner_product,
    "Input": _input,
    "Noop": _noop,
    "Pooling": _pooling,
    "ReLU": _unary(_relu),
    "Scale": _scale,
    "Sigmoid": _unary(lambda layer: ActivationLayer("logistic")),
    "Softmax": _unary(_softmax),
    "Split": _split,
    "Swish": _unary(lambda layer: ActivationLayer("swish")),
    "TanH": _unary(lambda layer: ActivationLayer("tanh")),
    "YoloDetectionOutput": _yolo_detection_output,
}
