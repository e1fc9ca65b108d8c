"""ggml's block formats, in which each run of 32 or 256 numbers along the last axis is packed with its own scales.

A format is a NumPy record type whose one element is a whole block. So arrays and views count blocks along their last
axis, and slicing or permuting their other axes works as for any type. `TensorInfo` and `Tensor` count numbers:

    info = TensorInfo((4096, 1024), "q4_0")
    weights = Tensor.import_memory(mapping, info)          # no copy; weights.numpy() has shape (4096, 32)
    graph.constant(View.adopting(weights.numpy()))         # no copy either

A Function's `lower` sees blocks only in the operands that its `block_operands` names. There `view.block_format` is the
format, `view.info.shape` counts numbers, and `view.as_bytes()` is what kernels take. It sees others decoded to float32.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from arm_compute_py.core.data_types import DataType, data_type


@dataclass(frozen=True)
class BlockFormat:
    name: str
    length: int
    """How many numbers a block holds."""
    nbytes: int

    @cached_property
    def dtype(self) -> DataType:
        """Aligned to two bytes, as the float16 scales are."""
        return np.dtype([(self.name, np.uint16, (self.nbytes // 2,))], align=True)


_SIZES = {
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "q2_k": (256, 84),
    "q3_k": (256, 110),
    "q4_k": (256, 144),
    "q5_k": (256, 176),
    "q6_k": (256, 210),
    "iq1_s": (256, 50),
    "iq1_m": (256, 56),
    "iq2_xxs": (256, 66),
    "iq2_xs": (256, 74),
    "iq2_s": (256, 82),
    "iq3_xxs": (256, 98),
    "iq3_s": (256, 110),
    "iq4_nl": (32, 18),
    "iq4_xs": (256, 136),
}
BLOCK_FORMATS = {name: BlockFormat(name, *sizes) for name, sizes in _SIZES.items()}


def block_format(spelling: object) -> BlockFormat | None:
    """The format that a name, in either case, or a NumPy type stands for, if any."""
    if isinstance(spelling, str):
        return BLOCK_FORMATS.get(spelling.lower())
    if isinstance(spelling, np.dtype) and spelling.names and (found := BLOCK_FORMATS.get(spelling.names[0])):
        return found if found.dtype == spelling else None
    return None


def tensor_type(spelling: DTypeLike) -> DataType:
    """An element type or a block format."""
    found = block_format(spelling)
    return found.dtype if found else data_type(spelling)


def type_label(dtype: DataType) -> str:
    found = block_format(dtype)
    return found.name if found else str(dtype)


def counting_numbers(shape: tuple[int, ...], dtype: DataType) -> tuple[int, ...]:
    """The shape of the tensor that an array holds."""
    found = block_format(dtype) if dtype.names and shape else None
    return (*shape[:-1], shape[-1] * found.length) if found else shape


def describe_array(array: Any) -> str:
    """For a message: the type and shape of the tensor in anything that has an array's `dtype` and `shape`."""
    return f"{type_label(array.dtype)}{counting_numbers(array.shape, array.dtype)}"
