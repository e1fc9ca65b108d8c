"""Conversions to and from narrow types, GEMMLowp, and the quantized LSTMs."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from fractions import Fraction
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array, data_type
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, require_clear
from arm_compute_py.validation.families.integers import (
    BYTES,
    draw_bytes,
    draw_requantized,
    draw_weights,
    draw_zero_point,
    requantized,
)
from arm_compute_py.validation.families.recurrent import memory_step
from arm_compute_py.validation.narrow import Format, product_scales, result_format, rounded
from arm_compute_py.validation.rounding import centred, dequantize, described, quantize
from arm_compute_py.validation.values import given, integers, normal, uniform, whole_range, with_specials


@reference(functions.QuantizationLayer)
def quantization(layer: functions.QuantizationLayer, x: Array) -> Expected:
    return rounded(exact(x), result_format(layer, [x.astype(FLOAT32)])) if layer.output_quantization else exact(x)


@reference(functions.DequantizationLayer)
def dequantization(layer: functions.DequantizationLayer, x: Any) -> Expected:
    real = dequantize(Tensor(np.asarray(x), quantization=layer.quantization or described(x)))
    return exact(real.astype(data_type(layer.output_dtype or FLOAT32)))


@reference(functions.GEMMLowpMatrixMultiplyCore)
def lowp_product(layer: Any, a: Any, b: Any, bias: Array | None = None) -> Expected | None:
    a, b = (one if isinstance(one, Tensor) else Tensor(one, quantization=QuantizationInfo(1.0)) for one in (a, b))
    sums = centred(a) @ centred(b) + (0 if bias is None else bias)
    if layer.output_quantization or layer.output_dtype:
        return requantized(sums, product_scales(a, b), result_format(layer, [a]))
    return exact(sums.astype(np.int32))


def _wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def _nearest_away(number: Fraction) -> int:
    return math.floor(abs(number) + Fraction(1, 2)) * (-1 if number < 0 else 1)


def _output_stage(kind: str, total: int, multiplier: float, shift: int, offset: int) -> int:
    if kind == "float":
        return _nearest_away(Fraction(float(np.float32(total) * np.float32(multiplier) + np.float32(offset))))
    if kind == "integer":
        return _wrapped((total + offset) * int(multiplier)) >> shift
    if isinstance(multiplier, float):
        fraction, exponent = math.frexp(np.float32(multiplier))
        multiplier, shift = _nearest_away(Fraction(fraction) * 2**31), -exponent
    high = min((_wrapped(total << max(-shift, 0)) * multiplier + 2**30) >> 31, 2**31 - 1)
    return _nearest_away(Fraction(high, 2 ** max(shift, 0))) + offset


@reference(functions.GEMMLowpOutputStage)
def output_stage(layer: Any, x: Any, bias: Array | None = None) -> Array:
    multiplier, offset = layer.multiplier, layer.offset
    if multiplier is None:
        multiplier = (
            np.array(described(x).scales, np.float32) / np.float32(layer.output_quantization.scales[0])
        ).tolist()
        offset = layer.output_quantization.zero_points[0]
    totals = np.asarray(x) + (0 if bias is None else bias)
    parameters = [np.array(one, object) for one in (totals.tolist(), multiplier, layer.shift)]
    results = np.frompyfunc(_output_stage, 5, 1)(layer.kind, *parameters, offset)
    limits = np.iinfo(layer.output_dtype or "uint8")
    return np.asarray(results.clip(*layer.bounds or (-math.inf, math.inf)).clip(limits.min, limits.max), limits.dtype)


@reference(functions.QLSTMLayer)
def quantized_memory_step(layer: functions.QLSTMLayer, *operands: Any) -> tuple[Expected, ...]:
    present: list[Any] = [*operands, *[None] * 4]
    x, weights, _, bias, hidden, cell, _, projection, projection_bias, norm = present[:10]
    reals = [dequantize(one).astype(float) if isinstance(one, Tensor) else one for one in operands]
    if bias is not None:
        reals[3] = bias * (np.array(described(norm).scales) / 1024 if norm else product_scales(x, weights))
    plain = functions.LSTMLayer(**{field.name: getattr(layer, field.name) for field in fields(functions.LSTMLayer)})
    if projection and (inner := layer.hidden_quantization):
        # The recurrent sums become part of the input's, so that the step needs no projection.
        units = cell.shape[-1]
        joined = [np.hstack([reals[0], reals[4]]), np.hstack(reals[1:3]), np.zeros((len(reals[1]), units))]
        output, next_cell = memory_step(plain, *joined, reals[3], None, *reals[5:7], None, None, *reals[9:])
        steps = np.abs(output.values / inner.scales[0])
        require_clear(steps % 1, 0.5, 1e-3)
        narrowed = Tensor(quantize(output.values, hidden.dtype, inner), quantization=inner)
        sums = centred(narrowed) @ centred(projection).T + (0 if projection_bias is None else projection_bias)
        bound = layer.projection_clip or math.inf
        output = Expected((sums * product_scales(narrowed, projection)).clip(-bound, bound))
    else:
        output, next_cell = memory_step(plain, *reals)
    return tuple(rounded(new, Format(old.dtype, described(old))) for new, old in ((output, hidden), (next_cell, cell)))


@reference(functions.LSTMLayerQuantized)
def basic_memory_step(layer: functions.LSTMLayerQuantized, *operands: Any) -> tuple[Expected, ...]:
    x, weights, recurrent, bias, hidden, cell = operands
    x, hidden = (Tensor(one, quantization=QuantizationInfo(2**-7, 128)) for one in (x, hidden))
    cell = Tensor(cell, quantization=QuantizationInfo(2**-11))
    general = functions.QLSTMLayer(gate_order=layer.gate_order)
    return quantized_memory_step(general, x, weights, recurrent, bias, hidden, cell)


def _draw_quantization(draw: Draw, dtype: str, shape: Shape) -> QuantizationInfo:
    axis = draw.axis(len(shape))
    count = draw.one_of(1, 1, shape[axis])
    step = 1 / 1000 if dtype in BYTES else 1 / 200_000
    zero_points = [
        draw_zero_point(draw, dtype) if dtype in BYTES else 30_000 * (dtype == "uint16") for _ in range(count)
    ]
    return QuantizationInfo([draw.integer(10, 40) * step for _ in range(count)], zero_points, axis=axis)


@cases
def conversions(draw: Draw) -> Iterator[Case]:
    ties = Operand((37,), values=given([-300, -129, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 127.5, 254.5, 300]))
    for dtype in (*BYTES, "uint16", "int16"):
        for zero_point in (0, 1):
            layer = functions.QuantizationLayer(output_dtype=dtype, output_quantization=QuantizationInfo(1, zero_point))
            yield Case(layer, ties, tile_edge=True)
        for _ in draw.times(8, 200):
            shape = draw.shape()
            layer = functions.QuantizationLayer(
                output_dtype=dtype, output_quantization=_draw_quantization(draw, dtype, shape)
            )
            floats = Operand(shape, draw.one_of("float32", "float32", "float16"), draw.one_of(None, with_specials()))
            yield Case(layer, draw.one_of(floats, floats, draw_bytes(draw, shape)), serves="Quantize")
            x = Operand(shape, dtype, constant=draw.chance(0.2), quantization=_draw_quantization(draw, dtype, shape))
            wanted = draw.one_of(None, None, "float16", "bfloat16")
            yield Case(functions.DequantizationLayer(output_dtype=wanted), x, serves="Dequantize")
    yield Case(functions.DequantizationLayer(quantization=QuantizationInfo(0.5, 3)), Operand((3, 17), "int8"))
    for values in (whole_range(), with_specials(), given([1 + 2**-8, 1 + 3 * 2**-8, 3.4e38])):
        for kind in (functions.Cast, functions.DepthConvertLayer):
            yield Case(kind("bfloat16"), Operand((101,), values=values))
            yield Case(kind("float32"), Operand((101,), "bfloat16", values))


@cases
def quantized_tables(draw: Draw) -> Iterator[Case]:
    """With a scale for each row or column, and with indices out of range."""
    for _ in draw.times(12, 300):
        shape, dtype = (draw.integer(2, 20), draw.extent()), draw.one_of(*BYTES)
        table = Operand(shape, dtype, constant=draw.chance(), quantization=_draw_quantization(draw, dtype, shape))
        layer = functions.Gather(out_of_range=draw.one_of("error", "zero"))
        yield Case(layer, table, Operand((2, 5), "int32", integers(0, shape[0] - (layer.out_of_range == "error"))))


@cases
def lowp_products(draw: Draw) -> Iterator[Case]:
    core = functions.GEMMLowpMatrixMultiplyCore()
    for _ in draw.times(25, 800):
        rows, depth, columns = draw.extent(17), draw.extent(), draw.extent()
        batch = draw.shape(draw.integer(0, 2), size=4)
        a = draw_bytes(draw, (*batch, rows, depth))
        b = draw_weights(draw, draw.operand((*draw.one_of((), batch), depth, columns)), -1, depth)
        layer = draw.one_of(core, core, replace(core, output_dtype="float32"), draw_requantized(draw, core))
        yield Case(layer, a, b, draw.optional(draw.operand((columns,), "int32", integers(-5000, 5000))))
    yield Case(core, Operand((3, 9), "uint8"), Operand((9, 5), "int8"))


def _draw_stage(draw: Draw, columns: int) -> dict[str, Any]:
    def each(low: int, high: int, unit: float = 1) -> Any:
        numbers = tuple(draw.integer(low, high) * unit for _ in range(columns))
        return draw.one_of(numbers, numbers[0])

    return draw.one_of(
        {"multiplier": each(2**30, 2**31 - 1), "shift": each(-2, 9)},
        {"multiplier": 2**30, "shift": each(0, 4)},
        {"multiplier": each(1, 2000, 1e-4)},
        {"kind": "integer", "multiplier": each(1, 9), "shift": each(0, 9)},
        {"kind": "float", "multiplier": draw.one_of(0.25, each(1, 2000, 1e-4))},
    )


@cases
def output_stages(draw: Draw) -> Iterator[Case]:
    stage = functions.GEMMLowpOutputStage
    for _ in draw.times(30, 600):
        shape, dtype = (draw.integer(1, 5), draw.extent()), draw.one_of(*BYTES, "int16")
        bounds = draw.one_of(None, None, (draw.integer(-200, 5), draw.integer(50, 300)))
        layer = stage(offset=draw.integer(-20, 100), bounds=bounds, output_dtype=dtype, **_draw_stage(draw, shape[1]))
        bias = draw.optional(draw.operand(shape[1:], "int32", integers(-300, 300)))
        yield Case(layer, Operand(shape, "int32", integers(-1500, 1500)), bias)
    extremes = Operand((17,), "int32", given([-(2**31), 2**31 - 1, -1, 0, 2**30]))
    for multiplier, shift in ((-(2**31), 17), (2**31 - 1, 31), (2**30, -1)):
        yield Case(stage(multiplier=multiplier, shift=shift, output_dtype="int16"), extremes)
    sums = Operand((3, 2), "int32", normal(), quantization=QuantizationInfo([1e-3, 3e-4], axis=-1))
    yield Case(stage(output_quantization=QuantizationInfo(0.02, 120)), sums)


@cases
def quantized_memory_steps(draw: Draw) -> Iterator[Case]:
    def matrix(rows: int, columns: int) -> Operand:
        return draw_weights(draw, draw.operand((rows, columns)), 0, columns, symmetric=True)

    def shorts(shape: Shape, values: Any, scale: float) -> Operand:
        return Operand(shape, "int16", values, constant=draw.chance(), quantization=QuantizationInfo(scale))

    def bias(rows: int) -> Operand:
        return draw.operand((rows,), "int32", integers(-9000, 9000))

    for _ in draw.times(16, 400):
        batch, width, units, order = (
            draw.integer(1, 3),
            draw.extent(17),
            3 + draw.extent(17),
            draw.one_of("ifgo", "fgo"),
        )
        rows, projects = len(order) * units, draw.chance()
        outputs = draw.extent(17) if projects else units
        clips = {"cell_clip": draw.one_of(None, 1.5), "projection_clip": draw.one_of(None, 0.4) if projects else None}
        layer = functions.QLSTMLayer(gate_order=order, hidden_quantization=QuantizationInfo(0.007, 2), **clips)  # type: ignore[arg-type]
        yield Case(
            layer,
            draw_bytes(draw, (batch, width), "int8"),
            matrix(rows, width),
            matrix(rows, outputs),
            draw.optional(bias(rows)),
            Operand((batch, outputs), "int8", quantization=QuantizationInfo(1 / 128, draw.integer(-9, 9))),
            replace(shorts((batch, units), normal(), 2**-11), constant=False),
            shorts((len(order) - 1, units), normal(0.3), 2**-14) if draw.chance() else None,
            matrix(outputs, units) if projects else None,
            draw.optional(bias(outputs)) if projects else None,
            shorts((rows,), uniform(0.3, 1), 2**-15) if draw.chance() else None,
            serves="QLstm",
        )
    for _ in draw.times(6, 150):
        batch, width, units = draw.integer(1, 3), draw.extent(33), draw.extent(33)
        shared = QuantizationInfo(0.004, draw.integer(100, 150))
        weights = [Operand((4 * units, n), "uint8", constant=True, quantization=shared) for n in (width, units)]
        states = Operand((batch, units), "uint8"), Operand((batch, units), "int16", integers(-6000, 6000))
        x = Operand((batch, width), "uint8")
        yield Case(functions.LSTMLayerQuantized(), x, *weights, bias(4 * units), *states, serves="QuantizedLstm")
