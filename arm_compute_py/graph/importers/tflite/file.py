"""A TFLite flatbuffer as plain data. Nothing outside this module follows an offset."""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import tflite

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import MAX_AXES
from arm_compute_py.graph.importers.tflite.tensors import Compression, Sparsity, Tensor

SCHEMA_VERSION = 3
OFFSET_BYTES = 4
# Places in their tables. The first is newer than the `tflite` package, and the package hides the second when it is low.
EXTERNAL_BUFFER_SLOT = 10
BUILTIN_CODE_SLOT = 3
NEWER_TYPES = {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"}
QUANTIZATION_DETAILS = {1: "custom", 2: "blockwise", 3: "multi-axis"}


@dataclass(frozen=True)
class Layer:
    operator: str
    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Mapping[str, Any]
    """By their names in the schema."""
    custom_options: bytes | None
    """None for a builtin operator."""


@dataclass(frozen=True)
class Subgraph:
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    layers: Sequence[Layer]


@dataclass(frozen=True)
class Signature:
    subgraph: int
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]


@contextmanager
def decoding(complaint: str) -> Iterator[None]:
    """The flatbuffers package verifies nothing first, and raises one of these where an offset leads astray."""
    try:
        yield
    except (struct.error, IndexError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise Error(f"{complaint}: {error}") from error


class _Bytes(bytearray):
    """A slice that runs past the end is an error, where Python would shorten it."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice) and key.stop > len(self):
            raise IndexError(f"byte {key.stop} is past its end")
        return super().__getitem__(key)


class ModelFile:
    def __init__(self, path: Path) -> None:
        self._bytes = _Bytes(path.stat().st_size)
        with path.open("rb") as file:
            file.readinto(self._bytes)
        self._tables_left = len(self._bytes) // OFFSET_BYTES
        with decoding("is truncated, or not a TFLite model"):
            if not tflite.Model.ModelBufferHasIdentifier(self._bytes, 0):
                raise ValueError("it lacks the identifier TFL3")
            model = tflite.Model.GetRootAs(self._bytes)
            if model.Version() != SCHEMA_VERSION:
                raise Error(f"has version {model.Version()} of the schema, expected {SCHEMA_VERSION}")
            self._codes = [_operator_code(code) for code in self._tables(model, "OperatorCodes")]
            self._buffers = [self._buffer(buffer) for buffer in self._tables(model, "Buffers")]
            graphs = self._tables(model, "Subgraphs")
            self._tensors = [list(map(self._tensor, self._tables(graph, "Tensors"))) for graph in graphs]
            self._subgraphs = list(map(self._subgraph, graphs, self._tensors))
            self.signatures = {
                _text(signature.SignatureKey()): self._signature(signature)
                for signature in self._tables(model, "SignatureDefs")
            }

    def subgraph(self, index: int) -> Subgraph:
        subgraph: Subgraph = _item("subgraph", self._subgraphs, index)
        return subgraph

    def _tables(self, parent: Any, field: str) -> list[Any]:
        count = getattr(parent, f"{field}Length")()
        self._tables_left -= count
        if self._tables_left < 0:
            raise ValueError("it lists more tables than it has room for")
        return [getattr(parent, field)(index) for index in range(count)]

    def _buffer(self, buffer: Any) -> Array:
        """A file of over 2 GiB has its data after the flatbuffer. An offset of 1 is only a placeholder."""
        if buffer.Offset() > 1:
            return np.frombuffer(self._bytes, np.uint8, buffer.Size(), buffer.Offset())
        return _vector(buffer, "Data")

    def _tensor(self, tensor: Any) -> Tensor:
        name, shape = _text(tensor.Name()), _vector(tensor, "Shape")
        signature = _vector(tensor, "ShapeSignature")
        if len(shape) > MAX_AXES:
            raise Error(f"tensor {name!r} has {len(shape)} axes, over the limit of {MAX_AXES}")
        if len(signature) not in (0, len(shape)) or (shape < 0).any():
            raise Error(f"tensor {name!r} has the shape {shape} and the signature {signature}, which is inconsistent")
        if _offset(tensor, EXTERNAL_BUFFER_SLOT):
            raise Error(f"tensor {name!r} has an external buffer, which is not supported")
        steps = tensor.Quantization()
        if steps and steps.DetailsType():
            kind = QUANTIZATION_DETAILS.get(steps.DetailsType(), "an unknown")
            raise Error(f"tensor {name!r} has {kind} quantization, which is not supported")
        return Tensor(
            name=name,
            type=(NEWER_TYPES | _names(tflite.TensorType)).get(tensor.Type(), f"type {tensor.Type()}"),
            shape=tuple(shape.tolist()),
            dynamic_axes=tuple(np.flatnonzero(signature < 0).tolist()),
            scales=_vector(steps, "Scale"),
            zero_points=_vector(steps, "ZeroPoint"),
            quantized_axis=steps.QuantizedDimension() if steps else 0,
            is_variable=tensor.IsVariable(),
            data=_item("buffer", self._buffers, tensor.Buffer()),
            sparsity=self._sparsity(tensor.Sparsity()) if tensor.Sparsity() else None,
        )

    def _sparsity(self, sparsity: Any) -> Sparsity:
        levels = [
            level.DenseSize()
            if level.Format() == tflite.DimensionType.DENSE
            else Compression(_indices(level, "ArraySegments"), _indices(level, "ArrayIndices"))
            for level in self._tables(sparsity, "DimMetadata")
        ]
        return Sparsity(_vector(sparsity, "TraversalOrder").tolist(), _vector(sparsity, "BlockMap").tolist(), levels)

    def _subgraph(self, graph: Any, tensors: Sequence[Tensor]) -> Subgraph:
        layers = [self._layer(operator, tensors) for operator in self._tables(graph, "Operators")]
        return Subgraph(_listed(graph, "Inputs", tensors), _listed(graph, "Outputs", tensors), layers)

    def _layer(self, operator: Any, tensors: Sequence[Tensor]) -> Layer:
        name, is_custom = _item("operator code", self._codes, operator.OpcodeIndex())
        indices, outputs = _vector(operator, "Inputs").tolist(), _listed(operator, "Outputs", tensors)
        return Layer(
            operator=name,
            name=(outputs and outputs[0].name) or name,
            inputs=[None if index == -1 else _item("tensor", tensors, index) for index in indices],
            outputs=outputs,
            options=_options(operator, "BuiltinOptions") | _options(operator, "BuiltinOptions2"),
            custom_options=self._custom_options(operator) if is_custom else None,
        )

    def _custom_options(self, operator: Any) -> bytes:
        if (start := operator.LargeCustomOptionsOffset()) > 1:
            return bytes(self._bytes[start : start + operator.LargeCustomOptionsSize()])
        return _vector(operator, "CustomOptions").tobytes()

    def _signature(self, signature: Any) -> Signature:
        tensors = _item("subgraph", self._tensors, signature.SubgraphIndex())
        inputs, outputs = (
            {_text(end.Name()): _item("tensor", tensors, end.TensorIndex()) for end in self._tables(signature, side)}
            for side in ("Inputs", "Outputs")
        )
        return Signature(signature.SubgraphIndex(), inputs, outputs)


def _item(kind: str, items: Sequence[Any], index: int) -> Any:
    if not 0 <= index < len(items):
        raise Error(f"refers to {kind} {index}, but has {len(items)}")
    return items[index]


def _listed(table: Any, field: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    return [_item("tensor", tensors, index) for index in _vector(table, field).tolist()]


def _text(text: bytes | None) -> str:
    return (text or b"").decode()


def _vector(table: Any, field: str) -> Array:
    is_given = table and not getattr(table, f"{field}IsNone")()
    return getattr(table, f"{field}AsNumpy")() if is_given else np.empty(0, np.uint8)


def _offset(table: Any, slot: int) -> int:
    """Of a field within its table, or 0 if it is left out."""
    return int(table._tab.Offset(4 + 2 * slot))


@cache
def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if not name.startswith("_")}


def _operator_code(code: Any) -> tuple[str, bool]:
    """The operator's name, and whether it is a custom one. Its number is the larger of an old field and a new one."""
    offset = _offset(code, BUILTIN_CODE_SLOT)
    [newer] = struct.unpack_from("<i", code._tab.Bytes, code._tab.Pos + offset) if offset else [0]
    number = max(code.DeprecatedBuiltinCode(), newer)
    if number == tflite.BuiltinOperator.CUSTOM:
        return _text(code.CustomCode()), True
    return _names(tflite.BuiltinOperator).get(number, f"builtin operator {number}"), False


def _member(parent: Any, field: str, union: type) -> Any:
    """The table in a union, or None. One of a kind that the package lacks belongs to an operator that it lacks too."""
    kind, table = _names(union).get(getattr(parent, f"{field}Type")(), "NONE"), getattr(parent, field)()
    if kind == "NONE" or table is None:
        return None
    member = getattr(tflite, kind)()
    member.Init(table.Bytes, table.Pos)
    return member


def _indices(level: Any, field: str) -> Array:
    return _vector(_member(level, field, tflite.SparseIndexVector), "Values")


def _options(operator: Any, field: str) -> dict[str, Any]:
    if (table := _member(operator, field, getattr(tflite, field))) is None:
        return {}
    accessors, known_slots = _layout(type(table).__name__)
    options = {
        name: tuple(_vector(table, accessor).tolist())
        if hasattr(table, f"{accessor}AsNumpy")
        else getattr(table, accessor)()
        for name, accessor in accessors.items()
    }
    # No translation reads these, so they are refused.
    newer = (slot for slot in range(known_slots, known_slots + 8) if _offset(table, slot))
    return options | {f"in slot {slot} of {type(table).__name__}": True for slot in newer}


@cache
def _layout(kind: str) -> tuple[dict[str, str], int]:
    """The accessor of each of a table's fields, and how many slots it has, which only its writer tells."""
    fields = (name for name in vars(getattr(tflite, kind)) if hasattr(tflite, f"{kind}Add{name}"))
    slots: list[int] = []
    getattr(tflite, f"{kind}Start")(SimpleNamespace(StartObject=slots.append))
    return {re.sub("(?<!^)(?=[A-Z])", "_", name).lower(): name for name in fields}, slots[0]
