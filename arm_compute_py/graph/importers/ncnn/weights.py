"""A `.bin` file: each layer's arrays, end to end."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.window import round_up

FLOAT32_TAGS = (0, 0x0002C056)
FLOAT16_TAG = 0x01306B47
BFLOAT16_TAG = 0x01348B83
INT8_TAG = 0x000D4B38
CODEBOOK_SIZE = 256
ARRAY_ALIGNMENT = 4


class WeightReader:
    """Looks for the file at the first read, since a model with no weights needs none.

    Each array is read on its own, so that it can be freed on its own when a pass replaces it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0

    @cached_property
    def _size(self) -> int:
        return self._path.stat().st_size

    def floats(self, *shape: int) -> Array:
        return self._take(math.prod(shape), np.float32).reshape(shape)

    def tagged(self, *shape: int, int8: bool = False) -> Array:
        """Weights that follow a tag, which says how they are stored. They are float32, or may stay `int8`."""
        return self._tagged(math.prod(shape), int8).reshape(shape)

    def require_end(self) -> None:
        if self._position and (spare := self._size - self._position) > 0:
            raise Error(f"{self._path.name} has {spare:,} bytes more than the layers use, so it is not this model's")

    def _tagged(self, count: int, int8: bool) -> Array:
        tag = self._take(1, np.uint32).item()
        if tag in FLOAT32_TAGS:
            return self.floats(count)
        if tag == FLOAT16_TAG:
            return self._take(count, np.float16).astype(np.float32)
        if tag == BFLOAT16_TAG:
            return (self._take(count, np.uint16).astype(np.uint32) << 16).view(np.float32)
        if tag == INT8_TAG:
            if not int8:
                raise Error("the weights are int8, but the layer has no scales for them")
            return self._take(count, np.int8)
        codebook = self.floats(CODEBOOK_SIZE)
        return codebook.take(self._take(count, np.uint8))

    def _take(self, count: int, dtype: DTypeLike) -> Array:
        begin = self._position
        self._position += round_up(count * np.dtype(dtype).itemsize, ARRAY_ALIGNMENT)
        if self._position > self._size:
            raise Error(
                f"{self._path.name} is truncated: it has {self._size:,} bytes, "
                f"and this layer reads up to {self._position:,}"
            )
        return np.fromfile(self._path, dtype, count, offset=begin)
