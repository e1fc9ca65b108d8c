"""Finds by measurement the layers that quantizing harms most."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any

from arm_compute_py.core.progress import tracked
from arm_compute_py.graph.quantizer.float_model import PRODUCTS, FloatModel, operator
from arm_compute_py.graph.quantizer.placement import CLAMPS, SUMMING

MAX_FLOAT_SHARE = 0.25
LAST_SUMS = (*PRODUCTS, *SUMMING, *CLAMPS, "LayerNormalization")


def split_off_head(model: FloatModel, rounded: Collection[str]) -> tuple[list[str], list[Any]]:
    """The tensors to measure errors at, and the nodes between those and the outputs.

    An output that joins boxes and scores would hide the errors of the smaller, and one of indices has no error to
    measure. So the search goes back from the outputs to the last sums.
    """
    reached, judged, head = set(model.output_names), [], []
    for node in reversed(model.nodes):
        results = [name for name in node.output if name in reached]
        if not results or operator(node) in ("Shape", "Size"):
            continue
        if operator(node) in LAST_SUMS or any(name in rounded for name in results):
            judged += results
        else:
            head.append(node)
            reached.update(node.input)
    return judged or model.output_names, head[::-1]


def sensitive_products(
    products: Iterable[str], error_of: Callable[[set[str]], float], tolerance: float
) -> tuple[dict[str, float], float]:
    """The worst, each with the error that it causes alone, until the rest meet the tolerance. And the rest's error.

    Independent errors add as squares, so a product under tolerance / sqrt(count) is within its share.
    """
    with tracked(products, "Finding sensitive layers") as each:
        alone = {name: error_of({name}) for name in each}
    suspects = [name for name in alone if alone[name] > tolerance / math.sqrt(len(alone))]
    limit = min(math.ceil(MAX_FLOAT_SHARE * len(alone)), len(alone) - 1)
    kept: dict[str, float] = {}
    error = error_of(set(alone))
    for name in sorted(suspects, key=alone.__getitem__, reverse=True)[:limit]:
        if error <= tolerance:
            break
        kept[name] = alone[name]
        error = error_of(alone.keys() - kept.keys())
    return kept, error
