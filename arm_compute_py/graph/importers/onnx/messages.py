"""ONNX's protobuf classes. The package around them takes longer to import than most models take to load."""

import runpy
from importlib.util import find_spec
from typing import Any


def _run_generated_module() -> dict[str, Any]:
    """Protobuf keeps one class for each message, so these are the package's own, whichever is loaded first."""
    package: Any = find_spec("onnx")
    return runpy.run_path(f"{package.submodule_search_locations[0]}/onnx_ml_pb2.py")


_classes = _run_generated_module()
GraphProto = _classes["GraphProto"]
ModelProto = _classes["ModelProto"]
SparseTensorProto = _classes["SparseTensorProto"]
TensorProto = _classes["TensorProto"]
