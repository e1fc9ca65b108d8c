"""TFLite's operators, a module for each family. Importing one puts its operators in the table.

Those that ONNX defines alike are the ONNX importer's Functions.
"""

from arm_compute_py.graph.importers.tflite.operators import (
    control,
    detection,
    elementwise,
    indexing,
    pictures,
    products,
    recurrent,
    reductions,
    shapes,
    signals,
)

__all__ = [
    "control",
    "detection",
    "elementwise",
    "indexing",
    "pictures",
    "products",
    "recurrent",
    "reductions",
    "shapes",
    "signals",
]
