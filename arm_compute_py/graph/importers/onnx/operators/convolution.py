"""Convolutions. Those that are known to be over pictures are the library's own, which the passes rewrite."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, Ints, integers, translates
from arm_compute_py.graph.importers.onnx.operators.elementwise import ACTIVATIONS, Activation, Add, like
from arm_compute_py.graph.importers.onnx.operators.matrices import Gemm
from arm_compute_py.graph.importers.onnx.operators.shapes import positions
from arm_compute_py.graph.importers.onnx.operators.windows import Sliding, as_picture, in_rank_of, with_height
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_rank, require_shape
from arm_compute_py.runtime.program import Program


class Filter(Sliding):
    group: int = 1

    def check(self, x: View, weights: View) -> int:
        require_rank(x.rank, weights=weights)
        require_shape(weights.shape[:2] + (self.kernel_shape or weights.shape[2:]), weights=weights)
        return self.spatial_axes(x)

    def is_over_pictures(self, node: OnnxNode, weights: int = 1) -> bool:
        known = value.constant if (value := node.input(weights)) else None
        return len(self.kernel_shape or (known.shape[2:] if known else ())) == 2


class Conv(Filter):
    def layer(self, axes: int) -> functions.ConvolutionLayer | functions.Conv3D:
        if axes == 3:
            return functions.Conv3D(**self.options(axes), groups=self.group, weights_layout="OIDHW")
        return functions.ConvolutionLayer(**self.options(axes), groups=self.group, weights_layout="OIHW")

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        layer = self.layer(self.check(x, weights))
        return in_rank_of(x, layer.lower(program, with_height(x), with_height(weights), bias))


def convolution_of(node: OnnxNode, weights: int = 1) -> Function:
    conv = Conv.of(node)
    return conv.layer(2) if conv.is_over_pictures(node, weights) else conv


@translates("Conv")
def _conv(node: OnnxNode) -> None:
    node.emit(convolution_of(node))


def _fused_activation(node: OnnxNode, parameters: tuple[Any, ...]) -> Activation:
    name = node.get("activation", "")
    require_choice("activation", name, ["", "Clip", *ACTIVATIONS])
    if name == "Clip":
        return Activation("lu_bounded_relu", **dict(zip(("beta", "alpha"), parameters, strict=False)))
    kind, defaults = ACTIVATIONS.get(name, ("identity", {}))
    return Activation(kind, **(defaults | dict(zip(defaults, parameters, strict=False))))


@translates(MICROSOFT + "FusedConv")
def _fused_conv(node: OnnxNode) -> None:
    result = node.step(convolution_of(node), *node.inputs[:3])
    if residual := node.input(3):
        result = node.step(Add(), result, residual)
    node.emit(_fused_activation(node, node.get_list("activation_params", float, ())), result)


@translates(MICROSOFT + "FusedGemm")
def _fused_gemm(node: OnnxNode) -> None:
    given = [node.get(name, None, float) for name in ("activation_alpha", "activation_beta")]
    parameters = tuple(itertools.takewhile(lambda value: value is not None, given))
    node.emit(_fused_activation(node, parameters), node.step(Gemm.of(node), *node.inputs))


class ConvTranspose(Filter):
    output_padding: Ints | None = None
    output_shape: Ints | None = None

    def layer(self, axes: int) -> functions.DeconvolutionLayer:
        extra = as_picture(self.per_axis("output_padding", axes, 0), 0)
        return functions.DeconvolutionLayer(
            **self.options(axes), groups=self.group, output_padding=extra, weights_layout="IOHW"
        )

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        axes = self.check(x, weights)
        padded = self._with_explicit_pads(x, weights)
        if axes == 3:
            return padded._over_volumes(program, x, weights, bias)
        return in_rank_of(x, padded.layer(axes).lower(program, with_height(x), with_height(weights), bias))

    def _spans(self, weights: View) -> Any:
        return (np.array(weights.shape[2:], object) - 1) * self.per_axis("dilations", weights.rank - 2) + 1

    def _with_explicit_pads(self, x: View, weights: View) -> "ConvTranspose":
        axes, extents = x.rank - 2, np.array(x.shape[2:], object)
        strides, extra = self.per_axis("strides", axes), self.per_axis("output_padding", axes, 0)
        if not (self.output_shape or self.auto_pad.startswith("SAME")):
            return self
        wanted = (
            checked_integers("output_shape", self.output_shape[-axes:], axes, 1)
            if self.output_shape
            else extents * strides
        )
        surplus = (extents - 1) * strides + self._spans(weights) + extra - wanted
        total = np.maximum(surplus, 0)
        before = total // 2 if self.auto_pad == "SAME_UPPER" else total - total // 2
        pads = (*before, *(total - before))
        return replace(
            self, auto_pad="NOTSET", pads=pads, output_padding=tuple(total - surplus + extra), output_shape=None
        )

    def _over_volumes(self, program: Program, x: View, weights: View, bias: View | None) -> View:
        """A convolution, with the filter turned round, of the input with zeros between its voxels."""
        require_float(x=x, weights=weights)
        [groups] = checked_integers("group", self.group, 1, minimum=1)
        if weights.shape[0] != x.shape[1] or x.shape[1] % groups or 0 in x.shape[1:]:
            raise Error(f"weights of shape {weights.shape} do not fit x, {x.shape}, in {groups} groups")
        strides, spans = self.per_axis("strides", 3), self._spans(weights)
        spread = View.empty(
            (*x.shape[:2], *((extent - 1) * step + 1 for extent, step in zip(x.shape[2:], strides, strict=True)))
        )
        program.evaluate(like(x, 0), spread)
        program.add(CopyKernel(x, spread[:, :, :: strides[0], :: strides[1], :: strides[2]]))
        borders = [
            (span - 1 - before, span - 1 - after + extra)
            for span, (before, after), extra in zip(
                spans, self.sides(3), self.per_axis("output_padding", 3, 0), strict=True
            )
        ]
        padded = functions.PadLayer(((0, 0), (0, 0), *borders)).lower(program, spread)
        turned = weights[:, :, ::-1, ::-1, ::-1].split_axis(0, (groups, x.shape[1] // groups)).move_axis(1, 2)
        filters = program.reshape(turned, (groups * weights.shape[1], *turned.shape[2:]))
        return Conv(dilations=self.dilations, group=groups).lower(program, padded, filters, bias)


@translates("ConvTranspose")
def _conv_transpose(node: OnnxNode) -> None:
    general = ConvTranspose.of(node)
    node.emit(general.layer(2) if general.is_over_pictures(node) and not general.output_shape else general)


@translates("Col2Im")
class Col2Im(Sliding):
    static = (1, 2)

    def lower(self, program: Program, x: View, image_shape: View, block_shape: View) -> View:
        require_float(x=x)
        require_rank(3, x=x)
        image = checked_integers("image_shape", integers("image_shape", image_shape), minimum=1)
        block = checked_integers("block_shape", integers("block_shape", block_shape), len(image), minimum=1)
        axes, taps = len(image), math.prod(block)
        strides, dilations, sides = self.per_axis("strides", axes), self.per_axis("dilations", axes), self.sides(axes)
        padded = [extent + sum(pair) for extent, pair in zip(image, sides, strict=True)]
        counts = [(padded[axis] - (block[axis] - 1) * dilations[axis] - 1) // strides[axis] + 1 for axis in range(axes)]
        if not axes or min(counts) < 1 or x.shape[1] % taps or x.shape[2] != math.prod(counts) or x.size == 0:
            raise Error(f"x has shape {x.shape}, expected blocks of {block} at {counts} places")

        canvas = View.empty((x.shape[0], x.shape[1] // taps, *padded))
        reaches = [(block, dilations), (counts, strides)]
        places = like(positions(program, 1), 0)
        for extents, steps in reaches:
            for extent, step, pitch in zip(extents, steps, canvas.strides[2:], strict=True):
                moves = positions(program, extent)
                places = program.compute(
                    ADD(places.insert_axis(-1), MULTIPLY(moves, like(moves, step * pitch if extent > 1 else 0)))
                )
        updates = program.reshape(x, (*canvas.shape[:2], places.size))
        indices = program.reshape(places, (places.size,)).broadcast_to(updates.shape)
        zeros = View.filled(0.0, (*canvas.shape[:2], math.prod(padded)))
        sums = functions.ScatterElements(axis=2, reduction="add").lower(program, zeros, indices, updates)
        inside = (slice(before, before + extent) for (before, _), extent in zip(sides, image, strict=True))
        return program.reshape(sums, canvas.shape)[:, :, *inside]


@translates("DeformConv")
class DeformConv(Filter):
    """The samples under each tap, as the channels of a 1x1 convolution."""

    offset_group: int = 1

    def lower(
        self, program: Program, x: View, weights: View, offset: View, bias: View | None = None, mask: View | None = None
    ) -> View:
        require_float(x=x, weights=weights, offset=offset, mask=mask)
        require_rank(4, x=x)
        plain = Conv(dilations=self.dilations, pads=self.pads, strides=self.strides, group=self.group)
        batch, _, *size = plain.lower(Program(), x, weights).shape
        [groups], taps = checked_integers("offset_group", self.offset_group, 1, minimum=1), math.prod(weights.shape[2:])
        if x.shape[1] % groups:
            raise Error(f"x has {x.shape[1]} channels, expected a multiple of offset_group, {groups}")
        require_shape((batch, groups * taps * 2, *size), offset=offset)
        require_shape((batch, groups * taps, *size), mask=mask)

        # (row or column, tap, output row, output column), and then from -1 to 1 across the picture, column first.
        starts = (
            np.indices(size) * np.reshape(self.per_axis("strides", 2), (2, 1, 1)) - np.array(self.sides(2))[:, :1, None]
        )
        reaches = np.indices(weights.shape[2:]).reshape(2, taps) * np.reshape(self.per_axis("dilations", 2), (2, 1))
        factors = 2 / np.array(x.shape[:1:-1])
        centres = (np.moveaxis(starts[:, None] + reaches[:, :, None, None], 0, -1)[..., ::-1] + 0.5) * factors - 1
        shifts = program.reshape(offset, (batch * groups, taps, 2, *size))[:, :, ::-1].move_axis(2, -1)
        grid = program.compute(
            MULTIPLY_ADD(shifts, *(View.adopting(array.astype(np.float32)) for array in (factors, centres)))
        )

        planes = program.reshape(x, (batch * groups, x.shape[1] // groups, *x.shape[2:]))
        points = program.reshape(grid, (batch * groups, taps, math.prod(size), 2))
        samples = functions.GridSample(layout="NCHW").lower(program, planes, points)
        if mask:
            samples = program.compute(MULTIPLY(samples, program.reshape(mask, (batch * groups, 1, *samples.shape[2:]))))
        columns = program.reshape(samples, (batch, x.shape[1] * taps, *size))
        filters = program.reshape(weights, (weights.shape[0], weights.shape[1] * taps, 1, 1))
        return Conv(group=self.group).lower(program, columns, filters, bias)
