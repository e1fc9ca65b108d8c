"""ONNX's operators, a module for each family. Importing one puts its operators in the table."""

import importlib

from arm_compute_py.graph.importers.onnx.operator import OPERATORS, Translation

# The most used come first, since a model imports them in turn until it has all its operators.
FAMILIES = (
    *("elementwise", "shapes", "matrices", "convolution", "pooling", "reductions", "normalization", "indexing"),
    *("quantized", "pictures", "control", "recurrent", "attention", "transformers", "selection", "signals"),
)


def translation_of(operator: str) -> Translation | None:
    for family in FAMILIES:
        if operator in OPERATORS:
            break
        importlib.import_module(f"{__name__}.{family}")
    return OPERATORS.get(operator)
