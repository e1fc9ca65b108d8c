"""The kernels that Functions lower to, recorded in order. Recording allocates no tensor and runs nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.block_product import BlockProductKernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel, reshape_contiguous
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import Operand
from arm_compute_py.core.narrow import NarrowType, Twin, Widened, WidenedConstant
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Constant, Storage, View
from arm_compute_py.runtime.integer_forms import integer_form
from arm_compute_py.runtime.weights import derived_constant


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

    def __init__(self, precision: str | None = None) -> None:
        self.steps: list[Step] = []
        self.writers: defaultdict[Storage, list[Step]] = defaultdict(list)
        self.layer = ""
        """The name that new steps carry into errors and profiles."""
        self._precision = None if precision == "fp32" else precision
        self._widened: dict[View, Storage] = {}

    def add(self, kernel: Kernel) -> None:
        if not any(view.size for view in kernel.writes):
            return
        for form in integer_form(kernel):
            step = Step(self.layer, form)
            if self._precision and (type(form) is ConvolutionKernel or type(form) is BlockProductKernel):
                step = Step(self.layer, replace(form, precision=self._precision))
            self.steps.append(step)
            for view in form.writes:
                self.writers[view.storage].append(step)

    def compute(self, expression: Operand) -> View:
        """Broadcasts the inputs together. The result is laid out like the largest, so no layer changes the layout."""
        if isinstance(expression, View):
            return expression
        inputs = expression.inputs()
        shape = broadcast_shapes([view.shape for view in inputs])
        output = empty_like(max(inputs, key=lambda view: view.size).broadcast_to(shape), dtype=expression.dtype)
        self.evaluate(expression, output)
        return output

    def evaluate(self, expression: Operand, output: View) -> None:
        """Into a view that the inputs broadcast to."""
        self.add(assignment(expression, output))

    def widen(self, x: View, kind: NarrowType) -> View:
        """The floats that a narrow tensor stands for. They are made only if a kernel cannot read the tensor itself."""
        whole = View(x.storage, x.dtype, (x.storage.nbytes // x.dtype.itemsize,), (1,))
        if kind.is_per_channel:
            kind.widen(x)  # checks the axis
            whole = x = x if x.covers_storage and x.is_contiguous else self._copy(x)
        whole = replace(whole, quantization=kind.quantization)
        if whole not in self._widened:
            if isinstance(whole.storage, Constant):
                self._widened[whole] = WidenedConstant(whole)
            else:
                self._widened[whole] = Widened(whole.size * FLOAT32.itemsize, whole)
                self.evaluate(kind.widen(whole), View(self._widened[whole], FLOAT32, whole.shape, whole.strides))
        return View(self._widened[whole], FLOAT32, x.shape, x.strides, x.offset)

    def place(self, source: View, destination: View) -> None:
        """Fill elements that nothing else will write. Often the source's producer can write them instead."""
        source = source.broadcast_to(destination.shape)
        if source.block_format:
            source, destination = source.as_bytes(), destination.as_bytes()
        self.add(CopyKernel(source, destination, exclusive=True))

    def contiguous(self, view: View) -> View:
        return view if view.is_contiguous else self._copy(view)

    def reshape(self, view: View, shape: Sequence[int]) -> View:
        """A view where the strides allow, and otherwise a copy."""
        if reshaped := view.try_reshape(shape):
            return reshaped
        return reshape_contiguous(self._copy(view), shape)

    def _copy(self, view: View) -> View:
        if (twin := Twin.of(view)) and (kind := twin.own_type()):
            return self.widen(self._copy(twin.view), kind)
        if isinstance(view.storage, Constant):
            return derived_constant(view, "copy", lambda: View.of_array(view.value, view.quantization))
        copy = replace(View.empty(view.shape, view.dtype), quantization=view.quantization)
        self.place(view, copy)
        return copy


def broadcast_shapes(shapes: Sequence[Shape]) -> Shape:
    if len(set(shapes)) == 1:
        return shapes[0]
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
