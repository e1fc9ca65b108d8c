"""Matrix products of every type, and Einsum."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import MULTIPLY
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import NUMBER_TYPES, Operator
from arm_compute_py.graph.importers.functions.reductions import reduced, without_axes
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_types
from arm_compute_py.runtime.program import Program, broadcast_shapes

EINSUM_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


class MatMul(functions.MatMul):
    """Other types than float32 are multiplied elementwise and summed."""

    def lower(self, program: Program, a: View, b: View) -> View:
        require_types(NUMBER_TYPES, a=a, b=b)
        if a.dtype == FLOAT32:
            return super().lower(program, a, b)
        shape = super().lower(Program(), View.empty(a.shape), View.empty(b.shape)).shape
        left, right = a[None] if a.rank == 1 else a, b[:, None] if b.rank == 1 else b
        terms = program.compute(MULTIPLY(left.insert_axis(-1), right.insert_axis(-3)))
        return program.reshape(reduced(program, "sum", terms, [terms.rank - 2]), shape)


class Einsum(Operator):
    """The operands are multiplied from the left, and each axis is summed as soon as no later one has it."""

    equation: str

    def lower(self, program: Program, *operands: View) -> View:
        require_types(NUMBER_TYPES, **{f"input {index}": view for index, view in enumerate(operands)})
        terms, wanted = self._labels(operands)
        extents: dict[str, int] = {}
        for view, term in zip(operands, terms, strict=True):
            for label, extent in zip(term, view.shape, strict=True):
                [extents[label]] = broadcast_shapes([(extents.get(label, 1),), (extent,)])
        factors = [_diagonal(view, term, extents) for view, term in zip(operands, terms, strict=True)]
        total = factors[0]
        for index, factor in enumerate(factors[1:], 2):
            total = _contract(program, total, factor, {*wanted, *(label for term in terms[index:] for label in term)})
        view, labels = _summed(program, total, set(wanted))
        return view.permute([labels.index(label) for label in wanted])

    def _labels(self, operands: Sequence[View]) -> tuple[list[list[str]], list[str]]:
        """A label for each axis of each operand, and of the result. Those under an ellipsis are numbered."""
        left, arrow, right = "".join(self.equation.split()).partition("->")
        texts = left.split(",")
        fault = Error(f"equation {self.equation!r} does not suit the shapes {[view.shape for view in operands]}")

        def labelled(text: str, rank: int | None, hidden: int = 0) -> list[str]:
            if not (parts := EINSUM_TERM.fullmatch(text)):
                raise fault
            hidden = hidden if rank is None else rank - len(parts[1] + parts[3])
            if hidden < 0 or (rank is not None and hidden and not parts[2]):
                raise fault
            return [*parts[1], *map(str, range(-hidden if parts[2] else 0, 0)), *parts[3]]

        if len(texts) != len(operands):
            raise fault
        terms = [labelled(text, view.rank) for text, view in zip(texts, operands, strict=True)]
        counts = Counter(label for term in terms for label in term)
        lone = "".join(sorted(label for label, count in counts.items() if count == 1 and label.isalpha()))
        wanted = labelled(right if arrow else f"...{lone}", None, sum(not label.isalpha() for label in counts))
        if len(set(wanted)) < len(wanted) or not set(wanted) <= set(counts):
            raise fault
        return terms, wanted


Factor = tuple[View, list[str]]


def _diagonal(x: View, term: Sequence[str], extents: dict[str, int]) -> Factor:
    """With one axis for each distinct label."""
    x, labels = x.broadcast_to([extents[label] for label in term]), list(dict.fromkeys(term))
    strides = [sum(stride for own, stride in zip(term, x.strides, strict=True) if own == label) for label in labels]
    return x.restride([extents[label] for label in labels], strides), labels


def _summed(program: Program, factor: Factor, kept: set[str]) -> Factor:
    x, labels = factor
    axes = [axis for axis, label in enumerate(labels) if label not in kept]
    return without_axes(reduced(program, "sum", x, axes), axes), [label for label in labels if label in kept]


def _contract(program: Program, first: Factor, second: Factor, kept: set[str]) -> Factor:
    (a, left), (b, right) = (
        _summed(program, first, kept | set(second[1])),
        _summed(program, second, kept | set(first[1])),
    )
    extents = dict(zip([*left, *right], [*a.shape, *b.shape], strict=True))
    batch, inner = ([label for label in left if label in right and (label in kept) == stays] for stays in (True, False))
    rows, columns = [label for label in left if label not in right], [label for label in right if label not in left]

    def as_matrices(x: View, labels: list[str], *groups: list[str]) -> View:
        ordered = x.permute([labels.index(label) for group in groups for label in group])
        return program.reshape(ordered, [math.prod(extents[label] for label in group) for group in groups])

    product = MatMul().lower(
        program, as_matrices(a, left, batch, rows, inner), as_matrices(b, right, batch, inner, columns)
    )
    labels = batch + rows + columns
    return program.reshape(product, [extents[label] for label in labels]), labels
