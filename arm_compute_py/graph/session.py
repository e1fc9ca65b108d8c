"""ONNX Runtime's interface over a `Network`, so that switching is one import."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.importers.support import CustomOperators, checked_operators
from arm_compute_py.graph.network import NetworkOptions

PROVIDERS = {"CPUExecutionProvider": "cpu", "OpenCLExecutionProvider": "opencl"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A dimension that varies is its name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


@dataclass
class SessionOptions:
    """Any other of ONNX Runtime's options may be set, and has no effect."""

    intra_op_num_threads: int = 0


class InferenceSession:
    """An ONNX model, from its path or its bytes.

    Args:
        sess_options: Ours or ONNX Runtime's. Only `intra_op_num_threads` counts.
        providers: The first of "CPUExecutionProvider" and "OpenCLExecutionProvider" is used, or else the CPU.
        provider_options: Has no effect.
        operators: As for `acl.load`, and so are the other options.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: Any = None,
        providers: Sequence[str | tuple[str, Any]] | None = None,
        provider_options: Any = None,
        *,
        operators: CustomOperators | None = None,
        **options: Unpack[NetworkOptions],
    ) -> None:
        from arm_compute_py.graph.importers import onnx  # here, since importing protobuf takes a while

        names = [provider if isinstance(provider, str) else provider[0] for provider in providers or ()]
        if "context" not in options:
            options.setdefault("target", next((PROVIDERS[name] for name in names if name in PROVIDERS), "cpu"))
            options.setdefault("threads", getattr(sess_options, "intra_op_num_threads", 0) or None)
        with naming("the model" if isinstance(path_or_bytes, bytes) else path_or_bytes):
            serialized, folder = _read(path_or_bytes)
            model = onnx.parse(serialized)
            self.network = onnx.translate(model, folder, checked_operators(operators)).finalize(**options)
        inputs = [described for described in model.graph.input if described.name in self.network.inputs]
        self._inputs, self._outputs = list(map(_argument, inputs)), list(map(_argument, model.graph.output))
        self._metadata = ModelMetadata(
            model.producer_name,
            model.graph.name,
            model.graph.doc_string,
            model.domain,
            model.doc_string,
            model.model_version,
            {entry.key: entry.value for entry in model.metadata_props},
        )

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Array]:
        """Those outputs, or with None all of them. Lists and numbers take their input's type."""
        if not isinstance(input_feed, Mapping):
            raise Error(f"input_feed is a {type(input_feed).__name__}, expected a dict of arrays by name")
        results = self.network.run({name: self._as_array(name, given) for name, given in input_feed.items()})
        if unknown := [name for name in output_names or () if name not in results]:
            raise Error(f"there is no output named {unknown[0]!r}, expected {', '.join(map(repr, results))}")
        return [results[name] for name in output_names or results]

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Every initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_providers(self) -> list[str]:
        return [name for name, target in PROVIDERS.items() if self.network.context.target.startswith(target)]

    def _as_array(self, name: str, given: Any) -> Any:
        if not (isinstance(given, list | tuple | int | float) and name in self.network.inputs):
            return given
        try:
            return np.array(given, self.network.inputs[name].dtype)
        except (ValueError, TypeError, OverflowError) as error:
            raise Error(f"input {name!r} cannot be made an array: {error}") from error


def _read(source: object) -> tuple[bytes, Path | None]:
    if isinstance(source, bytes):
        return source, None
    if not isinstance(source, str | os.PathLike):
        raise Error("expected the path or the bytes of an ONNX model")
    try:
        return Path(source).read_bytes(), Path(source).parent
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror}") from error


def _argument(described: Any) -> NodeArg:
    from arm_compute_py.graph.importers.onnx.tensors import type_name

    tensor = described.type.tensor_type
    shape = [axis.dim_value if axis.HasField("dim_value") else axis.dim_param or None for axis in tensor.shape.dim]
    return NodeArg(described.name, f"tensor({type_name(tensor.elem_type)})", shape)
