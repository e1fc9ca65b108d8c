"""Matrix products, attention and embeddings."""

from dataclasses import dataclass

from arm_compute_py.core.data_types import INT32, Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, Operation
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.matrices import Einsum
from arm_compute_py.graph.importers.ncnn import int8
from arm_compute_py.graph.importers.ncnn.adapters import Unbatched
from arm_compute_py.graph.importers.ncnn.builder import Builder, Operand, Translation, unbatched
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_float, require_rank, require_types
from arm_compute_py.runtime.functions.matrix import multiply_matrices
from arm_compute_py.runtime.program import Program

INT8_KEY = 18
NO_ADDEND = -1


@dataclass(frozen=True, kw_only=True)
class Gemm(Function):
    """alpha * (a . b + beta * c)"""

    alpha: float
    beta: float
    transpose_a: bool
    transpose_b: bool
    transpose_output: bool
    rows_as_channels: bool

    def lower(self, program: Program, a: View, b: View, c: View | None = None) -> View:
        require_float(a=a, b=b, c=c)
        a, b = _matrix(a, self.transpose_a), _matrix(b, self.transpose_b)
        if c and c.shape in ((b.shape[1],), (1, b.shape[1])) and self.beta == 1:
            result = multiply_matrices(program, a, b, _matrix(c)[0])
        else:
            if c and c.rank == 1 and c.size != b.shape[1]:
                c = c[:, None]
            result = functions.GEMM(beta=self.beta).lower(program, a, b, c)
        if self.alpha != 1:
            result = program.compute(Operation("linear", self.alpha)(result))
        result = _matrix(result, self.transpose_output)
        return result[:, None] if self.rows_as_channels else result


@dataclass(frozen=True)
class MultiHeadAttention(Function):
    """Between the projections: each blob is (position, head * depth)."""

    attention: functions.Attention
    heads: int

    def lower(self, program: Program, queries: View, keys: View, values: View, mask: View | None = None) -> View:
        require_rank(2, queries=queries, keys=keys, values=values)
        by_head = (self.heads, queries.shape[1] // self.heads)
        q, k, v = (blob.split_axis(1, by_head).move_axis(1, 0)[None] for blob in (queries, keys, values))
        return program.reshape(self.attention.lower(program, q, k, v, mask)[0].move_axis(0, 1), queries.shape)


class RotaryEmbed(functions.RotaryEmbedding):
    """The tables may be longer and wider than x needs."""

    def lower(self, program: Program, x: View, cosines: View, sines: View) -> View:
        require_rank(3, x=x)
        cosines, sines = (
            _matrix(table[0] if table.rank == 3 else table)[: x.shape[1], : x.shape[2] // 2]
            for table in (cosines, sines)
        )
        return super().lower(program, x, cosines, sines)


class Embed(Function):
    """An index outside the table takes its nearest row."""

    def lower(self, program: Program, words: View, table: View, bias: View | None = None) -> View:
        require_types([INT32], words=words)
        first, last = (View.filled(index, dtype=INT32) for index in (0, table.shape[0] - 1))
        indices = program.compute(Operation("minimum")(Operation("maximum")(words, first), last))
        rows = functions.Gather(out_of_range="zero").lower(program, table, program.reshape(indices, (words.size,)))
        return program.compute(ADD(rows, bias)) if bias else rows


def _matrix(blob: View, transpose: bool = False) -> View:
    """A vector is a row, and so is each channel of a picture of one row."""
    matrix = blob[None] if blob.rank == 1 else blob[:, 0] if blob.rank == 3 and blob.shape[1] == 1 else blob
    if matrix.rank != 2:
        raise Error(f"a blob has shape {blob.shape}, expected a matrix")
    return matrix.permute((1, 0)) if transpose else matrix


def _has_scales(layer: NcnnLayer) -> bool:
    return bool(int8.scale_term(layer, INT8_KEY))


def _gemm_addend(builder: Builder, layer: NcnnLayer) -> Array | None:
    rows, columns = max(layer.integer(7), 0), max(layer.integer(8), 0)
    shapes = {NO_ADDEND: None, 0: (1, 1), 1: (rows, 1), 2: (rows, 1), 3: (rows, columns), 4: (1, columns)}
    shape = layer.choice(10, "shape of C", shapes)
    return builder.weights.tagged(*shape) if shape else None


def _gemm(builder: Builder, layer: NcnnLayer) -> None:
    layer.ignore(7, 8, 9, 10, 12, 20, 21, 22)  # the constants' shapes, and ncnn's packing and tiles
    layer.choice(13, "output type", {0: "automatic", 1: "float32"})
    function = Gemm(
        alpha=layer.real(0, 1),
        beta=layer.real(1, 1),
        transpose_a=bool(layer.integer(2)),
        transpose_b=bool(layer.integer(3)),
        rows_as_channels=bool(layer.integer(11)),
        transpose_output=bool(layer.integer(14)),
    )

    def constant(keys: tuple[int, int], transposed: bool) -> Array:
        return builder.weights.tagged(*map(layer.count, keys[::-1] if transposed else keys), int8=_has_scales(layer))

    a = constant((7, 9), function.transpose_a) if layer.integer(4) else None
    b = constant((9, 8), function.transpose_b) if layer.integer(5) else None
    c = _gemm_addend(builder, layer) if layer.integer(6) else None
    if _has_scales(layer):
        if a is not None:
            scales = builder.weights.floats(layer.count(7))
            a = int8.as_floats(a.T, scales).T if function.transpose_a else int8.as_floats(a, scales)
        b = None if b is None else int8.as_floats(b, builder.weights.floats(1))

    needed = (a is None) + (b is None)
    has_addend_blob = not layer.integer(6) and len(layer.inputs) > needed
    blobs = builder.inputs(layer, needed + has_addend_blob)
    if a is None and b is not None and not function.transpose_a:
        builder.settle(blobs[0], ("rows", layer.count(9)))
    operands: list[Operand] = [blobs.pop(0) if given is None and blobs else given for given in (a, b, c)]
    builder.emit_unbatched(layer, function, *operands)


def _attention(layer: NcnnLayer) -> functions.Attention:
    layer.refuse(7, "a cache of keys and values")
    return functions.Attention(scale=layer.real(6) or None)


def _multi_head_attention(builder: Builder, layer: NcnnLayer) -> None:
    attention, width, heads, has_mask = _attention(layer), layer.count(0), layer.count(1, 1), bool(layer.integer(5))
    if width % heads or layer.count(2) % width:
        raise Error(f"a width of {width} does not suit {heads} heads and {layer.count(2)} weights")
    widths = layer.count(2) // width, layer.count(3, width), layer.count(4, width)
    weights, biases = [], []
    for outputs, inputs in [*((width, inputs) for inputs in widths), (widths[0], width)]:
        weights.append(builder.weights.tagged(outputs, inputs, int8=_has_scales(layer)))
        biases.append(builder.weights.floats(outputs))
    if _has_scales(layer):
        counts = width, width, width, 1
        weights = [int8.as_floats(matrix, builder.weights.floats(n)) for matrix, n in zip(weights, counts, strict=True)]

    blobs = builder.inputs(layer, min(max(len(layer.inputs), 1 + has_mask), 3 + has_mask))
    masks = [blobs.pop()] if has_mask else []
    projection, projected = functions.FullyConnectedLayer(), []
    for index, inputs in enumerate(widths):
        blob = blobs[min(index, len(blobs) - 1)]  # the last serves for those that are left out
        builder.settle(blob, ("rows", inputs))
        projected.append(builder.step(layer, projection, blob, weights[index], biases[index]))
    mixed = builder.step(layer, Unbatched(MultiHeadAttention(attention, heads)), *projected, *masks)
    builder.emit(layer, projection, mixed, weights[-1], biases[-1])


def _scaled_dot_product_attention(builder: Builder, layer: NcnnLayer) -> None:
    layer.ignore(INT8_KEY)  # it has no weights, and is computed in float32
    builder.emit(layer, _attention(layer), *builder.inputs(layer, 4 if layer.integer(5) else 3))


def _embed(builder: Builder, layer: NcnnLayer) -> None:
    [words], width, count = builder.inputs(layer, 1), layer.count(0), layer.count(1)
    if layer.integer(3) != width * count:
        raise Error(f"has {layer.integer(3)} weights, expected {count} rows of {width}")
    table = builder.weights.tagged(count, width, int8=_has_scales(layer))
    bias = builder.weights.floats(width) if layer.integer(2) else None
    if _has_scales(layer):
        table = int8.as_floats(table, builder.weights.floats(1))
    builder.settle(words, ("words",), INT32)
    builder.emit_unbatched(layer, Embed(), words, table, bias)


def _einsum(layer: NcnnLayer) -> Function:
    return Einsum(equation="".join(chr(code) if 0 < code < 128 else "?" for code in layer.integers(0)))


LAYERS: dict[str, Translation] = {
    "Einsum": unbatched(_einsum, None),
    "Embed": _embed,
    "Gemm": _gemm,
    "MatMul": unbatched(lambda layer: functions.MatMul(transpose_b=bool(layer.integer(0))), 2),
    "MultiHeadAttention": _multi_head_attention,
    "RotaryEmbed": unbatched(lambda layer: RotaryEmbed(interleaved=bool(layer.integer(0))), 3),
    "SDPA": _scaled_dot_product_attention,
}
