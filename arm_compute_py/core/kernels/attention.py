"""Scaled dot-product attention."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.cpu_common import FLOAT_BYTES, POINTER_BYTES, panel_width
from arm_compute_py.core.kernels.convolution.rewrites import pack_panels
from arm_compute_py.core.kernels.copy import reshape_contiguous, reshape_with_adjacent_columns, with_adjacent_columns
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD, Expression, Operation
from arm_compute_py.core.kernels.normalize import SoftmaxKernel
from arm_compute_py.core.library import declared
from arm_compute_py.core.opencl import OpenClDevice, OpenClVariant
from arm_compute_py.core.view import View
from arm_compute_py.core.window import round_up


@dataclass(frozen=True)
class AttentionKernel(Kernel):
    """softmax(scale * queries . keys + mask) . values, or zeros for a query that sees no key.

    Views are (batch, head, position, depth), and the output is contiguous. Neighbouring heads of the queries share
    one of the keys and values. The mask is (batch, head, query, key), with adjacent keys.
    """

    family = "attention"

    queries: View
    keys: View
    values: View
    output: View
    scale: float
    mask: View | None = None
    last_key_offset: int | None = None
    """If it is causal, query i sees the keys up to i plus this."""

    def matrices(self, planner: Planner[Any]) -> tuple[View, View]:
        """The keys and the values as the weights of matrix products, with a group for each batch and shared head."""

        def as_weights(view: View) -> View:
            shape = (view.shape[0] * view.shape[1], *view.shape[2:])
            return view.try_reshape(shape) or reshape_contiguous(planner.contiguous(view), shape)

        return as_weights(self.keys)[:, :, None, None], as_weights(self.values).move_axis(-1, 1)[:, :, None, None]


def _heads_argument(view: View | None) -> tuple[object, ...]:
    return () if view is None else (view, *view.strides[:3])


class CpuAttention(CpuVariant[AttentionKernel]):
    method = "attention"

    def emit(self, kernel: AttentionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        batch, heads, query_count, depth = kernel.queries.shape
        _, shared_heads, key_count, value_depth = kernel.values.shape
        keys, values = (
            pack_panels(matrix, panel_width(matrix.shape[1], device), planner) for matrix in kernel.matrices(planner)
        )
        # The extra cache line keeps the rows of a tile out of each other's cache sets.
        score_pitch = round_up(key_count, 32) + 16
        row_block = min(
            max(device.level2_bytes // 4 // (score_pitch * FLOAT_BYTES), max(device.gemm_rows.values())),
            declared().MAX_QUERY_BLOCK,
        )
        arguments = {
            "queries": _heads_argument(with_adjacent_columns(kernel.queries, planner)),
            "output": _heads_argument(kernel.output),
            "mask": _heads_argument(kernel.mask),
            "keys": keys,
            "values": values,
            "keys_pitch": keys.strides[0],
            "values_pitch": values.strides[0],
            "keys_panel_width": keys.shape[-1],
            "values_panel_width": values.shape[-1],
            "head_count": heads,
            "heads_per_key": heads // shared_heads,
            "query_count": query_count,
            "key_count": key_count,
            "depth": depth,
            "value_depth": value_depth,
            "last_key_offset": key_count if kernel.last_key_offset is None else kernel.last_key_offset,
            "row_block": row_block,
            "score_pitch": score_pitch,
            "scale": kernel.scale,
        }
        rows = batch * heads * query_count
        pieces = device.split(rows, 1, rows * key_count * ((depth + value_depth) / 2 + 12) / device.lanes)
        scratch_bytes = row_block * (score_pitch * FLOAT_BYTES + 3 * POINTER_BYTES)
        planner.add(CpuCommand(device.kernel("attention"), "AttentionArguments", arguments, pieces, scratch_bytes))


class ClAttention(OpenClVariant[AttentionKernel]):
    """Two matrix products round a softmax. The scores pass through device memory."""

    method = "attention"

    def emit(self, kernel: AttentionKernel, planner: Planner[OpenClDevice]) -> None:
        keys, values = kernel.matrices(planner)

        def as_rows(view: View) -> View:
            """The heads that share keys become one taller matrix."""
            groups, depth = keys.shape[0], view.shape[-1]
            return reshape_with_adjacent_columns(view, (groups, 1, 1, view.size // groups // depth, depth), planner)

        shape = (*kernel.queries.shape[:3], keys.shape[1])
        scores, weights, scale = View.empty(shape), View.empty(shape), kernel.scale
        planner.run(ConvolutionKernel(as_rows(kernel.queries), keys, as_rows(scores)))
        if masks := [mask for mask in (kernel.mask, _causal_mask(shape, kernel.last_key_offset)) if mask]:
            masked: Expression = Operation("linear", scale)(scores)
            for mask in masks:
                masked = ADD(masked, mask)
            scores, scale = View.empty(shape), 1.0
            planner.run(ElementwiseKernel(masked, scores))
        planner.run(SoftmaxKernel(scores, weights, scale, logarithm=False, masks=True))
        planner.run(ConvolutionKernel(as_rows(weights), values, as_rows(kernel.output)))


def _causal_mask(shape: tuple[int, ...], last_key_offset: int | None) -> View | None:
    """Each row is the one before moved by a place, so all are views of one vector."""
    if last_key_offset is None:
        return None
    query_count, key_count = shape[-2:]
    ahead = np.arange(1 - query_count, key_count)
    vector = View.adopting(np.where(ahead <= last_key_offset, 0, -math.inf).astype(np.float32))
    return vector.restride((query_count, key_count), (-1, 1), query_count - 1).broadcast_to(shape)


AttentionKernel.variants += [CpuAttention(), ClAttention()]
