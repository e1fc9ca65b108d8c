"""Convolutions and deconvolutions of one to three axes, and inner products."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeAlias

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn import int8
from arm_compute_py.graph.importers.ncnn.adapters import DropBatchAxis, OnRows
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import (
    ActivationLayer,
    Conv3D,
    ConvolutionLayer,
    DeconvolutionLayer,
    FlattenLayer,
    FullyConnectedLayer,
    PadLayer,
    ReshapeLayer,
)
from arm_compute_py.runtime.functions.activation import activated
from arm_compute_py.runtime.program import Program

Sides: TypeAlias = tuple[tuple[int, int], ...]

SAME_PADDING = {-233: "same", -234: "same_lower"}
TAP_KEYS, DILATION_KEYS, STRIDE_KEYS = (21, 11, 1), (22, 12, 2), (23, 13, 3)
PADDING_KEYS = ((24, 17), (14, 16), (4, 15))


class Convolution(ConvolutionLayer):
    """A 1x1 filter also takes a vector, as global pooling leaves."""

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        if x.rank == 2 and self.filters(weights).shape[1:3] == (1, 1):
            return replace(self, padding=0).lower(program, x[:, :, None, None], weights, bias)[:, :, 0, 0]
        return super().lower(program, x, weights, bias)


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """A value for each spatial axis. Layers of one axis have a height of one too."""

    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    padding: Sides | str

    @classmethod
    def of(cls, layer: NcnnLayer) -> "Geometry":
        sides = layer.sides(PADDING_KEYS)
        first, *others = {amount for pair in sides for amount in pair}
        sides = _with_height(sides, (0, 0))
        return cls(
            stride=_with_height(layer.per_axis(STRIDE_KEYS, 1), 1),
            dilation=_with_height(layer.per_axis(DILATION_KEYS, 1), 1),
            padding=sides if others else SAME_PADDING.get(first, sides),
        )

    def spans(self, x: View, taps: tuple[int, ...]) -> list[int]:
        if not x.rank - 2 == len(taps) == len(self.stride):
            raise Error(
                f"the input has shape {x.shape[1:]} and the filter {taps}, expected {len(self.stride)} spatial axes"
            )
        return [(count - 1) * dilation + 1 for count, dilation in zip(taps, self.dilation, strict=True)]

    def padded(self, program: Program, x: View, taps: tuple[int, ...], value: float) -> View:
        axes = zip(x.shape[2:], self.spans(x, taps), self.stride, strict=True)
        sides = self.sides([max(span - (extent - 1) % stride - 1, 0) for extent, span, stride in axes])
        return PadLayer(((0, 0), (0, 0), *sides), value=value).lower(program, x)

    def sides(self, same_totals: list[int]) -> Sides:
        """SAME shares out the totals."""
        sides = self.padding
        if isinstance(sides, str):
            halves = [(total // 2, total - total // 2) for total in same_totals]
            sides = tuple((less, more) if sides == "same" else (more, less) for less, more in halves)
        if min(map(min, sides)) < 0:
            raise Error(f"the padding is {sides}, expected no negative amount")
        return sides


@dataclass(frozen=True)
class ValuePadded(Function):
    """A convolution whose padding holds a value other than zero."""

    convolution: Convolution | Conv3D
    geometry: Geometry
    value: float

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        padded = self.geometry.padded(program, x, weights.shape[2:], self.value)
        return replace(self.convolution, padding=0).lower(program, padded, weights, bias)


@dataclass(frozen=True)
class SizedDeconvolution(Function):
    """Of pictures or volumes. SAME padding cuts the result down to `size`."""

    planes: DeconvolutionLayer
    geometry: Geometry
    output_padding: tuple[int, ...]
    size: tuple[int, ...]

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        geometry = self.geometry
        axes = zip(x.shape[2:], geometry.spans(x, weights.shape[2:]), geometry.stride, self.output_padding, strict=True)
        full = [(extent - 1) * stride + span + extra for extent, span, stride, extra in axes]
        sides = geometry.sides([have - want for have, want in zip(full, self.size, strict=True)])
        planes = replace(self.planes, padding=(sides[-2], sides[-1]))
        if x.rank == 4:
            return planes.lower(program, x, weights, bias)

        # Each plane of the filter spreads the input's planes along the depth, from its own place.
        slices, stride, terms = x[0].move_axis(1, 0), geometry.stride[0], []
        for tap in range(weights.shape[2]):
            term = replace(planes, activation=None).lower(program, slices, weights[:, :, tap]).move_axis(1, 0)
            channels, depth, *plane = term.shape
            term = PadLayer(((0, 0), (0, 0), (0, stride - 1), (0, 0), (0, 0))).lower(program, term.insert_axis(2))
            term = program.reshape(term, (channels, depth * stride, *plane))[:, : (depth - 1) * stride + 1]
            before = tap * geometry.dilation[0]
            term = PadLayer(((0, 0), (before, full[0] - before - term.shape[1]), (0, 0), (0, 0))).lower(program, term)
            terms.append(term[:, sides[0][0] : max(full[0] - sides[0][1], 0)])
        terms += [bias[:, None, None, None]] if bias else []
        total = reduce(lambda a, b: program.compute(ADD(a, b)), terms)
        return program.compute(activated(total, planes.activation))[None]


@dataclass(frozen=True, kw_only=True)
class InnerProduct(FullyConnectedLayer):
    """Only a matrix whose rows fit the weights keeps its rows. Any other blob is flattened."""

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        by_rows = x.rank == 3 and x.shape[-1] == weights.shape[-1]
        return super().lower(program, x if by_rows else FlattenLayer().lower(program, x), weights, bias)


def _with_height(values: tuple[Any, ...], height: object) -> tuple[Any, ...]:
    return (height, *values) if len(values) == 1 else values


def fused_activation(layer: NcnnLayer) -> ActivationLayer | None:
    values = layer.reals(10)
    first, second, *_ = *values, 0.0, 0.0
    activations = {
        0: (0, None),
        1: (0, ActivationLayer("relu")),
        2: (1, ActivationLayer("leaky_relu", alpha=first)),
        3: (2, ActivationLayer("lu_bounded_relu", alpha=second, beta=first)),
        4: (0, ActivationLayer("logistic")),
        5: (0, ActivationLayer("mish")),
        6: (2, ActivationLayer("hard_swish", alpha=first, beta=second)),
    }
    needed, activation = layer.choice(9, "activation", activations)
    if len(values) < needed:
        raise Error(f"activation {layer.integer(9)} needs {needed} values in parameter 10")
    return activation


def weights_and_bias(
    builder: Builder, layer: NcnnLayer, taps: tuple[int, ...], size_key: int, bias_key: int, *, may_be_int8: bool
) -> tuple[Array, Array | None]:
    channels, size = layer.count(0), layer.count(size_key)
    inputs, rest = divmod(size, channels * math.prod(taps))
    if rest:
        raise Error(f"{size} weights do not divide among {channels} outputs with {taps or 1} taps")
    weights = builder.weights.tagged(channels, inputs, *taps, int8=may_be_int8 and bool(int8.scale_term(layer, 8)))
    return weights, builder.weights.floats(channels) if layer.integer(bias_key) else None


def _filter_options(layer: NcnnLayer) -> dict[str, Any]:
    return {
        "groups": layer.count(7, 1) if "DepthWise" in layer.kind else 1,
        "activation": fused_activation(layer),
    }


def _emit_filter(builder: Builder, layer: NcnnLayer, function: Function, *, from_blobs: bool) -> None:
    rank, groups = layer.spatial_rank, _filter_options(layer)["groups"]
    function = OnRows(function) if rank == 1 else function
    if from_blobs:
        layer.ignore(0, 6, *TAP_KEYS)  # the blob's shape says the same
        x, filters, *shifts = builder.inputs(layer, 3 if layer.integer(5) else 2)
        vectors = (builder.step(layer, ReshapeLayer((-1,)), shift) for shift in shifts)
        builder.emit(layer, function, x, builder.step(layer, DropBatchAxis(), filters), *vectors)
        return
    [x], may_be_int8 = builder.inputs(layer, 1), layer.kind in ("Convolution", "ConvolutionDepthWise")
    weights, bias = weights_and_bias(builder, layer, layer.per_axis(TAP_KEYS), 6, 5, may_be_int8=may_be_int8)
    if len(weights) % groups:
        raise Error(f"{len(weights)} outputs do not divide among {groups} groups")
    builder.settle(x, (groups * weights.shape[1], *("depth", "height", "width")[-rank:]))
    if may_be_int8:
        int8.emit_weighted(builder, layer, function, x, weights, bias)
    else:
        builder.emit(layer, function, x, weights, bias)


def _convolution(builder: Builder, layer: NcnnLayer) -> None:
    layer.ignore(7, 17)  # groups, which only the depthwise layers read, and an old hint for ncnn's choice of algorithm
    geometry = Geometry.of(layer)
    if layer.spatial_rank == 3 and geometry.padding == "same_lower":  # which ncnn applies to two axes of the three
        raise Error("SAME_LOWER padding (parameter 4 is -234) of a volume is not supported")
    options = _filter_options(layer) | vars(geometry)
    convolution = (
        Conv3D(layout="NCDHW", weights_layout="OIDHW", **options)
        if layer.spatial_rank == 3
        else Convolution(layout="NCHW", weights_layout="OIHW", **options)
    )
    if (value := layer.real(18)) and layer.integer(8):
        raise Error("int8 padding with a value (parameter 18) is not supported")
    function = ValuePadded(convolution, geometry, value) if value else convolution
    _emit_filter(builder, layer, function, from_blobs=layer.spatial_rank < 3 and bool(layer.integer(19)))


def _deconvolution(builder: Builder, layer: NcnnLayer) -> None:
    is_volume, geometry = layer.spatial_rank == 3, Geometry.of(layer)
    from_blobs = not is_volume and bool(layer.integer(28))
    extra = _with_height(layer.per_axis((20, 19, 18), minimum=0), 0)
    size = _with_height(layer.per_axis((27, 26, 25) if is_volume else (21, 20), minimum=0), 1)
    if isinstance(geometry.padding, str):
        if not all(size):  # ncnn honours SAME only together with a size
            geometry = replace(geometry, padding=((0, 0),) * len(size))
    elif all(size) and not any(map(any, geometry.padding)):
        raise Error("a fixed output size needs SAME padding (parameter 4), as it does in ncnn")
    options: dict[str, Any] = {name: value[-2:] for name, value in (vars(geometry) | {"output_padding": extra}).items()}
    planes = DeconvolutionLayer(
        layout="NCHW", weights_layout="IOHW" if from_blobs else "OIHW", **options, **_filter_options(layer)
    )
    is_sized = is_volume or isinstance(geometry.padding, str)
    function = SizedDeconvolution(replace(planes, padding=0), geometry, extra, size) if is_sized else planes
    _emit_filter(builder, layer, function, from_blobs=from_blobs)


def _inner_product(builder: Builder, layer: NcnnLayer) -> None:
    [x], function = builder.inputs(layer, 1), InnerProduct(activation=fused_activation(layer))
    int8.emit_weighted(builder, layer, function, x, *weights_and_bias(builder, layer, (), 2, 1, may_be_int8=True))


LAYERS: dict[str, Translation] = {
    f"{kind}{grouping}{rank}": translation
    for kind, translation in (("Convolution", _convolution), ("Deconvolution", _deconvolution))
    for grouping in ("", "DepthWise")
    for rank in ("1D", "", "3D")
} | {"InnerProduct": _inner_product}
