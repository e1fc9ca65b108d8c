"""Whole networks: building, importing, rewriting and running them."""

from typing import TYPE_CHECKING

from arm_compute_py.core.lazy import lazy_exports
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers import load
from arm_compute_py.graph.memory import MemoryUse
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.nodes import Node, Value
from arm_compute_py.graph.preprocess import Preprocess
from arm_compute_py.graph.stream import Stream, SubStream

__all__ = [
    "Detection",
    "Graph",
    "InferenceSession",
    "MemoryUse",
    "Network",
    "Node",
    "Preprocess",
    "SessionOptions",
    "Stream",
    "SubStream",
    "Value",
    "compare",
    "detect",
    "load",
    "profile",
    "quantize",
    "tune",
]

if TYPE_CHECKING:
    from arm_compute_py.graph.comparison import compare
    from arm_compute_py.graph.detection import Detection, detect
    from arm_compute_py.graph.profiling import profile
    from arm_compute_py.graph.quantizer import quantize
    from arm_compute_py.graph.session import InferenceSession, SessionOptions
    from arm_compute_py.graph.tuning import tune
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        Detection="detection",
        InferenceSession="session",
        SessionOptions="session",
        compare="comparison",
        detect="detection",
        profile="profiling",
        quantize="quantizer",
        tune="tuning",
    )
