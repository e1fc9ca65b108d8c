"""Reporting all that a model needs and an importer lacks, at once."""

from collections import defaultdict
from collections.abc import Iterable

from arm_compute_py.core.errors import Error


def refuse_unsupported(layers: Iterable[tuple[str, str]]) -> None:
    """Takes the operator and the name of each layer that cannot be translated."""
    by_operator = defaultdict(list)
    for operator, layer in layers:
        by_operator[operator].append(layer)
    if by_operator:
        listed = (
            f"{operator} ({names[0]!r}{f' and {len(names) - 1} more' if len(names) > 1 else ''})"
            for operator, names in sorted(by_operator.items())
        )
        raise Error(f"unsupported operators: {', '.join(listed)}")
