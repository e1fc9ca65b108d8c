"""What the commonest kernels must give, in NumPy.

Importers have Functions of their own, which adapt a format's operators. They have no references, so their kernels' do.
"""

from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.attention import AttentionKernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.dynamic_quantization import DynamicQuantizationKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import Operand
from arm_compute_py.core.kernels.gather import GatherKernel
from arm_compute_py.core.kernels.normalize import NormalizeKernel, SoftmaxKernel
from arm_compute_py.core.kernels.pool import PoolKernel
from arm_compute_py.core.kernels.reduce import ReduceKernel, ScanKernel
from arm_compute_py.core.kernels.resize import ResizeKernel
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import Storage, View
from arm_compute_py.runtime import functions
from arm_compute_py.validation.families.convolution import mixed
from arm_compute_py.validation.families.dynamic_quantization import dynamic_quantization
from arm_compute_py.validation.families.spatial import Sweep, under_each_tap
from arm_compute_py.validation.models.operations import NoReferenceError, apply, evaluate, is_float, widened
from arm_compute_py.validation.registry import expected_outputs
from arm_compute_py.validation.rounding import from_steps

Read: TypeAlias = Callable[[View], Array]


class Memory:
    """NumPy's arrays in the place of a program's storage."""

    def __init__(self) -> None:
        self._bytes: dict[Storage, Array] = {}

    def __getitem__(self, view: View) -> Array:
        if view.is_constant:
            return view.value
        if view.storage not in self._bytes:
            self._bytes[view.storage] = np.zeros(view.storage.nbytes, np.uint8)
        flat = self._bytes[view.storage].view(view.dtype)[view.offset :]
        return np.lib.stride_tricks.as_strided(flat, view.shape, [step * view.dtype.itemsize for step in view.strides])

    def run(self, kernels: Iterable[Kernel]) -> None:
        for kernel in kernels:
            with np.errstate(all="ignore"):
                results = result_of(kernel, self.__getitem__)
                for view, result in zip(
                    kernel.writes, results if isinstance(results, tuple) else [results], strict=True
                ):
                    self[view][...] = result


def is_exact(kernel: Kernel) -> bool:
    """Whether it only moves data, or computes with integers."""
    if isinstance(kernel, CopyKernel | GatherKernel | IntegerConvolutionKernel):
        return True
    steps = kernel.expression.steps() if isinstance(kernel, ElementwiseKernel) else []
    operands: list[Operand] = [*kernel.reads, *kernel.writes, *steps]
    return not any(is_float(operand.dtype) for operand in operands)


@singledispatch
def result_of(kernel: Kernel, read: Read) -> Array | tuple[Array, ...]:
    raise NoReferenceError(f"the {kernel.family} kernel")


@result_of.register
def _copy(kernel: CopyKernel, read: Read) -> Array:
    return read(kernel.input).view(kernel.output.dtype)


@result_of.register
def _elementwise(kernel: ElementwiseKernel, read: Read) -> Array:
    return evaluate(kernel.expression, read)


@result_of.register
def _convolution(kernel: ConvolutionKernel, read: Read) -> Array:
    sums = _sums(kernel, widened(read(kernel.input)), widened(read(kernel.weights)), read)
    sums = sums + read(kernel.residual) if kernel.residual else sums
    return np.asarray(apply(kernel.activation, sums)) if kernel.activation else sums


@result_of.register
def _integer_convolution(kernel: IntegerConvolutionKernel, read: Read) -> Array:
    zero_points = np.resize(np.array(kernel.weights_zero_points, float), (*kernel.weights.shape[:2], 1, 1, 1))
    sums = _sums(kernel, read(kernel.input) - float(kernel.input_zero_point), read(kernel.weights) - zero_points, read)
    if kernel.multipliers is None or kernel.output.dtype == np.int32:
        return sums
    low, high, zero_point = kernel.rounding
    steps = np.clip(sums.astype(np.float32) * read(kernel.multipliers)[:, None, None, None], low, high)
    return steps if is_float(kernel.output.dtype) else from_steps(steps, kernel.output.dtype, zero_point)


def _sums(kernel: ConvolutionKernel, x: Array, weights: Array, read: Read) -> Array:
    groups, batch, height, width, channels = kernel.output.shape
    image = np.moveaxis(x, 0, 3).reshape(*x.shape[1:4], groups * kernel.depth)
    filters = weights.reshape(groups * channels, *weights.shape[2:])
    pixels = under_each_tap(image, _sweep(kernel.vertical, height), _sweep(kernel.horizontal, width), 0)
    taps = zip(np.ndindex(filters.shape[1:3]), pixels, strict=True)
    sums = np.asarray(sum(mixed(under, filters[:, row, column], groups) for (row, column), under in taps))
    sums = np.moveaxis(sums.reshape(batch, height, width, groups, channels), 3, 0)
    return sums + read(kernel.bias)[:, None, None, None] if kernel.bias else sums


def _sweep(slide: Slide, outputs: int) -> Sweep:
    starts = np.arange(outputs) * slide.stride - slide.padding
    return Sweep(np.add.outer(np.arange(slide.taps) * slide.dilation, starts), slide.padding, 0)


@result_of.register
def _pool(kernel: PoolKernel, read: Read) -> Array:
    sweeps = _sweep(kernel.vertical, kernel.output.shape[1]), _sweep(kernel.horizontal, kernel.output.shape[2])
    image = read(kernel.input).astype(np.float64)
    taps = np.stack(list(under_each_tap(image, *sweeps, -np.inf if kernel.kind == "max" else 0)))
    if kernel.kind == "max":
        return np.asarray(taps.max(axis=0))
    counts = kernel.divisors()[..., None]
    return np.asarray(taps.sum(axis=0) / counts if kernel.kind == "average" else np.sqrt((taps**2).sum(0) / counts))


@result_of.register
def _reduce(kernel: ReduceKernel, read: Read) -> Array:
    x = widened(read(kernel.input))
    x = x - read(kernel.centre)[..., None] if kernel.centre else x
    [total] = expected_outputs(functions.ReductionOperation(kernel.kind, axis=-1, keep_dims=False), [x])
    return total.values if kernel.divisor == 1 else total.values / kernel.divisor


@result_of.register
def _scan(kernel: ScanKernel, read: Read) -> Array:
    return np.cumsum(widened(read(kernel.input)), axis=-1)


@result_of.register
def _softmax(kernel: SoftmaxKernel, read: Read) -> Array:
    function = functions.LogSoftmaxLayer() if kernel.logarithm else functions.SoftmaxLayer()
    return expected_outputs(function, [kernel.scale * widened(read(kernel.input))])[0].values


@result_of.register
def _normalize(kernel: NormalizeKernel, read: Read) -> Array:
    x = widened(read(kernel.input))
    x = x - x.mean(axis=-1, keepdims=True) if kernel.centres else x
    spread = np.maximum(np.mean(x * x, axis=-1, keepdims=True) * kernel.factor + kernel.epsilon, kernel.floor)
    return np.asarray(x / np.sqrt(spread) * read(kernel.scale) + read(kernel.shift))


@result_of.register
def _resize(kernel: ResizeKernel, read: Read) -> Array:
    image = read(kernel.input).astype(np.float64)
    for table in (kernel.vertical, kernel.horizontal):
        bordered = np.pad(image, [(0, 0), (1, 1), (0, 0), (0, 0)], constant_values=kernel.border)
        image = np.einsum("notwc,ot->nwoc", bordered[:, read(table.indices) + 1], read(table.weights))
    if is_float(kernel.output.dtype):
        return image
    return from_steps(image, kernel.output.dtype, 0)


@result_of.register
def _gather(kernel: GatherKernel, read: Read) -> Array:
    table, indices, shape = read(kernel.table), read(kernel.indices), kernel.output.shape
    extents = table.shape[: len(indices)]
    places = np.indices(shape, sparse=True)
    wrapped = [index % extent for index, extent in zip(indices, extents, strict=True)]
    picked = np.broadcast_to(table, (*extents, *shape))[(*wrapped, *places)]
    is_inside = np.all([index == inside for index, inside in zip(indices, wrapped, strict=True)], axis=0)
    return np.where(kernel.strict | is_inside, picked, np.zeros((), table.dtype))


@result_of.register
def _dynamic_quantization(kernel: DynamicQuantizationKernel, read: Read) -> tuple[Array, ...]:
    return dynamic_quantization(None, widened(read(kernel.input)), nearest=np.rint)


@result_of.register
def _attention(kernel: AttentionKernel, read: Read) -> Array:
    offset = kernel.last_key_offset
    function = functions.Attention(scale=kernel.scale, causal=offset is not None, past_length=offset or 0)
    operands = [read(view) if view else None for view in (kernel.queries, kernel.keys, kernel.values, kernel.mask)]
    return expected_outputs(function, operands)[0].values
