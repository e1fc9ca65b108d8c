"""Narrow operands as the words that dot-product instructions take: a few neighbouring channels each."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import INT32, DataType
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import Operand
from arm_compute_py.core.opencl import is_aligned
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up


def in_whole_words(source: View, converted: Operand, multiple: int, planner: Planner[Any], fill: float = 0) -> View:
    """`converted`, which is computed from the source, with its adjacent channels filled up to a multiple."""
    if converted is source and source.shape[-1] % multiple == 0 and source.has_adjacent_columns:
        return source
    return _filled_up(source, converted, multiple, planner, fill)


def in_aligned_words(source: View, converted: Operand, multiple: int, planner: Planner[Any], fill: float = 0) -> View:
    """The same, where each word also starts at a multiple of its size."""
    if converted is source and is_aligned(source, multiple):
        return source
    return _filled_up(source, converted, multiple, planner, fill)


def _filled_up(source: View, converted: Operand, multiple: int, planner: Planner[Any], fill: float) -> View:
    depth = source.shape[-1]
    result = View.empty((*source.shape[:-1], round_up(depth, multiple)), converted.dtype)
    used, spare = result.slice_axis(-1, 0, depth), result.slice_axis(-1, depth, None)
    planner.run(CopyKernel(View.filled(fill, spare.shape, spare.dtype), spare))
    planner.run(assignment(converted, used))
    return result


def folded_in_words(
    kernel: rewrites.AnyConvolution, converted: Operand, multiple: int, planner: Planner[Any]
) -> rewrites.AnyConvolution:
    """With its input `converted` and its columns folded. A word that overruns a filter row meets zero weights."""
    if not isinstance(image := converted, View):
        image = View.empty(kernel.input.shape, converted.dtype, kernel.input.order)
        planner.run(assignment(converted, image))
    return rewrites.fold_columns(replace(kernel, input=image), planner, spare=multiple - 1)


def pack_words(
    packing: str,
    weights: View,
    convert: Callable[[View], Operand],
    multiple: int,
    width: int,
    planner: Planner[Any],
    *,
    planar_lanes: int = 0,
) -> View:
    """Panels of `multiple` converted channels for each output channel in turn, as (..., word, width) of int32.

    With `planar_lanes`, each vector of that many pairs has its first halves together, and then its second halves.
    """
    dtype: DataType = convert(weights).dtype
    run = np.dtype(f"u{multiple * dtype.itemsize}")
    groups, channels, *taps, depth = weights.shape
    runs = ceil_div(depth, multiple)

    def write(planner: Planner[Any], source: View, packed: View) -> None:
        converted = planner.contiguous(in_whole_words(source, convert(source), multiple, planner)).as_words(run)
        shape = rewrites.panel_shape(converted, width)
        panels = View.empty(shape, run) if planar_lanes else View(packed.storage, run, shape, View.empty(shape).strides)
        rewrites.write_panels(planner, converted, panels)
        if planar_lanes:
            pairs = (packed.size // planar_lanes, planar_lanes, 2)
            halves, planes = (
                View(view.storage, dtype, pairs, (2 * planar_lanes, *steps))
                for view, steps in ((panels, (2, 1)), (packed, (1, planar_lanes)))
            )
            planner.run(CopyKernel(halves, planes))

    shape = (groups, ceil_div(channels, width), *taps, runs * run.itemsize // INT32.itemsize, width)
    return planner.prepare(f"{packing} in {multiple}s, {width} wide", weights, shape, write, INT32)
