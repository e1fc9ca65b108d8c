"""What is computed in integers, or in single float32 steps, and so has the same bits on every back end."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families import convolution, matrix, pooling, tile_edges, volumes
from arm_compute_py.validation.families.activation import activate
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.families.spatial import both, relabelled, sweep
from arm_compute_py.validation.narrow import (
    Format,
    expected_in_any_types,
    integer_rule,
    product_scales,
    real_outputs,
    result_format,
    rounded,
)
from arm_compute_py.validation.registry import CaseGenerator, expected_outputs
from arm_compute_py.validation.rounding import centred, described, from_steps, quantize
from arm_compute_py.validation.values import integers

BYTES = ("uint8", "int8")
CLAMPS = ("identity", "relu", "relu6", "bounded_relu", "lu_bounded_relu")
FILTERS = (functions.ConvolutionLayer, functions.DepthwiseConvolutionLayer, functions.DeconvolutionLayer)
PRODUCTS = (*FILTERS, functions.Conv3D, functions.FullyConnectedLayer, functions.MatMul)
SINGLE_STEPS = (
    functions.ArithmeticAddition,
    functions.ArithmeticSubtraction,
    functions.PixelWiseMultiplication,
    functions.ElementwiseMax,
    functions.ElementwiseMin,
    functions.PReluLayer,
)
# Of bytes that cover their type.
BYTE_DEVIATION = 74


def _only_clamps(activation: Activation) -> bool:
    return activation is None or getattr(activation, "kind", activation) in CLAMPS


def _is_bytes(x: object) -> bool:
    return isinstance(x, Tensor) and x.dtype.itemsize == 1


def _in_floats(function: Any, **changes: Any) -> Any:
    return replace(function, output_quantization=None, output_dtype=None, **changes)


def requantized(sums: Array, scales: Array, result: Format, activation: Activation = None) -> Expected | None:
    """The one rule. `scales` say what a sum's unit stands for."""
    if result.dtype == FLOAT32:
        return Expected(activate(activation, sums.astype(FLOAT32) * scales).astype(FLOAT32), terms=0)
    if result.dtype.itemsize > 1 or result.quantization is None or result.quantization.per_channel:
        return None
    steps = sums.astype(FLOAT32) * (scales / np.float32(result.quantization.scales[0]))
    bounds = quantize(activate(activation, np.array([-np.inf, np.inf])), result.dtype, result.quantization)
    return exact(from_steps(steps, result.dtype, result.quantization.zero_points[0]).clip(*bounds))


@integer_rule(*PRODUCTS)
def sums_of_products(layer: Any, x: Any, weights: Any, bias: Array | None = None) -> Expected | None:
    """Float64 holds the sums exactly, so the reference for floats gives them."""
    is_integer = _is_bytes(x) and _is_bytes(weights) and (bias is None or bias.dtype == INT32)
    if not (is_integer and _only_clamps(layer.activation)) or isinstance(layer, functions.GEMM):
        return None
    operands = [centred(x), centred(weights), *([] if bias is None else [bias.astype(float)])]
    [sums] = (one.values for one in expected_outputs(_in_floats(layer, activation=None), operands))
    scales = product_scales(x, weights)
    if scales.size > 1:
        axis = layer.layout.index("C") if hasattr(layer, "layout") else sums.ndim - 1
        scales = np.resize(scales, sums.shape[axis]).reshape(-1, *[1] * (sums.ndim - 1 - axis))
    return requantized(
        sums, scales.squeeze() if scales.size == 1 else scales, result_format(layer, [x]), layer.activation
    )


@integer_rule(functions.PoolingLayer)
def means_of_windows(layer: functions.PoolingLayer, x: Any) -> Expected | None:
    """A mean's multiplier is divided by its window's count."""
    result = result_format(layer, [x])
    if layer.kind != "average" or not (_is_bytes(x) and result.quantization):
        return None
    extents = [x.shape[layer.layout.index(letter)] for letter in "HW"]
    size = extents if layer.size is None else both(layer.size)
    sweeps = [sweep(layer, axis, extents[axis], size[axis], ceil_mode=layer.ceil_mode) for axis in (0, 1)]
    counts = np.outer(*map(pooling.counted_taps, [layer] * 2, sweeps, extents)).clip(1)
    counts = relabelled(counts[None, :, :, None], "NHWC", layer.layout)
    sums = np.rint(pooling.pool(layer, centred(x)).values * counts).astype(FLOAT32)
    multipliers = (
        np.float32(described(x).scales[0]) / np.float32(result.quantization.scales[0]) / counts.astype(FLOAT32)
    )
    return exact(from_steps(sums * multipliers, result.dtype, result.quantization.zero_points[0]))


@integer_rule(*SINGLE_STEPS)
def single_steps(layer: Any, a: Any, b: Any) -> Expected | None:
    """One float32 operation between dequantizing and quantizing."""
    result = result_format(layer, [a, b])
    if not (result.quantization and _only_clamps(layer.activation) and getattr(layer, "scale", 1) == 1):
        return None
    [real] = real_outputs(layer, [a, b])
    return rounded(exact(real.values), result)


@dataclass(frozen=True)
class QuantizedComposite(Composite):
    """Each step rounds its result. Fusing them must change no bit."""

    narrow_types = "own"


@reference(QuantizedComposite)
def quantized_composite(layer: QuantizedComposite, *inputs: Any) -> tuple[Array, ...]:
    tensors = list(inputs)
    for function, *numbers in layer.steps:
        operands = [tensors[number] for number in numbers]
        [expected] = expected_in_any_types(function, operands)
        tensors.append(Tensor(expected.values, quantization=result_format(function, operands).quantization))
    return tuple(tensors[number].numpy() for number in layer.results)


def draw_zero_point(draw: Draw, dtype: str) -> int:
    """Usually near the middle, and sometimes at an end."""
    return draw.one_of(0, 255, *(draw.integer(100, 155) for _ in range(4))) - 128 * (dtype == "int8")


def draw_bytes(draw: Draw, shape: Shape, dtype: str | None = None, *, constant: bool = False) -> Operand:
    dtype = dtype or draw.one_of(*BYTES)
    quantization = QuantizationInfo(draw.integer(10, 40) / 1000, draw_zero_point(draw, dtype))
    return Operand(shape, dtype, constant=constant, quantization=quantization)


def draw_weights(draw: Draw, like: Operand, axis: int | None, terms: int, *, symmetric: bool = False) -> Operand:
    """Their sums of that many terms are about as large as the input. They may have a scale for each index of `axis`."""
    dtype = draw.one_of("int8", *BYTES)
    count = like.shape[axis] if axis is not None and like.shape[axis] and draw.chance() else 1
    scales = [draw.integer(50, 150) / 100 / BYTE_DEVIATION / math.sqrt(max(terms, 1)) for _ in range(count)]
    middle = 128 * (dtype == "uint8")
    zero_points = [middle + draw.integer(-30, 30) for _ in range(count)]
    chosen = middle if symmetric else draw.one_of(middle, middle, middle, zero_points[0], zero_points)
    quantization = QuantizationInfo(scales, chosen, axis=axis or 0)  # type: ignore[arg-type]
    return Operand(like.shape, dtype, constant=like.constant, quantization=quantization)


def draw_requantized(draw: Draw, function: Function) -> Any:
    dtype = draw.one_of(*BYTES)
    quantization = QuantizationInfo(draw.integer(20, 60) / 1000, draw_zero_point(draw, dtype))
    return replace(function, output_dtype=dtype, output_quantization=quantization)


def _output_axis(layer: Any, weights: Shape) -> int | None:
    if isinstance(layer, functions.MatMul):
        return None if len(weights) == 1 else -2 if layer.transpose_b else -1
    return int(layer.weights_layout.index("O"))


def _of_bytes(draw: Draw, case: Case, *, plainly: bool = False) -> Case:
    """A case of `PRODUCTS` with the same shapes. `plainly` keeps to what every variant takes."""
    x, weights, *biases = filter(None, case.operands)
    axis = _output_axis(case.function, weights.shape)
    is_batched = isinstance(case.function, functions.MatMul)
    terms = x.shape[-1] if is_batched else math.prod(weights.shape) // max(weights.shape[axis or 0], 1)
    operands = [
        draw_bytes(draw, x.shape, constant=x.constant),
        draw_weights(draw, weights, axis, terms, symmetric=plainly),
    ]
    operands += [replace(bias, dtype="int32", values=integers(-5000, 5000)) for bias in biases]
    in_floats = replace(case.function, output_dtype="float32")
    function = in_floats if not plainly and draw.chance(0.15) else draw_requantized(draw, case.function)
    return Case(function, *operands, serves=case.serves, tile_edge=case.tile_edge)


def _some(draw: Draw, generator: CaseGenerator, every: int) -> Iterator[Case]:
    """Of another family's cases, each with fresh choices to follow."""
    originals = generator(Draw(f"{generator.__name__} of bytes", nightly=draw.nightly))
    chosen = list(itertools.islice(originals, 0, None, every))
    for index in draw.times(len(chosen), len(chosen)):
        yield chosen[index]


@cases
def products_of_bytes(draw: Draw) -> Iterator[Case]:
    families = (
        (convolution.any_filters, 3),
        (convolution.pointwise_filters, 2),
        (convolution.grouped_filters, 3),
        (convolution.depthwise_filters, 3),
        (convolution.transposed_filters, 3),
        (convolution.transposed_phases, 12),
        (convolution.large_filters, 3),
        (matrix.matrix_products, 3),
        (matrix.fully_connected_layers, 3),
        (volumes.volume_convolutions, 4),
    )
    for generator, every in families:
        for case in _some(draw, generator, every):
            if isinstance(case.function, PRODUCTS):
                yield _of_bytes(draw, case)


@cases
def tile_edges_of_bytes(draw: Draw) -> Iterator[Case]:
    for generator in (tile_edges.gemm_tile_edges, tile_edges.filter_tile_edges):
        for case in _some(draw, generator, 1):
            if case.tile_edge or draw.nightly:
                yield _of_bytes(draw, case, plainly=True)
    for depth in range(1, 70 if draw.nightly else 36):
        case = Case(functions.FullyConnectedLayer(), (3, depth), Operand((5, depth), constant=True), tile_edge=True)
        yield _of_bytes(draw, case, plainly=True)


@cases
def pools_of_bytes(draw: Draw) -> Iterator[Case]:
    for generator in (pooling.sliding_pools, pooling.global_pools):
        for case in _some(draw, generator, 2):
            function = draw_requantized(draw, case.function) if draw.chance() else case.function
            yield Case(function, *(draw_bytes(draw, x.shape) for x in case.operands if x), serves=case.serves)


@cases
def arithmetic_of_bytes(draw: Draw) -> Iterator[Case]:
    for kind in SINGLE_STEPS:
        for _ in draw.times(6, 300):
            shape, function = draw.shape(), kind(activation=draw.one_of(None, None, "relu", "relu6"))
            other = draw_bytes(draw, draw.broadcastable(shape), constant=draw.chance(0.2))
            yield Case(draw_requantized(draw, function), draw_bytes(draw, shape), other)


@cases
def chains_of_one_input(draw: Draw) -> Iterator[Case]:
    """Which may become a table. Rows end below, at and above its vectors."""
    for columns, dtype in itertools.product((7, 16, 33, 1031), BYTES):
        steps = (
            (draw_requantized(draw, functions.ArithmeticAddition(activation="relu6")), 0, 1),
            (draw_requantized(draw, functions.PixelWiseMultiplication()), 0, 2),
        )
        x, number = draw_bytes(draw, (2, columns), dtype), draw_bytes(draw, (), constant=True)
        yield Case(QuantizedComposite(steps), x, number, tile_edge=True)


@cases
def residual_blocks_of_bytes(draw: Draw) -> Iterator[Case]:
    """The addend is an input, a broadcast constant, or an intermediate that the sum may overwrite."""
    for _ in draw.times(40, 1000):
        channels, taps, layout = draw.extent(), draw.one_of(1, 1, 3), draw.one_of("NHWC", "NCHW")
        shape = tuple({"N": 1, "C": channels}.get(letter) or draw.integer(1, 7) for letter in layout)
        like = Operand((channels, taps, taps, channels), constant=True)
        weights = draw_weights(draw, like, 0, taps * taps * channels)

        def step(function: Function, *operands: int) -> tuple[Any, ...]:
            return (draw_requantized(draw, function), *operands)

        layer = functions.ConvolutionLayer(layout=layout, padding="same", activation=draw.one_of(None, "relu"))
        add = functions.ArithmeticAddition(activation=draw.one_of(None, "relu", "relu6"))
        steps = [
            step(layer, 0, 1),
            step(layer, draw.one_of(0, 3), 1),
            step(add, *draw.shuffled([4, draw.one_of(0, 2, 3, 3)])),
        ]
        steps += [step(functions.ConcatenateLayer(axis=layout.index("C")), 5, 0)] * draw.chance(0.3)
        addend = draw_bytes(draw, draw.broadcastable(shape), constant=draw.chance())
        yield Case(QuantizedComposite(tuple(steps)), draw_bytes(draw, shape), weights, addend)
