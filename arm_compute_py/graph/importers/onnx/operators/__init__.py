"""ONNX's operators, a module for each family. Importing one puts its operators in the table."""

from arm_compute_py.graph.importers.onnx.operators import (
    attention,
    control,
    convolution,
    elementwise,
    indexing,
    matrices,
    normalization,
    pictures,
    pooling,
    quantized,
    recurrent,
    reductions,
    selection,
    shapes,
    signals,
    transformers,
)

__all__ = [
    "attention",
    "control",
    "convolution",
    "elementwise",
    "indexing",
    "matrices",
    "normalization",
    "pictures",
    "pooling",
    "quantized",
    "recurrent",
    "reductions",
    "selection",
    "shapes",
    "signals",
    "transformers",
]
