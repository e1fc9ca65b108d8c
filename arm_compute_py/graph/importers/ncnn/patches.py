"""Layers on the patches under a filter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.convolution import Col2Im, DeformConv
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, of_one_blob
from arm_compute_py.graph.importers.ncnn.convolution import TAP_KEYS, Geometry, fused_activation, weights_and_bias
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import Copy
from arm_compute_py.runtime.program import Program


@dataclass(frozen=True)
class Unfold(Function):
    """A row for each tap of each channel, and a column for each place of the filter."""

    geometry: Geometry
    taps: tuple[int, ...]
    value: float

    def lower(self, program: Program, x: View) -> View:
        geometry = self.geometry
        x = geometry.padded(program, x, self.taps, self.value)
        axes = zip(x.shape[2:], geometry.spans(x, self.taps), geometry.stride, strict=True)
        places = [(extent - span) // stride + 1 for extent, span, stride in axes]
        if min(places) < 1:
            raise Error(f"the filter is larger than the padded input of {x.shape[2:]}")
        steps = [step * own for step, own in zip(geometry.dilation + geometry.stride, x.strides[2:] * 2, strict=True)]
        patches = x.restride((x.shape[1], *self.taps, *places), (x.strides[1], *steps))
        return program.reshape(patches, (1, x.shape[1] * math.prod(self.taps), math.prod(places)))


def _window_attributes(layer: NcnnLayer) -> dict[str, Any]:
    geometry = Geometry.of(layer)
    if isinstance(geometry.padding, str):
        raise Error("SAME padding (parameter 4) is not supported")
    befores, afters = zip(*geometry.padding, strict=True)
    return {"strides": geometry.stride, "dilations": geometry.dilation, "pads": befores + afters}


def _fold(builder: Builder, layer: NcnnLayer) -> None:
    size, taps = np.array(layer.per_axis((21, 20))), np.array(layer.per_axis(TAP_KEYS))
    builder.emit(layer, Col2Im(**_window_attributes(layer)), *builder.inputs(layer, 1), size, taps)


def _deformable_convolution(builder: Builder, layer: NcnnLayer) -> None:
    x, offsets, *masks = builder.inputs(layer, 3 if len(layer.inputs) > 2 else 2)
    weights, bias = weights_and_bias(builder, layer, layer.per_axis(TAP_KEYS), 6, 5, may_be_int8=False)
    result = builder.step(layer, DeformConv(**_window_attributes(layer)), x, weights, offsets, bias, *masks)
    builder.emit(layer, fused_activation(layer) or Copy(), result)


LAYERS: dict[str, Translation] = {
    "DeformableConv2D": _deformable_convolution,
    "Fold": _fold,
    "Unfold": of_one_blob(lambda layer: Unfold(Geometry.of(layer), layer.per_axis(TAP_KEYS), layer.real(18))),
}
