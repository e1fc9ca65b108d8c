"""Convolutions. Those that are known to be over pictures are the library's own, which the passes rewrite."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.arithmetic import Add
from arm_compute_py.graph.importers.functions.base import Ints, like
from arm_compute_py.graph.importers.functions.convolution import Col2Im, Conv, DeformConv, Filter
from arm_compute_py.graph.importers.functions.windows import as_picture, in_rank_of, with_height
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, OPERATORS, emitting, translates, with_attributes
from arm_compute_py.graph.importers.onnx.operators.elementwise import ACTIVATIONS, Activation
from arm_compute_py.graph.importers.onnx.operators.matrices import Gemm
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, require_float
from arm_compute_py.runtime.program import Program


def _is_over_pictures(convolution: Filter, node: OnnxNode, weights: int = 1) -> bool:
    known = value.constant if (value := node.input(weights)) else None
    return len(convolution.kernel_shape or (known.shape[2:] if known else ())) == 2


def convolution_of(node: OnnxNode, weights: int = 1) -> Function:
    conv = with_attributes(Conv, node)
    return conv.layer(2) if _is_over_pictures(conv, node, weights) else conv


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
    node.emit(_fused_activation(node, parameters), node.step(with_attributes(Gemm, node), *node.inputs))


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
    general = with_attributes(ConvTranspose, node)
    node.emit(general.layer(2) if _is_over_pictures(general, node) and not general.output_shape else general)


OPERATORS.update(Col2Im=emitting(Col2Im), DeformConv=emitting(DeformConv))
