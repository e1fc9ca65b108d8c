"""Memory that shows when a kernel reads or writes what is not its own, or leaves an output unwritten."""

import ctypes
import math
import mmap
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.tensor import Tensor

# Repeated, it is a NaN as float16, bfloat16 and float32, and an unlikely integer.
POISON = 0x7FA5
CANARY_BYTES = 256
PROT_NONE = 0

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def _poison(nbytes: int) -> Array:
    return np.full(math.ceil(nbytes / 2), POISON, np.uint16).view(np.uint8)[:nbytes]


class GuardedArray:
    """Poison on the host, which follows canaries and ends at an inaccessible page."""

    def __init__(self, info: TensorInfo) -> None:
        end = round_up(CANARY_BYTES + info.nbytes, mmap.PAGESIZE)
        pages = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE), np.uint8)
        if _libc.mprotect(pages.ctypes.data + end, mmap.PAGESIZE, PROT_NONE):
            raise OSError(ctypes.get_errno(), "cannot protect a page")
        pages[:end] = _poison(end)
        self._canaries, elements = np.split(pages[:end], [end - info.nbytes])
        self.operand: Array = elements.view(info.dtype).reshape(info.stored_shape)

    @property
    def canaries_live(self) -> bool:
        return np.array_equal(self._canaries, _poison(self._canaries.size))


class GuardedTensor:
    """Poison on an OpenCL device, which has no inaccessible pages, so canaries follow it."""

    def __init__(self, info: TensorInfo, context: Context) -> None:
        self._poison = _poison(info.nbytes + CANARY_BYTES)
        self._bytes = Tensor.allocate(TensorInfo(self._poison.shape, "uint8"), context=context)
        self._bytes.copy_from(self._poison)
        self.buffer = self._bytes.data.buffer  # type: ignore[union-attr]
        self.operand = Tensor.import_memory(self.buffer, info, context=context)

    @property
    def canaries_live(self) -> bool:
        return np.array_equal(self._bytes[-CANARY_BYTES:].numpy(), self._poison[-CANARY_BYTES:])


Guarded: TypeAlias = GuardedArray | GuardedTensor


def guarded(info: TensorInfo, context: Context) -> Guarded:
    """On the context's device."""
    return GuardedArray(info) if context.target == "cpu" else GuardedTensor(info, context)


class PoisonedArenas(ArenaPool[Any]):
    """Gives each run a new arena of poison, so that nothing is left from the run before."""

    def __init__(self, context: Context) -> None:
        def allocate(nbytes: int) -> Any:
            memory = guarded(TensorInfo([round_up(nbytes, context.backend.alignment)], "uint8"), context)
            return memory.operand if isinstance(memory, GuardedArray) else memory.buffer

        super().__init__(allocate)

    def give_back(self, arena: tuple[int, Any]) -> None:
        """It is not used again."""
