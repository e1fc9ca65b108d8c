"""Moves a quantized add, or a change of scale, into the integer convolution before it. The bits stay the same."""

from dataclasses import replace

import numpy as np

from arm_compute_py.core.kernels.convolution import IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.integer import Addition, Rounding
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD, UNCLAMPED, Expression, Operand, Operation
from arm_compute_py.core.view import View
from arm_compute_py.runtime.passes.dataflow import Dataflow
from arm_compute_py.runtime.passes.epilogues import seen_as


def fuse_quantized_adds(flow: Dataflow) -> None:
    for index, kernel in flow.each(ElementwiseKernel):
        if not (kernel.output.covers_storage and (parts := _parts_of_add(kernel.expression))):
            continue
        terms, rounding = parts
        for (view, own), (addend, other) in (terms, terms[::-1]):
            producer = flow.movable_producer(view, index)
            if producer is None or not view.steps_like(kernel.output) or addend.storage is view.storage:
                continue
            convolution = flow.steps[producer].kernel
            if not isinstance(convolution, IntegerConvolutionKernel) or convolution.addition or convolution.groups > 1:
                continue
            residual = seen_as(addend, view, convolution.output)
            if residual and residual.has_adjacent_columns and own.beta == convolution.rounding.zero_point:
                addition = Addition(
                    own.alpha, other.alpha, int(other.beta), kernel.expression.operation.alpha, rounding
                )
                output = replace(convolution.output, storage=kernel.output.storage, dtype=kernel.output.dtype)
                fused = replace(convolution, output=output, residual=residual, addition=addition)
                flow.replace(index, fused, flow.remove(producer).layer)
                break


def _parts_of_add(expression: Expression) -> tuple[list[tuple[View, Operation]], Rounding] | None:
    """For quantize(clamp(dequantize(a) + dequantize(b))): each input with its dequantization, and the rounding.

    Where there is no `b`, zeros stand for it.
    """
    if not expression.operation.name.startswith("quantize_"):
        return None
    [total], clamp = expression.operands, UNCLAMPED
    if isinstance(total, Expression) and total.operation.name == "clamp":
        clamp, total = total.operation, total.operands[0]
    if lone := _dequantized(total):
        terms = [lone, (_zeros_like(lone[0]), Operation("dequantize"))]
    elif isinstance(total, Expression) and total.operation == ADD:
        terms = [term for operand in total.operands if (term := _dequantized(operand))]
    else:
        return None
    multiplier, zero_point = expression.operation.alpha, int(expression.operation.beta)
    limits = np.iinfo(expression.dtype)
    with np.errstate(over="ignore"):
        bounds = np.rint(np.array([min(clamp.alpha, clamp.beta), clamp.beta], np.float32) * np.float32(multiplier))
    low, high = np.clip(bounds, limits.min - zero_point, limits.max - zero_point).tolist()
    return (terms, Rounding(low, high, zero_point)) if len(terms) == 2 else None


def _zeros_like(view: View) -> View:
    """One row along its fastest axis, broadcast."""
    shape = [extent if stride == 1 else 1 for extent, stride in zip(view.shape, view.strides, strict=True)]
    return View.adopting(np.zeros(shape, view.dtype)).broadcast_to(view.shape)


def _dequantized(operand: Operand) -> tuple[View, Operation] | None:
    if (
        isinstance(operand, Expression)
        and operand.operation.name == "dequantize"
        and isinstance(view := operand.operands[0], View)
    ):
        return view, operand.operation
    return None
