"""Packed weights, shared by all of a context's plans."""

import weakref
from collections.abc import Callable, Hashable

from arm_compute_py.core.view import Resident, View


class WeightStore:
    """Keyed by constant and packing. It keeps neither alive: a packing goes with the last plan that uses it."""

    def __init__(self) -> None:
        self._packed: weakref.WeakValueDictionary[Hashable, Resident] = weakref.WeakValueDictionary()

    def fetch(self, source: View, packing: str, pack: Callable[[], Resident]) -> Resident:
        key = (weakref.ref(source.storage), source.dtype, source.shape, source.strides, source.offset, packing)
        if (found := self._packed.get(key)) is not None:
            return found
        return self._packed.setdefault(key, pack())
