"""Pooling over one to three axes, and reductions."""

from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import Operation
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.graph.importers.ncnn.adapters import OnRows
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, unbatched
from arm_compute_py.graph.importers.ncnn.param import UNSET, NcnnLayer
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import (
    ConcatenateLayer,
    CumSum,
    FlattenLayer,
    Pooling3dLayer,
    PoolingLayer,
    ReductionOperation,
)
from arm_compute_py.runtime.functions.checks import require_rank
from arm_compute_py.runtime.program import Program

FULL, VALID, SAME, SAME_LOWER = range(4)
SIZE_KEYS, STRIDE_KEYS, OUTPUT_KEYS = (21, 11, 1), (22, 12, 2), (28, 18, 8)
PADDING_KEYS = ((23, 16), (13, 15), (3, 14))
# Uneven windows take a kernel each.
MAX_ADAPTIVE_OUTPUTS = 4096
# What is done to each element, how they are reduced, and what is done to that.
REDUCTIONS = {
    0: (None, "sum", None),
    1: ("abs", "sum", None),
    2: (None, "sum_square", None),
    3: (None, "mean", None),
    4: (None, "max", None),
    5: (None, "min", None),
    6: (None, "product", None),
    7: ("abs", "sum", None),
    8: (None, "sum_square", "sqrt"),
    9: (None, "sum", "log"),
    10: ("exp", "sum", "log"),
}


def _pooling(kind: str, rank: int, **options: Any) -> PoolingLayer | Pooling3dLayer:
    if rank == 3:
        return Pooling3dLayer(kind, layout="NCDHW", **options)
    return PoolingLayer(kind, layout="NCHW", **options)


@dataclass(frozen=True, kw_only=True)
class FullPooling(Function):
    """Pads the end until the last window fits, even one that lies wholly in padding, which ceil mode would drop."""

    kind: str
    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]
    count_padding: bool

    def lower(self, program: Program, x: View) -> View:
        require_rank(2 + len(self.size), x=x)
        padding = []
        for extent, size, stride, (before, after) in zip(
            x.shape[2:], self.size, self.stride, self.padding, strict=True
        ):
            room = before + extent + after - size
            padding.append((before, after + (-room % stride if room > 0 else 0)))
        options = {"size": self.size, "stride": self.stride, "padding": padding, "count_padding": self.count_padding}
        return _pooling(self.kind, len(self.size), **options).lower(program, x)


@dataclass(frozen=True)
class AdaptivePooling(Function):
    """Output i of m covers the inputs from i * n / m to (i + 1) * n / m, rounded outward."""

    kind: str
    outputs: tuple[int, ...]

    def lower(self, program: Program, x: View) -> View:
        require_rank(2 + len(self.outputs), x=x)
        axes = [(n, n if m == UNSET else m) for n, m in zip(x.shape[2:], self.outputs, strict=True)]
        if not all(0 < m <= MAX_ADAPTIVE_OUTPUTS or m == n for n, m in axes):
            raise Error(f"the output size is {self.outputs}, expected 1 to {MAX_ADAPTIVE_OUTPUTS} along each axis")
        size = [1 if n % m else n // m for n, m in axes]
        x = _pooling(self.kind, len(axes), size=size, stride=size).lower(program, x) if max(size) > 1 else x
        for axis, (n, m) in enumerate(axes, 2):
            if n % m:
                reduction = ReductionOperation("max" if self.kind == "max" else "mean", axis=axis)
                windows = (x.slice_axis(axis, i * n // m, ceil_div((i + 1) * n, m)) for i in range(m))
                x = ConcatenateLayer(axis=axis).lower(program, *(reduction.lower(program, part) for part in windows))
        return x


@dataclass(frozen=True)
class Reduction(Function):
    before: str | None
    reduction: ReductionOperation
    after: str | None
    factor: float

    def lower(self, program: Program, x: View) -> View:
        x = self.reduction.lower(program, program.compute(Operation(self.before)(x)) if self.before else x)
        result = Operation(self.after)(x) if self.after else x
        return program.compute(result if self.factor == 1 else Operation("linear", self.factor)(result))


def _sliding(layer: NcnnLayer, kind: str) -> Function:
    mode, sides, count_padding = layer.integer(5), layer.sides(PADDING_KEYS), bool(layer.integer(6))
    require_choice("the padding mode (parameter 5)", mode, range(4))
    size, stride = layer.per_axis(SIZE_KEYS), layer.per_axis(STRIDE_KEYS, 1)
    if layer.spatial_rank == 1:
        size, stride, sides = (1, *size), (1, *stride), ((0, 0), *sides)
    if mode == FULL:
        return FullPooling(kind=kind, size=size, stride=stride, padding=sides, count_padding=count_padding)
    if mode == VALID:
        return _pooling(kind, len(size), size=size, stride=stride, padding=sides, count_padding=count_padding)
    # ncnn's means leave out only the padding that is written down, even where the mode overrides it.
    if kind == "average" and not count_padding and any(map(any, sides)):
        raise Error("a mean with both explicit padding (parameter 3) and SAME padding (parameter 5) is not supported")
    padding = "same" if mode == SAME else "same_lower"
    return _pooling(kind, len(size), size=size, stride=stride, padding=padding, count_padding=True)


def _pool(builder: Builder, layer: NcnnLayer) -> None:
    [x], kind, rank = builder.inputs(layer, 1), layer.choice(0, "type", {0: "max", 1: "average"}), layer.spatial_rank
    # Each of the three ways to pool ignores the others' options.
    layer.ignore(5, 6, 7, *SIZE_KEYS, *STRIDE_KEYS, *OUTPUT_KEYS, *(key for pair in PADDING_KEYS for key in pair))
    builder.settle(x, ("channels", *("depth", "height", "width")[-rank:]))
    function: Function
    if is_global := layer.integer(4):
        function = _pooling(kind, rank)
    elif layer.integer(7):
        function = AdaptivePooling(kind, (1,) * (rank == 1) + layer.per_axis(OUTPUT_KEYS, minimum=UNSET))
    else:
        function = _sliding(layer, kind)
    function = OnRows(function) if rank == 1 else function
    if is_global:
        builder.emit(layer, FlattenLayer(), builder.step(layer, function, x))
    else:
        builder.emit(layer, function, x)


def _reduction(layer: NcnnLayer) -> Function:
    before, kind, after = layer.choice(0, "operation", REDUCTIONS)
    axes, axes_are_fixed = layer.integers(3), layer.integer(5)
    if axes and not axes_are_fixed:
        raise Error("is for an ncnn that counted axes otherwise, and ncnn refuses it too: convert the model again")
    reduction = ReductionOperation(kind, axis=None if layer.integer(1, 1) else axes, keep_dims=bool(layer.integer(4)))
    return Reduction(before, reduction, after, layer.real(2, 1))


LAYERS: dict[str, Translation] = {
    "CumulativeSum": unbatched(lambda layer: CumSum(axis=layer.integer(0))),
    "Pooling": _pool,
    "Pooling1D": _pool,
    "Pooling3D": _pool,
    "Reduction": unbatched(_reduction),
}
