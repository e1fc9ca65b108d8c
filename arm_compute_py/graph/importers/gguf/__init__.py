"""GGUF language models. `arm_compute_py.llm` adds a cache, the tokenizer and sampling."""

from pathlib import Path

from arm_compute_py.core.errors import Error
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.gguf.architecture import Architecture
from arm_compute_py.graph.importers.gguf.decoder import Decoder
from arm_compute_py.graph.importers.gguf.file import GgufFile
from arm_compute_py.graph.importers.support import CustomOperators

__all__ = ["Architecture", "Decoder", "GgufFile", "read"]


def read(path: Path, operators: CustomOperators) -> Graph:
    """From `tokens` to the `logits` of the next one. It remembers nothing between runs."""
    if operators:
        raise Error("a GGUF file names no operators, expected no operators=")
    file = GgufFile(path)
    return Decoder(file, Architecture.read(file)).graph
