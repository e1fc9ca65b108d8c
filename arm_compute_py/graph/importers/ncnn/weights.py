"""A `.bin` file: each layer's arrays, end to end."""

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.window import round_up

FLOAT32_TAGS = (0, 0x0002C056)
FLOAT16_TAG = 0x01306B47
INT8_TAG = 0x000D4B38
CODEBOOK_SIZE = 256


class WeightReader:
    """Opens the file at the first read, since a model with no weights needs none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0

    @cached_property
    def _bytes(self) -> Array:
        return np.fromfile(self._path, np.uint8)

    def floats(self, count: int) -> Array:
        return self._take(count, np.float32)

    def tagged(self, count: int) -> Array:
        """Weights that follow a tag, which says how they are stored."""
        tag = self._take(1, np.uint32).item()
        if tag in FLOAT32_TAGS:
            return self.floats(count)
        if tag == FLOAT16_TAG:
            return self._take(count, np.float16).astype(np.float32)
        if tag == INT8_TAG:
            raise Error("int8 weights are not supported")
        codebook = self.floats(CODEBOOK_SIZE)
        return codebook.take(self._take(count, np.uint8))

    def require_end(self) -> None:
        if self._position and self._position < self._bytes.size:
            spare = self._bytes.size - self._position
            raise Error(f"{self._path.name} has {spare:,} bytes more than the layers use, so it is not this model's")

    def _take(self, count: int, dtype: DTypeLike) -> Array:
        begin, end = self._position, self._position + count * np.dtype(dtype).itemsize
        if end > self._bytes.size:
            raise Error(
                f"{self._path.name} is truncated: it has {self._bytes.size:,} bytes, and this layer reads up to {end:,}"
            )
        self._position = round_up(end, 4)
        return self._bytes[begin:end].view(dtype)
