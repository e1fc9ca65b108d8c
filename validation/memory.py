"""Memory that shows when a kernel reads or writes what is not its own."""

import ctypes
import math
import mmap

import numpy as np

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.cpu.memory import CACHE_LINE

# Repeated, it is a NaN as float16, bfloat16 and float32, and an unlikely integer.
POISON = 0x7FA5
CANARY_BYTES = 256
PROT_NONE = 0

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


class GuardedArray:
    """An array of poison that follows canaries and ends at an inaccessible page."""

    def __init__(self, shape: Shape, dtype: DataType) -> None:
        nbytes = math.prod(shape) * dtype.itemsize
        end = round_up(CANARY_BYTES + nbytes, mmap.PAGESIZE)
        pages = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE), np.uint8)
        if _libc.mprotect(pages.ctypes.data + end, mmap.PAGESIZE, PROT_NONE):
            raise OSError(ctypes.get_errno(), "cannot protect a page")
        pages[:end].view(np.uint16)[:] = POISON
        self.array: Array = pages[end - nbytes : end].view(dtype).reshape(shape)
        self._watched = pages[: end - nbytes]
        self._original = self._watched.tobytes()

    @property
    def canaries_live(self) -> bool:
        return self._watched.tobytes() == self._original


class PoisonedArenas(ArenaPool[Array]):
    """Gives each run an arena of NaN, which ends at an inaccessible page."""

    def __init__(self) -> None:
        super().__init__(lambda nbytes: GuardedArray((round_up(nbytes, CACHE_LINE),), np.dtype("uint8")).array)

    def give_back(self, arena: tuple[int, Array]) -> None:
        """It is not used again."""
