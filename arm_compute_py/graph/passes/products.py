"""Gives a matrix product the scales and the bias that follow it, which leaves its epilogue free for more."""

from typing import Any

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.passes.patterns import Constant, Found, Op, Output, Rule, add, rewrite, times
from arm_compute_py.runtime.functions import (
    GEMM,
    Cast,
    DynamicMatMul,
    DynamicQuantizationLayer,
    FullyConnectedLayer,
    MatMul,
)

_BYTES = ("a", "b", "a_zero_point", "b_zero_point")
_SCALES = ("a_scale", "b_scale")


def is_plain_product(product: MatMul) -> bool:
    return not (product.transpose_a or product.transpose_b or isinstance(product, GEMM))


def _fits_columns(found: Found, vector: str) -> bool:
    matrix = found["b"] and found["b"].constant
    return bool(matrix and matrix.rank == 2 and found[vector].constant.shape in ((), matrix.shape[1:]))


def _with_bias(found: Found) -> tuple[Any, ...] | None:
    if not _fits_columns(found, "bias"):
        return None
    return FullyConnectedLayer(weights_layout="IO"), found["a"], found["b"], found["bias"]


def _with_scales(found: Found) -> tuple[Any, ...] | None:
    if not (_fits_columns(found, "b_scale") and found["b_scale"].constant.dtype == FLOAT32):
        return None
    return DynamicMatMul(), *(found[name] for name in (*_BYTES, *_SCALES))


def _with_scales_and_bias(found: Found) -> tuple[Any, ...] | None:
    if not (found["b_scale"] and _fits_columns(found, "bias")):
        return None
    return DynamicMatMul(), *(found[name] for name in (*_BYTES, *_SCALES, "bias"))


_SUMS = Op(Cast, Op(DynamicMatMul, *_BYTES, costly=True), costly=True, where=lambda cast: cast.dtype == "float32")
_DYNAMIC_SCALE = Output("a_scale", DynamicQuantizationLayer, 1)

RULES: list[Rule] = [
    (add(Op(MatMul, "a", Constant("b", 2), costly=True, where=is_plain_product), Constant("bias", 1)), _with_bias),
    (times(_SUMS, times(_DYNAMIC_SCALE, [Constant("b_scale"), Constant("b_scale", 1)])), _with_scales),
    (add(Op(DynamicMatMul, *_BYTES, *_SCALES, costly=True), Constant("bias", 1)), _with_scales_and_bias),
]


def fuse_products(model: Model) -> Model:
    return rewrite(model, RULES)
