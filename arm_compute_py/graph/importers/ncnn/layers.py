"""Each ncnn layer as Functions. The numbers are ncnn's own parameter keys."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph.importers.ncnn import adapters
from arm_compute_py.graph.importers.ncnn.builder import Blob, Builder
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.runtime.functions.spatial import Padding

Translation: TypeAlias = Callable[[Builder, NcnnLayer], None]

SAME_PADDING = {-233: "same", -234: "same_lower"}
SCALE_FROM_BLOB = -233
POOLING_FULL, POOLING_VALID, POOLING_SAME, POOLING_SAME_LOWER = range(4)
ELTWISE_SUM = 1
ELTWISE: dict[int, Function] = {
    0: functions.PixelWiseMultiplication(),
    ELTWISE_SUM: functions.ArithmeticAddition(),
    2: functions.ElementwiseMax(),
}
BINARY: dict[int, Function] = {
    0: functions.ArithmeticAddition(),
    1: functions.ArithmeticSubtraction(),
    2: functions.PixelWiseMultiplication(),
    3: functions.ArithmeticDivision(),
    4: functions.ElementwiseMax(),
    5: functions.ElementwiseMin(),
}
REVERSED_BINARY = {7: BINARY[1], 8: BINARY[3]}


def _unary(make: Callable[[NcnnLayer], Function]) -> Translation:
    return lambda builder, layer: builder.finish(layer, builder.apply(layer, make(layer), *builder.inputs(layer, 1)))


def _input(builder: Builder, layer: NcnnLayer) -> None:
    if len(layer.outputs) != 1:
        raise Error(f"has {len(layer.outputs)} outputs, expected 1")
    channels, depth, height, width = (layer.integer(key) for key in (2, 11, 1, 0))
    shape: tuple[int | str, ...] = tuple(extent for extent in (channels, depth, height, width) if extent > 0)
    if width <= 0 or (channels > 0 >= height):
        shape = (
            channels if channels > 0 else "channels",
            height if height > 0 else "height",
            width if width > 0 else "width",
        )
    source = builder.graph.input(TensorInfo(shape), layer.outputs[0])
    builder.blobs[source.name] = builder.apply(layer, adapters.AddBatchAxis(), Blob(source, len(shape)))


def _pass_through(builder: Builder, layer: NcnnLayer) -> None:
    builder.finish(layer, *builder.inputs(layer, 1))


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


def _padding(layer: NcnnLayer, left_key: int, right_key: int, top_key: int, bottom_key: int) -> Padding:
    left = layer.integer(left_key)
    top = layer.integer(top_key, left)
    return SAME_PADDING.get(left) or ((top, layer.integer(bottom_key, top)), (left, layer.integer(right_key, left)))


def _weights_and_bias(
    builder: Builder, layer: NcnnLayer, taps: tuple[int, ...], size_key: int, bias_key: int
) -> list[Array | None]:
    channels, size = layer.count(0), layer.count(size_key)
    if size % (channels * math.prod(taps)):
        raise Error(f"{size} weights do not divide among {channels} outputs with {taps or 1} taps")
    weights = builder.weights.tagged(size).reshape(channels, -1, *taps)
    return [weights, builder.weights.floats(channels) if layer.integer(bias_key) else None]


def _filter_options(layer: NcnnLayer) -> dict[str, Any]:
    return {
        "layout": "NCHW",
        "weights_layout": "OIHW",
        "dilation": layer.pair(2, 12, 1),
        "stride": layer.pair(3, 13, 1),
        "padding": _padding(layer, 4, 15, 14, 16),
        "groups": layer.count(7, 1),
        "activation": _fused_activation(layer),
    }


def _convolution(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(8, "int8")
    layer.refuse(18, "padding with a value")
    layer.refuse(19, "taking weights from a blob")
    [x], options = builder.inputs(layer, 1), _filter_options(layer)
    taps: tuple[int, ...] = layer.pair(1, 11)
    function: Function = functions.ConvolutionLayer(**options)
    if x.rank == 1 and taps == (1, 1) and options["groups"] == 1:
        function, taps = adapters.InnerProduct(activation=options["activation"]), ()
    builder.finish(layer, builder.apply(layer, function, x, *_weights_and_bias(builder, layer, taps, 6, 5)))


def _deconvolution(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(20, "a fixed output size")
    layer.refuse(28, "taking weights from a blob")
    [x], options, right = builder.inputs(layer, 1), _filter_options(layer), layer.integer(18)
    if isinstance(options["padding"], str):
        options["padding"] = 0  # ncnn honours it only together with a fixed output size
    function = functions.DeconvolutionLayer(**options, output_padding=(layer.integer(19, right), right))
    builder.finish(
        layer, builder.apply(layer, function, x, *_weights_and_bias(builder, layer, layer.pair(1, 11), 6, 5))
    )


def _inner_product(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(8, "int8")
    [x], function = builder.inputs(layer, 1), adapters.InnerProduct(activation=_fused_activation(layer))
    operands = _weights_and_bias(builder, layer, (), 2, 1)
    builder.finish(layer, builder.apply(layer, function, x, *operands, rank=2 if x.rank == 2 else 1))


def _pooling(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(7, "adaptive pooling")
    require_choice("the type (parameter 0)", layer.integer(0), (0, 1))
    [x], kind, mode = builder.inputs(layer, 1), ("max", "average")[layer.integer(0)], layer.integer(5)
    if layer.integer(4):
        pooled = builder.apply(layer, functions.PoolingLayer(kind, layout="NCHW"), x)
        builder.finish(layer, builder.apply(layer, functions.FlattenLayer(), pooled, rank=1))
        return
    require_choice("the padding mode (parameter 5)", mode, range(4))
    same = {POOLING_SAME: "same", POOLING_SAME_LOWER: "same_lower"}.get(mode)
    pooling = functions.PoolingLayer(
        kind,
        layout="NCHW",
        size=layer.pair(1, 11),
        stride=layer.pair(2, 12, 1),
        padding=same or _padding(layer, 3, 14, 13, 15),
        count_padding=bool(layer.integer(6) or same),  # ncnn's means leave out only the padding that is written down
    )
    builder.finish(
        layer, builder.apply(layer, adapters.FullPooling(pooling=pooling) if mode == POOLING_FULL else pooling, x)
    )


def _batch_norm(builder: Builder, layer: NcnnLayer) -> None:
    gamma, mean, variance, beta = (builder.weights.floats(layer.count(0)) for _ in range(4))
    function = functions.BatchNormalizationLayer(layout="NCHW", epsilon=layer.real(1))
    builder.finish(layer, builder.apply(layer, function, *builder.inputs(layer, 1), mean, variance, beta, gamma))


def _scale(builder: Builder, layer: NcnnLayer) -> None:
    if layer.integer(0) == SCALE_FROM_BLOB:
        raise Error("taking the scale from a blob is not supported")
    vectors = [builder.weights.floats(layer.count(0)) for _ in range(2 if layer.integer(1) else 1)]
    builder.finish(
        layer, builder.apply(layer, functions.ScaleLayer(layout="NCHW"), *builder.inputs(layer, 1), *vectors)
    )


def _eltwise(builder: Builder, layer: NcnnLayer) -> None:
    operation, terms = layer.integer(0), builder.inputs(layer)
    require_choice("the operation (parameter 0)", operation, ELTWISE)
    if operation == ELTWISE_SUM and (factors := layer.reals(1)):
        if len(factors) != len(terms):
            raise Error(f"has {len(factors)} coefficients for {len(terms)} inputs")
        scalings = [ActivationLayer("linear", alpha=factor) for factor in factors]
        terms = [builder.apply(layer, scaling, term) for scaling, term in zip(scalings, terms, strict=True)]
    builder.finish(layer, reduce(partial(builder.apply, layer, ELTWISE[operation]), terms))


def _binary(builder: Builder, layer: NcnnLayer) -> None:
    operation, with_scalar = layer.integer(0), layer.integer(1)
    require_choice("the operation (parameter 0)", operation, BINARY | REVERSED_BINARY)
    a, *others = builder.inputs(layer, 1 if with_scalar else 2)
    b = others[0] if others else Blob(builder.graph.constant(layer.real(2)), a.rank)
    if a.rank != b.rank:
        raise Error(f"inputs of {a.rank} and {b.rank} axes are not supported, expected as many in each")
    first, second = (b, a) if operation in REVERSED_BINARY else (a, b)
    builder.finish(layer, builder.apply(layer, (BINARY | REVERSED_BINARY)[operation], first, second))


def _axis(layer: NcnnLayer) -> int:
    """Past the batch axis."""
    axis = layer.integer(0)
    return axis + 1 if axis >= 0 else axis


def _concat(builder: Builder, layer: NcnnLayer) -> None:
    builder.finish(layer, builder.apply(layer, functions.ConcatenateLayer(axis=_axis(layer)), *builder.inputs(layer)))


def _flatten(builder: Builder, layer: NcnnLayer) -> None:
    builder.finish(layer, builder.apply(layer, functions.FlattenLayer(), *builder.inputs(layer, 1), rank=1))


def _softmax(layer: NcnnLayer) -> Function:
    if layer.integer(0) and not layer.integer(1):
        raise Error(
            "was written for an ncnn that got this axis wrong, and ncnn refuses it too: convert the model again"
        )
    return functions.SoftmaxLayer(axis=_axis(layer))


def _relu(layer: NcnnLayer) -> Function:
    return ActivationLayer("leaky_relu", alpha=slope) if (slope := layer.real(0)) else ActivationLayer("relu")


def _dropout(layer: NcnnLayer) -> Function:
    return functions.Copy() if (scale := layer.real(0, 1)) == 1 else ActivationLayer("linear", alpha=scale)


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
    heads: list[Value] = [blob.value for blob in builder.inputs(layer)]
    builder.graph.add(function, *heads, name=layer.name, outputs=layer.outputs)


FLOAT_MAX = float(np.finfo(np.float32).max)

LAYERS: dict[str, Translation] = {
    "BatchNorm": _batch_norm,
    "BinaryOp": _binary,
    "Clip": _unary(
        lambda layer: ActivationLayer("lu_bounded_relu", alpha=layer.real(1, FLOAT_MAX), beta=layer.real(0, -FLOAT_MAX))
    ),
    "Concat": _concat,
    "Convolution": _convolution,
    "ConvolutionDepthWise": _convolution,
    "Deconvolution": _deconvolution,
    "DeconvolutionDepthWise": _deconvolution,
    "Dropout": _unary(_dropout),
    "Eltwise": _eltwise,
    "Flatten": _flatten,
    "HardSigmoid": _unary(
        lambda layer: ActivationLayer("hard_sigmoid", alpha=layer.real(0, 0.2), beta=layer.real(1, 0.5))
    ),
    "HardSwish": _unary(lambda layer: ActivationLayer("hard_swish", alpha=layer.real(0, 0.2), beta=layer.real(1, 0.5))),
    "InnerProduct": _inner_product,
    "Input": _input,
    "Noop": _pass_through,
    "Pooling": _pooling,
    "ReLU": _unary(_relu),
    "Scale": _scale,
    "Sigmoid": _unary(lambda layer: ActivationLayer("logistic")),
    "Softmax": _unary(_softmax),
    "Split": _pass_through,
    "Swish": _unary(lambda layer: ActivationLayer("swish")),
    "TanH": _unary(lambda layer: ActivationLayer("tanh")),
    "YoloDetectionOutput": _yolo_detection_output,
}
