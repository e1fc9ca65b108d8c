"""Operands and results of ggml's block formats. The `gguf` package says what their bytes stand for."""

import math

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.block_formats import BLOCK_FORMATS, type_label
from arm_compute_py.core.data_types import FLOAT32, Array, DataType
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.validation.tolerances import Expected, MismatchError, compare, exact
from arm_compute_py.validation.values import uniform

# The numbers that an encoder is tried on, and for each format that leaves it a choice, the root mean square of the
# errors that llama.cpp's own makes on them, with equal importances or with none, whichever is less.
ENCODED_VALUES = uniform(-1, 1)
LLAMA_CPP_ERRORS = {
    "q2_k": 0.126,
    "q3_k": 0.0683,
    "q4_k": 0.0313,
    "q5_k": 0.0156,
    "q6_k": 0.00749,
    "iq1_s": 0.242,
    "iq1_m": 0.23,
    "iq2_xxs": 0.193,
    "iq2_xs": 0.165,
    "iq2_s": 0.133,
    "iq3_xxs": 0.1,
    "iq3_s": 0.0727,
    "iq4_nl": 0.0366,
    "iq4_xs": 0.037,
}
# The root mean square of n errors may be MARGIN + CHANCE / sqrt(n) times that. CHANCE is about 7 standard deviations.
MARGIN, CHANCE = 1.02, 3.5
# Of the largest number in a random block.
PEAK_RANGE = (1 / 64, 4)


def decode(blocks: Array) -> Array:
    """As float32."""
    import gguf

    shape = TensorInfo.of_stored(blocks.shape, blocks.dtype).static_shape
    if not blocks.size:
        return np.zeros(shape, FLOAT32)
    with np.errstate(all="ignore"):
        raw = np.ascontiguousarray(blocks).reshape(-1, 1).view(np.uint8)
        return gguf.dequantize(raw, gguf.GGMLQuantizationType[type_label(blocks.dtype).upper()]).reshape(shape)


def random_blocks(rng: Generator, info: TensorInfo) -> Array:
    """Any bytes that stand for numbers of an ordinary size, so that every code and every scale turns up."""
    count, found = math.prod(info.stored_shape), np.zeros((0, 1), info.dtype)
    while len(found) < count:
        drawn = rng.integers(0, 256, (4 * count + 16, info.dtype.itemsize), np.uint8).view(info.dtype)
        peaks = np.abs(decode(drawn)).max(axis=1)
        found = np.concatenate([found, drawn[(peaks > PEAK_RANGE[0]) & (peaks < PEAK_RANGE[1])]])
    return found[:count].reshape(info.stored_shape)


def encoded(x: Array, dtype: DataType) -> Expected:
    """What blocks that are made from `ENCODED_VALUES` must stand for. `scale` is each number's usual error."""
    import gguf

    name = type_label(dtype)
    if name in LLAMA_CPP_ERRORS or not x.size:
        return Expected(x.astype(FLOAT32), scale=LLAMA_CPP_ERRORS.get(name, 0), dtype=dtype)
    raw = gguf.quantize(x.astype(FLOAT32), gguf.GGMLQuantizationType[name.upper()])
    return Expected(decode(raw.view(dtype)), dtype=dtype)


def compare_blocks(result: Array, expected: Expected) -> None:
    """Numbers with no usual error must be exact. The others must be near enough in each block, and all together."""
    numbers, wanted = decode(result), expected.values
    if numbers.shape != wanted.shape:
        raise MismatchError(f"has shape {numbers.shape}, expected {wanted.shape}")
    usual = np.broadcast_to(expected.scale, wanted.shape)
    is_free = usual > 0
    compare(np.where(is_free, wanted, numbers), exact(wanted))
    if not is_free.any():
        return
    squares = np.square((numbers[is_free] - wanted[is_free]) / usual[is_free], dtype=float)
    for count in (BLOCK_FORMATS[type_label(result.dtype)].length, squares.size):
        worst, allowed = np.sqrt(squares.reshape(-1, count).mean(axis=1)).max(), MARGIN + CHANCE / math.sqrt(count)
        if not worst <= allowed:
            raise MismatchError(
                f"has {count} numbers with {worst:.3f} times llama.cpp's usual error, expected at most {allowed:.3f}"
            )
