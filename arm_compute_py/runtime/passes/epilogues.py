"""Moves residual adds and activations into the convolution or matrix product before them."""

from dataclasses import replace
from typing import TypeVar

from arm_compute_py.core.kernels.block_product import BlockProductKernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD, Expression, Operand
from arm_compute_py.core.view import View, inverse_order
from arm_compute_py.runtime.passes.dataflow import Dataflow

Product = TypeVar("Product", ConvolutionKernel, BlockProductKernel)


def fuse_epilogues(flow: Dataflow) -> None:
    for index, kernel in flow.each(ElementwiseKernel):
        for view in kernel.expression.inputs():
            producer = flow.movable_producer(view, index)
            if producer is None or not (view.steps_like(kernel.output) and kernel.output.covers_storage):
                continue
            product = flow.steps[producer].kernel
            fused: ConvolutionKernel | BlockProductKernel | None = None
            if type(product) is ConvolutionKernel:
                fused = _absorb(product, view, kernel.expression)
            elif type(product) is BlockProductKernel:
                fused = _with_residual(product, view, kernel.expression)
            if fused:
                output = replace(fused.output, storage=kernel.output.storage)
                flow.replace(index, replace(fused, output=output), flow.remove(producer).layer)
                break


def _absorb(convolution: ConvolutionKernel, result: View, operand: Operand) -> ConvolutionKernel | None:
    """The convolution that computes `operand`, in which `result` stands for what it computes now."""
    if not isinstance(operand, Expression):
        return convolution if operand == result else None
    if convolution.activation or operand.dtype != result.dtype:
        return None
    if len(operand.operands) == 1:
        inner = _absorb(convolution, result, operand.operands[0])
        return replace(inner, activation=operand.operation) if inner and not inner.activation else None
    return _with_residual(convolution, result, operand)


def _with_residual(product: Product, result: View, total: Expression) -> Product | None:
    others = [other for other in total.operands if other != result]
    if total.operation != ADD or product.residual or len(others) != 1:
        return None
    [addend] = others
    if not isinstance(addend, View) or addend.storage is result.storage:
        return None
    residual = seen_as(addend, result, product.output)
    return replace(product, residual=residual) if residual and residual.has_adjacent_columns else None


def seen_as(addend: View, result: View, output: View) -> View | None:
    """The addend under the output's axes. It has those of `result`, which covers the same storage."""
    reshaped = addend.permute(result.order).try_reshape(output.permute(output.order).shape)
    return reshaped and reshaped.permute(inverse_order(output.order))
