"""Matrix products, Einsum and determinants."""

import math

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operand, Operation, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import FLOAT_TYPES, NUMBER_TYPES, Operator, like, positions
from arm_compute_py.graph.importers.functions.matrices import (
    Einsum,
    MatMul,
)
from arm_compute_py.graph.importers.functions.reductions import ArgExtreme
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, OPERATORS, emitting, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_rank, require_types
from arm_compute_py.runtime.program import Program

MAX_DETERMINANT_SIDE = 256


def _scaled(x: View, factor: float) -> Operand:
    if x.dtype not in FLOAT_TYPES and factor % 1:
        raise Error(f"a factor is {factor}, expected a whole number for {x.dtype}")
    return x if factor == 1 else Operation("linear", factor)(x) if x.dtype == FLOAT32 else MULTIPLY(x, like(x, factor))


@translates("Gemm")
class Gemm(Operator):
    alpha: float = 1.0
    beta: float = 1.0
    transA: int = 0
    transB: int = 0

    def lower(self, program: Program, a: View, b: View, c: View | None = None) -> View:
        require_types(NUMBER_TYPES, a=a, b=b, c=c)
        require_rank(2, b=b)
        a, b = a.move_axis(-1, -2) if self.transA and a.rank > 1 else a, b.permute((1, 0)) if self.transB else b
        # A plain bias reaches the product's kernel, so that an integer one can add it.
        is_bias = c and c.rank <= a.rank and c.shape in (b.shape[1:], (1, b.shape[1])) and self.alpha == self.beta == 1
        if c and is_bias and c.dtype == FLOAT32 and a.shape[-1:] == b.shape[:1]:
            return functions.FullyConnectedLayer(weights_layout="IO").lower(program, a, b, c[0] if c.rank == 2 else c)
        product = MatMul().lower(program, a, b)
        total = _scaled(product, self.alpha)
        if c and self.beta:
            total = ADD(total, program.compute(_scaled(c, self.beta)).broadcast_to(product.shape))
        return program.compute(total)


@translates(MICROSOFT + "FusedMatMul", MICROSOFT + "TransposeMatMul")
class FusedMatMul(Operator):
    alpha: float = 1.0
    transA: int = 0
    transB: int = 0
    transBatchA: int = 0
    transBatchB: int = 0

    def lower(self, program: Program, a: View, b: View) -> View:
        def arranged(x: View, moves_batch: int, transposes: int) -> View:
            x = x.move_axis(0, -2) if moves_batch and x.rank > 2 else x
            return x.move_axis(-1, -2) if transposes and x.rank > 1 else x

        left, right = arranged(a, self.transBatchA, self.transA), arranged(b, self.transBatchB, self.transB)
        return program.compute(_scaled(MatMul().lower(program, left, right), self.alpha))


@translates("Det")
class Det(Operator):
    """Gaussian elimination, with the largest pivot of each column."""

    def lower(self, program: Program, x: View) -> View:
        require_types(FLOAT_TYPES, x=x)
        if x.rank < 2 or x.shape[-1] != x.shape[-2] or x.shape[-1] > MAX_DETERMINANT_SIDE:
            raise Error(f"x has shape {x.shape}, expected square matrices of up to {MAX_DETERMINANT_SIDE} rows")
        rest = program.reshape(x, (math.prod(x.shape[:-2]), *x.shape[-2:]))
        total = like(x, 1).broadcast_to((rest.shape[0], 1, 1))
        while side := rest.shape[1]:
            best = ArgExtreme(kind="max", axis=1).lower(program, program.compute(Operation("abs")(rest[:, :, :1])))
            top = functions.GatherElements(axis=1).lower(program, rest, best.broadcast_to(rest[:, :1].shape))
            others = program.compute(
                select(compare("equal", positions(program, side, 1)[1:], best), rest[:, :1], rest[:, 1:])
            )
            pivot = top[:, :, :1]
            signed = select(compare("equal", best, like(best, 0)), pivot, Operation("negate")(pivot))
            total = program.compute(MULTIPLY(total, signed))
            shares = Operation("divide")(
                others[:, :, :1], select(compare("equal", pivot, like(x, 0)), like(x, 1), pivot)
            )
            rest = program.compute(Operation("subtract")(others[:, :, 1:], MULTIPLY(shares, top[:, :, 1:])))
        return program.reshape(total, x.shape[:-2])


OPERATORS["MatMul"] = emitting(MatMul())


OPERATORS.update(Einsum=emitting(Einsum))
