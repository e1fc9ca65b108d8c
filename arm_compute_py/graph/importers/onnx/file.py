"""Parses a model file with its large weights left where they are. Protobuf alone would hold three copies of them."""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from google.protobuf.message import DecodeError

from arm_compute_py.core.errors import Error
from arm_compute_py.core.stored import MIN_STORED_BYTES, WeightFile
from arm_compute_py.graph.importers.onnx.messages import GraphProto, ModelProto, TensorProto

VARINT, SIZED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}  # by wire type
MAX_VARINT_BITS = 70


class RawData(NamedTuple):
    """Where a tensor's `raw_data` lies."""

    file: WeightFile
    start: int
    nbytes: int


def parse_file(file: BinaryIO) -> tuple[Any, dict[int, RawData]]:
    """The model, and the `raw_data` that its graph's large initializers are left without, by their index."""
    model, weights, raw_data = ModelProto(), WeightFile(file), {}
    try:
        for graph_bytes in _merge_except(ModelProto.GRAPH_FIELD_NUMBER, model, file, os.fstat(file.fileno()).st_size):
            for tensor_bytes in _merge_except(GraphProto.INITIALIZER_FIELD_NUMBER, model.graph, file, graph_bytes):
                index, tensor = len(model.graph.initializer), model.graph.initializer.add()
                for nbytes in _merge_except(TensorProto.RAW_DATA_FIELD_NUMBER, tensor, file, tensor_bytes):
                    raw_data[index] = RawData(weights, file.tell(), nbytes)
    except DecodeError as error:
        raise not_a_model(error) from error
    return model, raw_data


def not_a_model(cause: object) -> Error:
    return Error(f"is truncated, or not an ONNX model: {cause}")


def _merge_except(field: int, message: Any, file: BinaryIO, nbytes: int) -> Iterator[int]:
    """Merges the next bytes into the message, but stops at that field's contents where they are large."""
    unmerged = start = file.tell()
    end = start + nbytes

    def merge(stop: int) -> None:
        file.seek(unmerged)
        message.MergeFromString(file.read(stop - unmerged))

    while start < end:
        number, wire_type = divmod(_read_varint(file), 8)
        size = _read_size(file, wire_type)
        if (stop := file.tell() + size) > end:
            raise DecodeError(f"the field at byte {start} runs past the end")
        if (number, wire_type) == (field, SIZED) and size >= MIN_STORED_BYTES:
            merge(start)
            file.seek(stop - size)
            yield size
            unmerged = stop
        start = file.seek(stop)
    merge(end)


def _read_size(file: BinaryIO, wire_type: int) -> int:
    """What is left of the field."""
    if wire_type in FIXED_BYTES:
        return FIXED_BYTES[wire_type]
    if wire_type not in (VARINT, SIZED):
        raise DecodeError(f"a field has the wire type {wire_type}")
    value = _read_varint(file)
    return value if wire_type == SIZED else 0


def _read_varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, MAX_VARINT_BITS, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise DecodeError("a number has no end")
