"""The kernels that Functions lower to, recorded in order. Recording allocates no tensor and runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel, map_views
from arm_compute_py.core.kernels.copy import CopyKernel, reshape_contiguous
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import Operand
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import View


class Step(NamedTuple):
    layer: str
    kernel: Kernel


@dataclass(frozen=True)
class Truncated:
    """A result whose number of rows depends on the data: the first `count` rows of `view`."""

    view: View
    count: View

    @property
    def info(self) -> TensorInfo:
        return TensorInfo(("rows", *self.view.shape[1:]), self.view.dtype, self.view.quantization)


Result: TypeAlias = View | Truncated


class Program:
    """What `Function.lower` writes to.

    A Function never writes to its inputs, and finishes writing a tensor before it returns it.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.layer = ""
        """The name that new steps carry into errors and profiles."""

    def add(self, kernel: Kernel) -> None:
        if any(view.size for view in kernel.writes):
            self.steps.append(Step(self.layer, kernel))

    def compute(self, expression: Operand) -> View:
        """Broadcasts the inputs together. The result is laid out like the largest, so no layer changes the layout."""
        if isinstance(expression, View):
            return expression
        inputs = expression.inputs()
        shape = broadcast_shapes([view.shape for view in inputs])
        output = empty_like(max(inputs, key=lambda view: view.size).broadcast_to(shape), dtype=expression.dtype)
        self.add(ElementwiseKernel(map_views(expression, lambda view: view.broadcast_to(shape)), output))
        return output

    def place(self, source: View, destination: View) -> None:
        """Fill elements that nothing else will write. Often the source's producer can write them instead."""
        self.add(CopyKernel(source.broadcast_to(destination.shape), destination, exclusive=True))

    def contiguous(self, view: View) -> View:
        if view.is_contiguous:
            return view
        copy = replace(View.empty(view.shape, view.dtype), quantization=view.quantization)
        self.place(view, copy)
        return copy

    def reshape(self, view: View, shape: Sequence[int]) -> View:
        """A view where the strides allow, and otherwise a copy."""
        if reshaped := view.try_reshape(shape):
            return reshaped
        if view.is_constant:
            return View.adopting(view.value.reshape(shape), view.quantization)
        return reshape_contiguous(self.contiguous(view), shape)


def broadcast_shapes(shapes: Sequence[Shape]) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError as error:
        raise Error(f"shapes {' and '.join(map(str, shapes))} do not broadcast together") from error


def empty_like(view: View, shape: Sequence[int] | None = None, dtype: DataType | None = None) -> View:
    """New storage whose axes lie in the same order. An axis that the view repeats keeps its place."""
    strided = (axis for axis in view.order if view.strides[axis])
    order = [next(strided) if stride else axis for axis, stride in enumerate(view.strides)]
    return View.empty(view.shape if shape is None else shape, view.dtype if dtype is None else dtype, order)


def empty_with_fastest_axis(view: View, axis: int) -> View:
    """New storage of the same shape and type, whose elements are adjacent along one axis."""
    return View.empty(view.shape, view.dtype, [*(other for other in view.order if other != axis), axis])
