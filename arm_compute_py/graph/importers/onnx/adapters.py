"""ONNX's operators whose meaning depends on their inputs' shapes, which are known only when a plan is made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import (
    GEMM,
    FlattenLayer,
    FullyConnectedLayer,
    PoolingLayer,
    ReshapeLayer,
    SoftmaxLayer,
)
from arm_compute_py.runtime.functions.checks import checked_integers, require_rank
from arm_compute_py.runtime.program import Program


@dataclass(frozen=True, kw_only=True)
class Reshape(Function):
    """A zero in the shape keeps the input's extent, unless `allow_zero`."""

    allow_zero: bool

    @property
    def static_inputs(self) -> Sequence[int]:
        return (1,)

    def lower(self, program: Program, x: View, shape: View) -> View:
        extents = checked_integers("shape", tuple(shape.value.ravel().tolist()))
        if not self.allow_zero:
            if 0 in extents[x.rank :]:
                raise Error(f"shape {extents} copies an axis that {x.shape} does not have")
            extents = tuple(extent or x.shape[axis] for axis, extent in enumerate(extents))
        return ReshapeLayer(extents).lower(program, x)


@dataclass(frozen=True, kw_only=True)
class FlattenedSoftmax(Function):
    """Before opset 13, a softmax covers all the axes from its own on."""

    softmax: type[SoftmaxLayer]
    axis: int

    def lower(self, program: Program, x: View) -> View:
        rows = FlattenLayer(axis=self.axis).lower(program, x)
        return program.reshape(self.softmax().lower(program, rows), x.shape)


@dataclass(frozen=True, kw_only=True)
class GlobalPool(Function):
    """Over any number of axes after the channels."""

    kind: str

    def lower(self, program: Program, x: View) -> View:
        if x.rank < 3:
            raise Error(f"x has shape {x.shape}, expected at least three axes")
        picture = program.reshape(x, (*x.shape[:2], math.prod(x.shape[2:-1]), x.shape[-1]))
        pooled = PoolingLayer(self.kind, layout="NCHW").lower(program, picture)
        return program.reshape(pooled, (*x.shape[:2], *[1] * (x.rank - 2)))


class Gemm(GEMM):
    """A c that is a plain bias reaches the product's kernel, so that an integer one can add it."""

    def lower(self, program: Program, a: View, b: View, c: View | None = None) -> View:
        require_rank(2, a=a, b=b)
        columns = b.shape[0 if self.transpose_b else 1]
        if not (c and self.alpha == self.beta == 1 and c.shape in ((columns,), (1, columns))):
            return super().lower(program, a, b, c)
        layer = FullyConnectedLayer(weights_layout="OI" if self.transpose_b else "IO", activation=self.activation)
        return layer.lower(program, a.permute((1, 0)) if self.transpose_a else a, b, c[0] if c.rank == 2 else c)
