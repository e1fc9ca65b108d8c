"""Parses a model file with its weights read straight into arrays. Protobuf alone would hold three copies of them."""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from google.protobuf.message import DecodeError

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.graph.importers.onnx.messages import GraphProto, ModelProto, TensorProto

VARINT, SIZED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}  # by wire type
MAX_VARINT_BITS = 70


def parse_file(file: BinaryIO) -> tuple[Any, dict[int, Array]]:
    """The model, and the `raw_data` that its graph's initializers are left without, by their index."""
    model, raw_data = ModelProto(), {}
    try:
        for graph_bytes in _merge_except(ModelProto.GRAPH_FIELD_NUMBER, model, file, os.fstat(file.fileno()).st_size):
            for tensor_bytes in _merge_except(GraphProto.INITIALIZER_FIELD_NUMBER, model.graph, file, graph_bytes):
                index, tensor = len(model.graph.initializer), model.graph.initializer.add()
                for count in _merge_except(TensorProto.RAW_DATA_FIELD_NUMBER, tensor, file, tensor_bytes):
                    raw_data[index] = np.fromfile(file, np.uint8, count)
    except DecodeError as error:
        raise not_a_model(error) from error
    return model, raw_data


def not_a_model(cause: object) -> Error:
    return Error(f"is truncated, or not an ONNX model: {cause}")


def _merge_except(field: int, message: Any, file: BinaryIO, nbytes: int) -> Iterator[int]:
    """Merges the next bytes into the message, but stops at the contents of that field, for the caller to read."""
    end = file.tell() + nbytes
    while (start := file.tell()) < end:
        number, wire_type = divmod(_read_varint(file), 8)
        size = _read_size(file, wire_type)
        if (stop := file.tell() + size) > end:
            raise DecodeError(f"the field at byte {start} runs past the end")
        if (number, wire_type) == (field, SIZED):
            yield size
        else:
            file.seek(start)
            message.MergeFromString(file.read(stop - start))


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
